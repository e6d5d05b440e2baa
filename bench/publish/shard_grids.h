#pragma once

#include "publish/document.h"
#include "publish/report.h"

namespace skerry::bench::publish {

/// The `shard` suite has one engine and many figures, so its tables have the figures as columns.
/// `has_every_cell` adds the phases of each cell of the matrix, in place of those of one.
void add_shard_figures(Document& document, const SuiteReport& suite, bool has_every_cell);

}  // namespace skerry::bench::publish
