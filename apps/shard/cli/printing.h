#pragma once

#include <span>

#include "shell/output.h"
#include "skerry/shard.h"
#include "trace.h"

namespace skerry::shard {

struct Style {
  bool is_json = false;
  bool has_header = false;
  /// The first column is then the shard's name.
  bool names_shards = false;
};

void print_rows(std::span<const Result> results, const Style& style, shell::Output& output);
void print_report(const Report& report, const Style& style, shell::Output& output);
void print_status(const Status& status, const Style& style, shell::Output& output);
void print_timing(const Timing& timing);

/// Writes a line to standard error now and then.
class ProgressLines {
 public:
  void operator()(const Progress& progress);

 private:
  Clock::time_point shown_ = Clock::now();
  bool has_shown_total_ = false;
};

}  // namespace skerry::shard
