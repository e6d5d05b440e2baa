// A model's vector is a mean over the words, so all that is beside the point blurs it. Lists of links and
// properties are therefore left to the text index, and a note's opening, which tends to say what it is about,
// counts for more.

#include "notes/passage_vectors.h"

#include "notes/text.h"

namespace skerry::notes {
namespace {

/// With less prose than this, the links and properties are what the note has to say.
constexpr size_t kLeastProseBytes = 160;
constexpr size_t kLeastLeadBytes = 40;
constexpr size_t kMostLeadBytes = 400;

}  // namespace

ModelTexts model_texts(const Note& note, size_t passage) {
  const SearchedText searched = searched_text(note, passage);
  const std::string_view prose = note.passages[passage].prose;
  const bool has_prose = prose.size() >= kLeastProseBytes;
  ModelTexts texts{searched.head};
  append(texts[0], "\n", has_prose ? prose : searched.body);

  const size_t lead = note.passages[passage].lead_bytes;
  if (passage == 0 && has_prose && lead >= kLeastLeadBytes && lead < prose.size())
    append(texts.emplace_back(searched.head), "\n", beginning_of(prose.substr(0, lead), kMostLeadBytes));
  return texts;
}

std::vector<float> embed_passages(Model& model, std::span<const ModelTexts> passages) {
  std::vector<std::string> texts;
  for (const ModelTexts& passage : passages) texts.insert(texts.end(), passage.begin(), passage.end());
  const std::vector<float> parts = model.embed(texts);
  const size_t dimensions = model.dimensions();
  std::vector<float> vectors(passages.size() * dimensions);
  const float* part = parts.data();
  for (size_t passage = 0; passage < passages.size(); ++passage) {
    const size_t count = passages[passage].size();
    for (size_t text = 0; text < count; ++text) {
      for (size_t i = 0; i < dimensions; ++i)
        vectors[passage * dimensions + i] += *part++ / static_cast<float>(count);
    }
  }
  return vectors;
}

}  // namespace skerry::notes
