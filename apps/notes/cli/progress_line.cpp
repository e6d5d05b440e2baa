#include "notes/cli/progress_line.h"

#include <fmt/format.h>
#include <unistd.h>

#include "shell/output.h"
#include "shell/transfer/progress.h"

namespace skerry::notes {

ProgressLine::ProgressLine() : is_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressLine::show(const Progress& progress) {
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  const bool is_new_stage = stage_ != progress.stage;
  if (is_new_stage) {
    stage_ = progress.stage;
    stage_started_ = now;
  }
  if (now - shown_ < (is_terminal_ ? 200ms : 3000ms) && !(is_new_stage && is_drawn_)) return;
  shown_ = now;

  std::string text = "Packing the index";
  if (progress.stage != Progress::Stage::Packing) {
    text = fmt::format("{} notes: {} of {}",
                       progress.stage == Progress::Stage::Reading ? "Reading" : "Embedding", progress.done,
                       progress.total);
  }
  if (const auto spent = now - stage_started_; spent > 2s && progress.done != 0) {
    const auto left = spent / progress.done * (progress.total - progress.done) / 1s + 1;
    text += left < 100 ? fmt::format(", about {} s left", left)
                       : fmt::format(", about {} min left", (left + 30) / 60);
  }
  is_terminal_ ? shell::draw_status_line(text) : shell::print_diagnostic(text);
  is_drawn_ = is_terminal_;
}

void ProgressLine::erase() {
  if (std::exchange(is_drawn_, false)) shell::erase_status_line();
}

}  // namespace skerry::notes
