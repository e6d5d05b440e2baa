#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "cluster.h"

namespace skerry::shard {

/// The directory's one lease, renewed in the background. It only keeps holders from getting in each other's
/// way. What makes a former holder harmless is the condition on each write: here for the directory, and in
/// Maintenance for the shards.
class Lease {
 public:
  /// Throws Fault::Busy if another holds it for all of `patience`.
  Lease(Cluster& cluster, Clock::duration patience);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  /// These throw Fault::LeaseLost. check() asks the directory only if the lease may have run out.
  void check();
  void renew();
  Reply write(Request request);

 private:
  void keep_renewing();

  Cluster& cluster_;
  std::string holder_;
  std::mutex mutex_;
  std::condition_variable ending_;
  bool is_ending_ = false;
  Clock::time_point valid_until_;
  /// The directory's clock less ours.
  int64_t clock_offset_ms_ = 0;
  std::thread renewer_;
};

}  // namespace skerry::shard
