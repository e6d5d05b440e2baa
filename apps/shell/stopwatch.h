#pragma once

#include <sys/resource.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <string>

namespace skerry::shell {

/// Measures elapsed and processor time from its construction, for .timer.
class Stopwatch {
 public:
  Stopwatch() { getrusage(RUSAGE_SELF, &usage_); }

  std::string report() const {
    const Stopwatch now;
    std::array<char, 128> text{};
    std::snprintf(text.data(), text.size(), "Run Time: real %.3f user %f sys %f\n",
                  std::chrono::duration<double>(now.time_ - time_).count(),
                  seconds(now.usage_.ru_utime) - seconds(usage_.ru_utime),
                  seconds(now.usage_.ru_stime) - seconds(usage_.ru_stime));
    return text.data();
  }

 private:
  static double seconds(timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  }

  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
  rusage usage_{};
};

}  // namespace skerry::shell
