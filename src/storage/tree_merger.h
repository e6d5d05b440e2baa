#pragma once

#include "storage/change_tree.h"
#include "storage/checkpoint.h"
#include "storage/page_writer.h"

namespace skerry::storage {

/// Applies the newest version of each change to `tree`, copying only the pages that differ.
void merge_into_tree(StoredTree& tree, const ChangeTree& changes, PageWriter& pages);

}  // namespace skerry::storage
