#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "notes/model.h"

namespace skerry::bench::scale {

/// Where a collection's vectors come from. StandIn hashes words, for a size that takes too long to embed.
enum class Embedding : uint8_t { None, Int8, Float32, StandIn };

std::string name_of(Embedding embedding);
/// As `skerry notes index --model` takes it. Empty for None.
std::string model_name(Embedding embedding);

/// Null for None. Throws search::Unavailable if the model cannot be had.
std::shared_ptr<notes::Model> load_model(Embedding embedding);

}  // namespace skerry::bench::scale
