#pragma once

#include <functional>
#include <string>

#include "notes/collection.h"
#include "notes/store.h"

namespace skerry::notes {

/// Gives vectors to the notes that lack them, in transactions of their own, so that a run that is stopped
/// goes on where it was. A text that has a spare vector takes that. Stops before `most_embedded` texts would
/// have gone through the model, which is asked for only if it is needed.
void update_vectors(const Folder& folder, Store& store, const std::function<Model&()>& model,
                    uint64_t most_embedded, const IndexOptions& options, IndexReport& report);

uint64_t count_lacking_vectors(Store& store);

}  // namespace skerry::notes
