#include "trace.h"

#include <utility>

namespace skerry::shard {

Trace::Trace(const Observer& observer, std::string_view operation) : observer_(observer) {
  if (!observer_) return;
  timing_.operation = operation;
  exceptions_ = std::uncaught_exceptions();
  current = this;
  counts = &counts_;
  since_ = Clock::now();
}

Trace::~Trace() {
  if (!observer_) return;
  enter(phase_);
  current = outer_;
  counts = outer_counts_;
  timing_.directory_calls = counts_.directory_calls;
  timing_.round_trips = counts_.round_trips;
  timing_.redirects = counts_.redirects;
  timing_.has_failed = std::uncaught_exceptions() > exceptions_;
  try {
    observer_(timing_);
  } catch (...) {
    // An observer cannot fail a query.
  }
}

Phase Trace::enter(Phase next) {
  const Clock::time_point now = Clock::now();
  timing_.*phase_ += now - std::exchange(since_, now);
  return std::exchange(phase_, next);
}

}  // namespace skerry::shard
