#include "drivers/connection.h"

#include <poll.h>

#include <algorithm>

#include "errors.h"

namespace skerry::shard {

std::vector<Result> Connection::run(std::span<const Step> steps, Begin begin, End end) {
  const InPhase phase(&Timing::execute);
  Trace::count(&Trace::Counts::round_trips);
  if (is_broken_) fail_at(options_.shard, Fault::Unavailable, "the connection was lost");
  std::optional<Step> opening;
  std::optional<Step> closing;
  std::vector<const Step*> all;
  all.reserve(steps.size() + 2);
  if (const char* sql = begin != Begin::None ? begin_sql(begin, end) : nullptr) {
    all.push_back(&opening.emplace(sql));
    is_in_transaction_ = true;
  }
  for (const Step& step : steps) all.push_back(&step);
  if (end == End::Commit && is_in_transaction_) all.push_back(&closing.emplace("COMMIT"));
  is_committing_ = end == End::Commit && options_.role != Role::Reader;
  std::vector<Result> results(all.size());
  try {
    if (!all.empty()) send(all, results);
  } catch (...) {
    roll_back();
    throw;
  }
  if (closing) {
    is_in_transaction_ = false;
    results.pop_back();
  }
  if (opening) results.erase(results.begin());
  return results;
}

void Connection::roll_back() noexcept {
  if (!std::exchange(is_in_transaction_, false) || is_broken_) return;
  try {
    const Step step("ROLLBACK");
    const Step* const steps[] = {&step};
    Result results[1];
    send(steps, results);
  } catch (const std::exception&) {
    is_broken_ = true;
  }
}

bool Connection::can_be_kept() {
  roll_back();
  returned_ = Clock::now();
  return !is_broken_;
}

bool Connection::is_alive() {
  // A write on a dead connection would have an uncertain outcome. A busy reader is spared the system call.
  if (socket() < 0 ||
      (options_.role == Role::Reader && Clock::now() - returned_ < std::chrono::milliseconds(5)))
    return true;
  pollfd watched{socket(), POLLIN, 0};
  return poll(&watched, 1, 0) == 0;
}

void Connection::refuse(const Step& step, Fault fault, const std::string& message) const {
  if (fault == Fault::Constraint && step.refusal == Fault::Stale)
    fail_at(options_.shard, Fault::Stale, "the key or the topology has changed");
  if (fault == Fault::Constraint && step.refusal == Fault::LeaseLost)
    fail_at(options_.shard, Fault::LeaseLost, "another process has taken over the lease");
  if (fault == Fault::Sql && step.users == nullptr && message.find("skerry_") != std::string::npos)
    fail_at(options_.shard, Fault::NotSetUp,
            "the router's tables are not set up; run init (" + message + ")");
  fail_at(options_.shard, fault, message);
}

void Connection::lose(const std::string& message) {
  is_broken_ = true;
  const std::string cause = message.substr(0, message.find('\n'));
  if (is_committing_)
    fail_at(options_.shard, Fault::Uncertain, "it is unknown whether the commit happened: " + cause);
  fail_at(options_.shard, Fault::Unavailable, "it is unavailable: " + cause);
}

void Connection::end_row(const Step& step, Result& result) {
  if (step.sink == nullptr) return;
  (*step.sink)(result.values);
  result.values.clear();
}

int Connection::connect_timeout_s() const {
  return static_cast<int>(std::clamp<int64_t>(options_.timeout.count() / 1000, 2, 10));
}

std::unique_ptr<Connection> open_connection(ConnectionOptions options) {
  switch (options.endpoint.engine) {
    case Engine::Skerry:
      return open_skerry(std::move(options));
    case Engine::Sqlite:
      return open_sqlite(std::move(options));
#ifdef SKERRY_HAS_LIBPQ
    case Engine::Postgresql:
      return open_postgresql(std::move(options));
#endif
#ifdef SKERRY_HAS_LIBMARIADB
    case Engine::Mysql:
      return open_mysql(std::move(options));
#endif
    default:
      fail_at(options.shard, Fault::Config, "this build lacks the client library for its engine");
  }
}

}  // namespace skerry::shard
