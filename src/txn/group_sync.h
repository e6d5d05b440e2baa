#pragma once

#include <functional>

#include "txn/control.h"

namespace skerry::txn {

/// Returns once `position` is visible. One waiter, of any process, calls `sync` for all, and that must make
/// visible what had been appended before the call.
void sync_in_group(Control& control, storage::LogPosition position, const std::function<void()>& sync);

}  // namespace skerry::txn
