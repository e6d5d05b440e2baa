#include "admin/lease.h"

#include <fmt/format.h>

#include "patience.h"

namespace skerry::shard {
namespace {

int64_t own_clock_ms() { return Clock::now().time_since_epoch() / std::chrono::milliseconds(1); }

}  // namespace

Lease::Lease(Cluster& cluster, Clock::duration patience)
    : cluster_(cluster), holder_(fmt::format("{:016x}", random_bits())) {
  for (Patience waiting(patience);;) {
    const Reply now =
        cluster_.directory.apply({.reads = {fields::kHolder, fields::kExpiry}, .creates = true});
    clock_offset_ms_ = now.now_ms - own_clock_ms();
    valid_until_ = Clock::now() + cluster_.config.lease;
    const bool is_free = now.values[0].empty() || parse_integer(now.values[1]).value_or(0) <= now.now_ms;
    const Request taking{
        .expected = {{fields::kHolder, now.values[0]}, {fields::kExpiry, now.values[1]}},
        .writes = {{fields::kHolder, holder_},
                   {fields::kExpiry, std::to_string(now.now_ms + cluster_.config.lease.count())}}};
    if (is_free && cluster_.directory.apply(taking).is_applied) break;
    if (!waiting.wait()) fail(Fault::Busy, "another process is still moving keys or changing the cluster");
  }
  if (cluster_.controls.renews_lease) renewer_ = std::thread([this] { keep_renewing(); });
}

Lease::~Lease() {
  {
    const std::lock_guard lock(mutex_);
    is_ending_ = true;
  }
  ending_.notify_one();
  if (renewer_.joinable()) renewer_.join();
  try {
    cluster_.directory.apply({.expected = {{fields::kHolder, holder_}}, .writes = {{fields::kHolder, ""}}});
  } catch (const std::exception&) {
    // It runs out by itself.
  }
}

void Lease::keep_renewing() {
  for (std::unique_lock lock(mutex_);
       !ending_.wait_for(lock, cluster_.config.lease / 4, [&] { return is_ending_; });) {
    lock.unlock();
    try {
      renew();
    } catch (const std::exception&) {
      // The holder learns of it from check().
    }
    lock.lock();
  }
}

void Lease::check() {
  {
    const std::lock_guard lock(mutex_);
    if (Clock::now() < valid_until_) return;
  }
  renew();
}

void Lease::renew() {
  const Clock::time_point start = Clock::now();
  write({.writes = {{fields::kExpiry,
                     std::to_string(own_clock_ms() + clock_offset_ms_ + cluster_.config.lease.count())}}});
  const std::lock_guard lock(mutex_);
  valid_until_ = start + cluster_.config.lease;
}

Reply Lease::write(Request request) {
  if (cluster_.controls.checks_lease) request.expected.push_back({fields::kHolder, holder_});
  request.reads.emplace_back(fields::kHolder);
  Reply reply = cluster_.directory.apply(request);
  if (cluster_.controls.checks_lease && reply.values.back() != holder_)
    fail(Fault::LeaseLost, "another process has taken over the lease, or the directory was lost");
  return reply;
}

}  // namespace skerry::shard
