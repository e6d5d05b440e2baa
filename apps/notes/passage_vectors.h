#pragma once

#include <span>
#include <string>
#include <vector>

#include "notes/model.h"
#include "notes/note.h"

namespace skerry::notes {

/// One or two texts, whose vectors' mean is the passage's.
using ModelTexts = std::vector<std::string>;
ModelTexts model_texts(const Note& note, size_t passage);

/// One vector after another.
std::vector<float> embed_passages(Model& model, std::span<const ModelTexts> passages);

}  // namespace skerry::notes
