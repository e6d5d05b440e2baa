#include "report/environment.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>
#include <fstream>
#include <sstream>

#include "build_info.h"
#include "harness/system.h"

namespace skerry::bench {
namespace {

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  char text[32];
  std::strftime(text, sizeof text, "%FT%TZ", gmtime_r(&now, &parts));
  return text;
}

std::string locale_name() {
  for (const char* variable : {"LC_ALL", "LANG"}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return value;
  }
  return "C";
}

/// The device, type and options of the innermost mount that holds `folder`.
std::string file_system(const std::filesystem::path& folder) {
  const std::string path = std::filesystem::canonical(folder).string() + "/";
  std::ifstream mounts("/proc/self/mounts");
  std::string description;
  size_t longest = 0;
  for (std::string line; std::getline(mounts, line);) {
    std::string device, place, type, options;
    std::istringstream(line) >> device >> place >> type >> options;
    if (!place.ends_with('/')) place += '/';
    if (!path.starts_with(place) || place.size() < longest) continue;
    longest = place.size();
    description = device + " " + type + " " + options;
  }
  return description;
}

double clock_read_ns() {
  constexpr int kReads = 10'000;
  const Clock::time_point start = Clock::now();
  for (int i = 1; i < kReads; ++i) static_cast<void>(Clock::now());
  return elapsed_ns(start) / kReads;
}

}  // namespace

Environment describe_environment(const std::string& command, const RunOptions& options,
                                 const std::filesystem::path& folder) {
  utsname system{};
  uname(&system);
  double load = 0;
  getloadavg(&load, 1);
  const auto count = [](auto number) { return static_cast<uint64_t>(number); };
  return {
      {"command", command},
      {"started_at", utc_now()},
      {"seed", options.seed},
      {"repetitions", count(options.repetitions)},
      {"repetition_budget_s", options.repetition_budget.count()},
      {"timeout_s", options.timeout.count()},
      {"cores", count(options.cores)},
      {"cores_enforced_by", "CPU affinity"},
      {"memory_bytes", options.memory_bytes},
      {"memory_enforced_by", "each engine's own setting"},
      {"locale", locale_name()},
      {"host", system.nodename},
      {"cpu", read_field("/proc/cpuinfo", "model name")},
      {"architecture", system.machine},
      {"available_cores", count(available_cores())},
      {"total_memory_bytes", count(sysconf(_SC_PHYS_PAGES)) * count(sysconf(_SC_PAGESIZE))},
      {"kernel", std::string(system.sysname) + " " + system.release},
      {"file_system", file_system(folder)},
      {"free_disk_bytes", count(std::filesystem::space(folder).available)},
      {"load_average", load},
      {"clock_read_ns", clock_read_ns()},
      {"commit", kCommit},
      {"compiler", kCompiler},
      {"build_type", kBuildType},
  };
}

}  // namespace skerry::bench
