#include "base/memory_budget.h"

#include "base/fail.h"

namespace skerry {

void Reservation::move_to(size_t steps) {
  const size_t before = std::exchange(steps_, steps);
  budget_->reserved_.fetch_add((steps - before) * kStepBytes, std::memory_order_relaxed);
  if (steps > before) budget_->on_shrink_();
}

void Reservation::check(const char* purpose) {
  if (budget_->unreserved() != 0) return;
  record(0);
  fail(ErrorCode::NoMemory, "out of memory: {} does not fit in memory_limit ({} MB)", purpose,
       budget_->limit() >> 20);
}

}  // namespace skerry
