#pragma once

#include "harness/workload.h"

namespace skerry::bench::scale {

/// With a `dataset`, which is a name or a path as for the `text` suite, it has only the relevance on that
/// set.
Suite scale_suite(const std::string& dataset = "");

}  // namespace skerry::bench::scale
