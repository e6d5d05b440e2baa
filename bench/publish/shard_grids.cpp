#include "publish/shard_grids.h"

#include <algorithm>

#include "publish/grids.h"
#include "publish/text.h"

namespace skerry::bench::publish {
namespace {

/// Between an operation's name and that of one of its phases or counts.
constexpr std::string_view kPartMark = ": ";

/// Adds the row and the column if they are new.
void put_cell(Grid& grid, const std::string& row_name, const std::string& column_name, Cell cell) {
  const auto column = static_cast<size_t>(
      std::ranges::find(grid.columns.begin() + 1, grid.columns.end(), column_name, &Grid::Column::name) -
      grid.columns.begin());
  if (column == grid.columns.size()) grid.columns.push_back({column_name, true});
  const auto row = static_cast<size_t>(
      std::ranges::find_if(grid.rows, [&](const auto& cells) { return cells[0].text == row_name; }) -
      grid.rows.begin());
  if (row == grid.rows.size()) grid.rows.push_back({{row_name}});
  for (std::vector<Cell>& cells : grid.rows) cells.resize(grid.columns.size());
  grid.rows[row][column] = std::move(cell);
}

/// A row for each variant. Those with other details go in another grid.
void add_detail_grids(Document& document, const WorkloadReport& workload) {
  std::vector<std::pair<std::string, Grid>> grids;
  for (const Contest& contest : workload.contests) {
    const Entry& entry = contest.entries.front();
    const std::string kind = entry.details.empty() ? "" : entry.details.front().name;
    auto found = std::ranges::find(grids, kind, &std::pair<std::string, Grid>::first);
    if (found == grids.end()) found = grids.insert(found, {kind, Grid{{{workload.name}}}});
    put_cell(found->second, contest.variant, "outcome", entry_cell(&entry));
    for (const Detail& detail : entry.details)
      put_cell(found->second, contest.variant, detail_label(detail.name), detail_cell(entry, detail.name));
  }
  for (auto& [kind, grid] : grids) document.emplace_back(std::move(grid));
}

Grid phase_grid(const Entry& entry) {
  Grid grid{{{entry.variant}}};
  for (const Detail& detail : entry.details) {
    const size_t mark = detail.name.find(kPartMark);
    if (mark == std::string::npos) continue;
    const std::string operation = detail.name.substr(0, mark);
    put_cell(grid, operation, "in all", detail_cell(entry, operation + "_ns"));
    put_cell(grid, operation, detail_label(detail.name.substr(mark + kPartMark.size())),
             detail_cell(entry, detail.name));
  }
  return grid;
}

void add_matrix(Document& document, const WorkloadReport& matrix, bool has_every_cell) {
  Grid outcomes{{{"Shards"}}};
  Grid times{{{"Time per operation"}}};
  std::vector<std::string> timed_backends;
  std::vector<const Entry*> finished;
  for (const Contest& contest : matrix.contests) {
    const Entry& entry = contest.entries.front();
    const size_t slash = contest.variant.find('/');
    const std::string backend = contest.variant.substr(0, slash);
    put_cell(outcomes, backend, contest.variant.substr(slash + 1), entry_cell(&entry));
    if (entry.details.empty()) continue;
    finished.push_back(&entry);
    if (std::ranges::count(timed_backends, backend) != 0) continue;
    timed_backends.push_back(backend);
    for (const Detail& detail : entry.details) {
      if (detail.name.ends_with("_ns") && detail.name.find(kPartMark) == std::string::npos)
        put_cell(times, detail_label(detail.name), contest.variant, detail_cell(entry, detail.name));
    }
  }
  document.emplace_back(std::move(outcomes));
  if (finished.empty()) return;
  document.emplace_back(std::move(times));
  if (!has_every_cell) {
    // The one that is most like production.
    const auto usual = std::ranges::find(finished, "postgresql/valkey/pooled", &Entry::variant);
    document.emplace_back(phase_grid(usual != finished.end() ? **usual : *finished.front()));
    return;
  }
  document.emplace_back(Heading{3, "phases", "of each operation, in each cell of the matrix", true});
  for (const Entry* entry : finished) document.emplace_back(phase_grid(*entry));
}

}  // namespace

void add_shard_figures(Document& document, const SuiteReport& suite, bool has_every_cell) {
  for (const WorkloadReport& workload : suite.workloads) {
    document.emplace_back(Paragraph{workload.name + ": " + workload.summary + "."});
    if (workload.name == "matrix")
      add_matrix(document, workload, has_every_cell);
    else
      add_detail_grids(document, workload);
  }
}

}  // namespace skerry::bench::publish
