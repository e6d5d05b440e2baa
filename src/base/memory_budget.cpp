#include "base/memory_budget.h"

#include "base/fail.h"

namespace skerry {

void Reservation::move_to(size_t steps) {
  const size_t before = std::exchange(steps_, steps);
  const size_t reserved = budget_->reserved_ += (steps - before) * kStepBytes;
  if (is_required_) budget_->required_ += (steps - before) * kStepBytes;
  if (steps < before) return;
  if (reserved > budget_->most_reserved_.load()) budget_->most_reserved_.store(reserved);
  budget_->on_shrink_();
}

void Reservation::require_steps(size_t steps, const char* purpose) {
  is_required_ = true;
  const size_t growth = steps > steps_ ? (steps - steps_) * kStepBytes : 0;
  if (growth == 0 || growth <= budget_->unreserved() ||
      budget_->required_.load() + growth <= budget_->limit() / 2) {
    move_to(steps);
    return;
  }
  fail(ErrorCode::NoMemory, "out of memory: {} does not fit in memory_limit ({} MB)", purpose,
       budget_->limit() >> 20);
}

}  // namespace skerry
