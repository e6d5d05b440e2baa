#pragma once

#include "scale/session.h"

namespace skerry::bench::scale {

/// The time for a question, without embedding it.
Outcome measure_search(Session& session, const notes::Method& method);
/// A scenario: the same for the fused ranking, whose p95 must be under the limit.
Outcome check_tail(Session& session, double most_p95_ns);

/// The time for the engine's program to start, search the folder and exit.
Outcome measure_program(Session& session);

enum class Searcher : uint8_t { Library, Program };
/// A scenario: the time from an edit of one note until a search has found it.
Outcome check_edit(Session& session, Searcher searcher);

}  // namespace skerry::bench::scale
