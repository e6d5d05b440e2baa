#pragma once

#include <filesystem>
#include <functional>
#include <span>

#include "harness/workload.h"

namespace skerry::bench {

/// Throws std::invalid_argument when the options name an unknown engine or workload, or select nothing.
void check_selection(std::span<const Suite> suites, std::span<const Engine> engines,
                     const RunOptions& options);

/// Whether the workload is meant for the engine, be it available or not.
bool takes_part(const Engine& engine, const Workload& workload);

/// Receives the selected engines' records for one case, as soon as all have had their turn.
using CaseListener = std::function<void(const Workload&, std::span<const Record>)>;

/// Runs what the options select. The databases lie under `scratch`, which is removed afterwards.
void run_suite(const Suite& suite, std::span<const Engine> engines, const RunOptions& options,
               const std::filesystem::path& scratch, const CaseListener& listener);

}  // namespace skerry::bench
