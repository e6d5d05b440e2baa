#pragma once

#include <chrono>
#include <optional>

#include "notes/collection.h"

namespace skerry::notes {

/// Shows a long run on standard error: one line that is rewritten on a terminal, and otherwise a line now and
/// then.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { erase(); }

  void show(const Progress& progress);
  void erase();

 private:
  using Clock = std::chrono::steady_clock;

  bool is_terminal_;
  bool is_drawn_ = false;
  std::optional<Progress::Stage> stage_;
  Clock::time_point stage_started_;
  Clock::time_point shown_ = Clock::now();
};

}  // namespace skerry::notes
