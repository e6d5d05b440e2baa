#include "notes/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>

#include "notes/fusion.h"
#include "notes/index.h"
#include "notes/note_file.h"
#include "notes/text.h"

namespace skerry::notes {
namespace {

constexpr size_t kMostQuestionBytes = 10'000;
constexpr size_t kMostTags = 100;
/// A file that is written all the time is left out after these.
constexpr int kMostAttempts = 3;

Question checked(Question question) {
  if (trim(question.words).empty()) throw NotesError("there are no words to search for");
  if (question.words.size() > kMostQuestionBytes)
    throw NotesError(fmt::format("a question has at most {} bytes", kMostQuestionBytes));
  if (question.limit == 0 || question.limit > kMostHits)
    throw NotesError(fmt::format("the limit must be from 1 to {}", kMostHits));
  if (question.tags.size() > kMostTags)
    throw NotesError(fmt::format("a question has at most {} tags", kMostTags));
  question.words = as_utf8(question.words);
  if (question.as_of.empty()) return question;
  const std::optional<std::string> date = leading_date(question.as_of);
  if (!date) throw NotesError(fmt::format("\"{}\" is no day: write it as in 2024-02-29", question.as_of));
  question.as_of = *date;
  return question;
}

class Search {
 public:
  Search(std::span<Collection* const> collections, const Question& question) : question_(checked(question)) {
    for (size_t place = 0; place < collections.size(); ++place) {
      const auto is_same = [&](const Source& source) {
        return source.index.folder().path() == collections[place]->folder().path();
      };
      if (std::ranges::none_of(sources_, is_same))
        sources_.push_back({collections[place]->own_index(), place});
    }
  }

  Answer run() {
    for (int attempt = 1; attempt <= kMostAttempts; ++attempt) {
      for (Source& source : sources_) source.index.with_repair([&] { prepare(source); });
      rank_with_repair();
      if (stale_.empty()) break;
      for (const Fused& hit : stale_) sources_[hit.collection].index.distrust(hit.note);
    }
    for (Source& source : sources_) {
      std::ranges::move(source.index.take_notices(), std::back_inserter(answer_.notices));
      if (source.index.store().setting("model").empty()) {
        answer_.notices.push_back(
            fmt::format("searched {}by words and links only, since there is no model: add one with skerry "
                        "notes index --model",
                        sources_.size() > 1 ? source.index.folder().path() + ' ' : ""));
      }
    }
    return std::move(answer_);
  }

 private:
  struct Source {
    Index& index;
    size_t place;
    std::string fingerprint{};
  };

  void prepare(Source& source) {
    source.index.refresh();
    source.fingerprint.clear();
    if (question_.method.rankers.text && !question_.method.rankers.vector) return;
    const auto start = std::chrono::steady_clock::now();
    if (Model* model = source.index.model()) {
      source.fingerprint = model->fingerprint();
      if (!vectors_.contains(source.fingerprint)) {
        const std::vector<float> vector = model->embed({&question_.words, 1});
        vectors_[source.fingerprint].assign(reinterpret_cast<const char*>(vector.data()),
                                            vector.size() * sizeof(float));
      }
    }
    answer_.embedding_time += std::chrono::steady_clock::now() - start;
  }

  void rank_with_repair() {
    try {
      return rank(sources_);
    } catch (const Error&) {
      // The error does not say whose index is at fault, so each is tried alone.
      for (Source& source : sources_) {
        source.index.with_repair([&] {
          prepare(source);
          rank({&source, 1});
        });
      }
    }
    rank(sources_);
  }

  void rank(std::span<Source> sources) {
    answer_.hits.clear();
    stale_.clear();
    std::deque<CollectionRankers> rankers;
    std::vector<CollectionRankers*> addresses;
    for (Source& source : sources)
      addresses.push_back(&rankers.emplace_back(source.index.folder(), source.index.store(), question_,
                                                source.fingerprint, vectors_[source.fingerprint]));
    for (const Fused& fused : fuse(addresses, question_)) {
      CollectionRankers& collection = rankers[fused.collection];
      const NoteRow& row = collection.graph().row(fused.note);
      const std::optional<NoteFile> file = NoteFile::read(sources[fused.collection].index.folder(), row.path);
      if (file && file->digest == row.digest) {
        Hit& hit = answer_.hits.emplace_back(describe(sources[fused.collection], fused, *file, collection));
        if (fused.successor != 0)
          hit.superseded_by = rankers[fused.successor_collection].graph().row(fused.successor).path;
      } else {
        stale_.push_back(fused);
      }
    }
  }

  static Hit describe(const Source& source, const Fused& fused, const NoteFile& file,
                      CollectionRankers& collection) {
    const Note note = file.parse();
    const size_t place = std::min<size_t>(fused.passage, note.passages.size() - 1);
    const Passage& passage = note.passages[place];
    // Some notes are mostly front matter.
    const bool shows_properties = place == 0 && note.properties.size() > passage.text.size();
    const size_t start = shows_properties ? 0 : passage.offset;
    SearchedText text = searched_text(note, place);
    append(text.body, "\n", passage.unseen);
    return {source.place,
            file.path,
            note.title,
            note.type,
            note.date,
            note.is_generated,
            fused.score,
            fused.rankers,
            "",
            shows_properties ? 1 : passage.first_line,
            as_utf8(std::string_view(file.bytes).substr(start, passage.offset + passage.size - start)),
            source.index.snippets().of(text.body.empty() ? text.head : text.body, collection.words(),
                                       collection.language())};
  }

  const Question question_;
  std::vector<Source> sources_;
  /// The question's, by the model's fingerprint.
  std::map<std::string, std::string> vectors_;
  std::vector<Fused> stale_;
  Answer answer_;
};

}  // namespace

std::vector<std::string> Rankers::names() const {
  std::vector<std::string> chosen;
  if (text) chosen.emplace_back("text");
  if (vector) chosen.emplace_back("vector");
  if (links) chosen.emplace_back("links");
  return chosen;
}

Answer search(std::span<Collection* const> collections, const Question& question) {
  return Search(collections, question).run();
}

}  // namespace skerry::notes
