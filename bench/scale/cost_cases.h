#pragma once

#include "scale/session.h"

namespace skerry::bench::scale {

/// The time for each note to read, parse and index the folder, without the model's.
Outcome measure_indexing(Session& session);
Outcome measure_index_size(Session& session, Layout layout);

/// These two are scenarios. Each must be the first case of its process.
Outcome measure_memory(Session& session);
/// With no cache, on a sample of the passages.
Outcome measure_model(Session& session);

/// Throws NotApplicable unless the index is larger than the memory allowed.
void require_larger_index(Session& session);

}  // namespace skerry::bench::scale
