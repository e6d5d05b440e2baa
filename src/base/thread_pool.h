#pragma once

#include <cstddef>
#include <functional>

namespace skerry {

/// Runs `work(0)` on this thread, and `work(1)` to `work(workers - 1)` on pool threads that are free before
/// it returns. The workers must therefore draw from shared work. Returns when all that started have ended,
/// and rethrows the first failure. Pool threads start on first need.
void run_in_parallel(size_t workers, const std::function<void(size_t)>& work);

/// Forgets the pool's threads, which do not exist in a forked child.
void reset_thread_pool_after_fork();

}  // namespace skerry
