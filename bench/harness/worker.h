#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>

#include "harness/workload.h"

namespace skerry::bench {

/// The process in which one engine runs one job, a case at a time. Between its turns it is stopped, so that
/// its background threads cannot take time from another engine or get work done for free.
/// It is forked, so the calling process must have no other threads.
class Worker {
 public:
  /// `folder` is the worker's to fill, and is removed with it.
  Worker(const Engine& engine, const Job& job, const RunOptions& options, std::filesystem::path folder);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// Runs the job's next case. An error, a crash or a time-out fails that case and all later ones.
  Outcome run_next_case();

 private:
  /// Kills the process if it is still there, and returns its wait status.
  int end_process();

  std::filesystem::path folder_;
  std::chrono::duration<double> timeout_;
  pid_t process_ = -1;
  int socket_ = -1;
  std::string failure_;
};

}  // namespace skerry::bench
