#include "cli/printing.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace skerry::shard {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string hexadecimal(std::string_view bytes) {
  std::string text = "\\x";
  for (const unsigned char byte : bytes) text += fmt::format("{:02x}", byte);
  return text;
}

std::string json_of(ValueView value) {
  if (value.has_bytes())
    return dump(value.type() == Type::Blob ? hexadecimal(value.bytes()) : std::string(value.bytes()));
  if (value.type() == Type::Real && std::isinf(value.real())) return value.real() > 0 ? "9e999" : "-9e999";
  return value.is_null() ? "null" : value.to_string();
}

}  // namespace

void print_rows(std::span<const Result> results, const Style& style, shell::Output& output) {
  bool is_first = true;
  for (const Result& result : results) {
    for (size_t row = 0; row < result.size(); ++row) {
      std::string header;
      std::string line;
      bool is_first_cell = true;
      const auto add = [&](const std::string& name, ValueView value) {
        const std::string separator = std::exchange(is_first_cell, false) ? "" : style.is_json ? "," : "|";
        header += separator + name;
        line += separator + (style.is_json ? dump(name) + ':' + json_of(value) : value.to_string());
      };
      if (style.names_shards) add("shard", result.shard);
      for (size_t column = 0; column < result.columns.size(); ++column)
        add(result.columns[column].name, result.at(row, column));
      if (is_first && style.has_header && !style.is_json) output.write(header + '\n');
      output.write(style.is_json ? (is_first ? "[{" : ",\n{") + line + '}' : line + '\n');
      is_first = false;
    }
  }
  if (style.is_json) output.write(is_first ? "[]\n" : "]\n");
}

void print_report(const Report& report, const Style& style, shell::Output& output) {
  if (style.is_json) {
    output.write(dump({{"keys_seen", report.keys_seen},
                       {"keys_moved", report.keys_moved},
                       {"keys_adopted", report.keys_adopted},
                       {"actions", report.actions},
                       {"problem_count", report.problem_count},
                       {"problems", report.problems}}) +
                 '\n');
    return;
  }
  for (const std::string& action : report.actions) output.write(action + ".\n");
  for (const std::string& problem : report.problems) output.write("Problem: " + problem + '\n');
  if (report.problem_count > report.problems.size())
    output.write(fmt::format("And {} more problems.\n", report.problem_count - report.problems.size()));
  if (report.keys_adopted != 0) output.write(fmt::format("Keys adopted: {}\n", report.keys_adopted));
  if (report.keys_seen != 0) output.write(fmt::format("Keys seen: {}\n", report.keys_seen));
  if (report.keys_moved != 0) output.write(fmt::format("Keys moved: {}\n", report.keys_moved));
  if (report.problem_count == 0) output.write("ok\n");
}

void print_status(const Status& status, const Style& style, shell::Output& output) {
  if (style.is_json) {
    Json shards = Json::array();
    for (const ShardStatus& shard : status.shards) {
      shards.push_back({{"name", shard.name},
                        {"server", shard.server},
                        {"region", shard.region},
                        {"weight", shard.weight},
                        {"draining", shard.is_draining},
                        {"open_moves", shard.open_moves},
                        {"tombstones", shard.tombstones},
                        {"problem", shard.problem}});
    }
    output.write(dump({{"placement", name_of(status.placement)},
                       {"generation", status.generation},
                       {"needs_rebalance", status.needs_rebalance},
                       {"shards", shards},
                       {"problems", status.problems}}) +
                 '\n');
    return;
  }
  output.write(fmt::format("Placement {}, generation {}{}\n", name_of(status.placement), status.generation,
                           status.needs_rebalance ? ", needs a rebalance" : ""));
  for (const ShardStatus& shard : status.shards) {
    output.write(
        !shard.problem.empty()
            ? "Problem: " + shard.problem + '\n'
            : fmt::format("{}: {}, weight {}{}{}, {} open moves, {} tombstones\n", shard.name, shard.server,
                          shard.weight, shard.region.empty() ? "" : ", region " + shard.region,
                          shard.is_draining ? ", draining" : "", shard.open_moves, shard.tombstones));
  }
  for (const std::string& problem : status.problems) output.write("Problem: " + problem + '\n');
}

void print_timing(const Timing& timing) {
  shell::print_diagnostic(dump({{"operation", timing.operation},
                                {"directory_ns", timing.directory.count()},
                                {"placement_ns", timing.placement.count()},
                                {"prepare_ns", timing.prepare.count()},
                                {"execute_ns", timing.execute.count()},
                                {"directory_calls", timing.directory_calls},
                                {"round_trips", timing.round_trips},
                                {"redirects", timing.redirects}}));
}

void ProgressLines::operator()(const Progress& progress) {
  const bool is_start_or_end =
      progress.total != 0 && (!std::exchange(has_shown_total_, true) || progress.done == progress.total);
  if (!is_start_or_end && Clock::now() - shown_ < std::chrono::seconds(2)) return;
  shown_ = Clock::now();
  shell::print_diagnostic(fmt::format("{}: {}{}", progress.activity, progress.done,
                                      progress.total != 0 ? fmt::format(" of {}", progress.total) : ""));
}

}  // namespace skerry::shard
