#include "scale/embedding.h"

#include <cmath>
#include <iostream>
#include <numeric>

#include "harness/random.h"
#include "scale/keywords.h"
#include "search/cache.h"

namespace skerry::bench::scale {
namespace {

/// A random projection of a text's keywords, so that notes cluster by topic as they do under a real model.
class StandInModel final : public notes::Model {
 public:
  std::string fingerprint() const override { return "stand-in 2"; }
  size_t dimensions() const override { return kDimensions; }

  std::vector<float> embed(std::span<const std::string> texts) override {
    std::vector<float> vectors(texts.size() * kDimensions);
    for (size_t i = 0; i < texts.size(); ++i) project(texts[i], {&vectors[i * kDimensions], kDimensions});
    return vectors;
  }

 private:
  static constexpr size_t kDimensions = 384;

  static void project(const std::string& text, std::span<float> vector) {
    for (const std::string& word : keywords_of(text)) {
      Random random(search::hash_of(word));
      // Dense, since an index that keeps only signs could do nothing with zeros.
      for (float& value : vector) value += static_cast<float>(random.unit() - 0.5);
    }
    const float length = std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0F));
    for (float& value : vector) value /= length;
  }
};

}  // namespace

std::string name_of(Embedding embedding) {
  constexpr const char* kNames[] = {"no-model", "int8", "float32", "stand-in"};
  return kNames[static_cast<size_t>(embedding)];
}

std::string model_name(Embedding embedding) {
  constexpr const char* kNames[] = {"", "Xenova/all-MiniLM-L6-v2:int8", "Xenova/all-MiniLM-L6-v2",
                                    "stand-in"};
  return kNames[static_cast<size_t>(embedding)];
}

std::shared_ptr<notes::Model> load_model(Embedding embedding) {
  if (embedding == Embedding::None) return nullptr;
  if (embedding == Embedding::StandIn) return std::make_shared<StandInModel>();
  try {
    return notes::load_model(model_name(embedding),
                             [](const std::string& name) { std::cerr << "Downloading " << name << ".\n"; });
  } catch (const std::exception& error) {
    throw search::Unavailable(error.what());
  }
}

}  // namespace skerry::bench::scale
