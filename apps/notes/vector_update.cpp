#include "notes/vector_update.h"

#include "notes/note_file.h"
#include "notes/passage_vectors.h"
#include "notes/text.h"

namespace skerry::notes {
namespace {

constexpr size_t kBatchPassages = 128;

struct WaitingNote {
  NoteId id;
  std::string path;
  int64_t digest;
  /// The digest of each passage's text, and its spare vector if it has one.
  std::vector<std::pair<int64_t, Value>> passages{};
};

class VectorUpdate {
 public:
  VectorUpdate(const Folder& folder, Store& store, uint64_t most_embedded, IndexReport& report)
      : folder_(folder), store_(store), report_(report), allowance_(most_embedded) {}

  /// Returns how many notes it has looked at, and zero at the end.
  size_t gather() {
    notes_.clear();
    texts_.clear();
    std::vector<WaitingNote> waiting;
    const auto add = [&](const Statement& row) {
      waiting.push_back({row.column(0).to_integer(), row.column(1).to_string(), row.column(2).to_integer()});
    };
    store_.each("SELECT id, path, digest FROM notes WHERE lacks_vectors AND id > ? ORDER BY id LIMIT ?", add,
                last_id_, kBatchPassages);
    size_t count = 0;
    for (; count < waiting.size() && texts_.size() < kBatchPassages; ++count) {
      last_id_ = waiting[count].id;
      if (read(waiting[count])) notes_.push_back(std::move(waiting[count]));
    }
    return count;
  }

  const std::vector<ModelTexts>& texts() const { return texts_; }

  /// `vectors` are those of texts().
  void write(const std::vector<float>& vectors) {
    const size_t bytes = texts_.empty() ? 0 : vectors.size() / texts_.size() * sizeof(float);
    const char* next = reinterpret_cast<const char*>(vectors.data());
    for (const WaitingNote& note : notes_) {
      store_.run("UPDATE notes SET lacks_vectors = 0 WHERE id = ? AND digest = ? AND lacks_vectors", note.id,
                 note.digest);
      const bool is_still_wanted = store_.connection().changes() != 0;
      for (size_t passage = 0; passage < note.passages.size(); ++passage) {
        const auto& [digest, spare] = note.passages[passage];
        const bool is_new = spare.view().is_null();
        const ValueView vector =
            is_new ? ValueView::blob({std::exchange(next, next + bytes), bytes}) : spare.view();
        ++(is_new ? report_.embedded : report_.reused);
        if (is_still_wanted)
          store_.run("INSERT INTO vectors VALUES (?, ?, ?)", PassageIds::of(note.id, passage), digest,
                     vector);
      }
    }
  }

 private:
  /// False if the file has changed again, or needs more than is left of the allowance.
  bool read(WaitingNote& waiting) {
    const std::optional<NoteFile> file = NoteFile::read(folder_, waiting.path);
    if (!file || file->digest != waiting.digest) return false;
    const Note note = file->parse();
    const size_t earlier = texts_.size();
    for (size_t passage = 0; passage < note.passages.size(); ++passage) {
      ModelTexts text = model_texts(note, passage);
      const auto digest = static_cast<int64_t>(hash_of(text.front()) + text.size() * hash_of(text.back()));
      waiting.passages.emplace_back(
          digest, store_.value("SELECT vector FROM spare_vectors WHERE digest = ?", digest));
      if (waiting.passages.back().second.view().is_null()) texts_.push_back(std::move(text));
    }
    if (texts_.size() - earlier > allowance_) {
      texts_.resize(earlier);
      return false;
    }
    allowance_ -= texts_.size() - earlier;
    return true;
  }

  const Folder& folder_;
  Store& store_;
  IndexReport& report_;
  uint64_t allowance_;
  NoteId last_id_ = 0;
  std::vector<WaitingNote> notes_;
  std::vector<ModelTexts> texts_;
};

}  // namespace

uint64_t count_lacking_vectors(Store& store) {
  return store.integer("SELECT count(*) FROM notes WHERE lacks_vectors");
}

void update_vectors(const Folder& folder, Store& store, const std::function<Model&()>& model,
                    uint64_t most_embedded, const IndexOptions& options, IndexReport& report) {
  const std::string fingerprint = store.setting("fingerprint");
  const uint64_t total = count_lacking_vectors(store);
  VectorUpdate update(folder, store, most_embedded, report);
  for (uint64_t done = 0; done < total;) {
    if (options.on_progress) options.on_progress({Progress::Stage::Embedding, done, total});
    const size_t count = update.gather();
    if (count == 0) break;
    done += count;
    const std::vector<float> vectors =
        update.texts().empty() ? std::vector<float>() : embed_passages(model(), update.texts());
    Transaction transaction(store.connection(), Transaction::Mode::Immediate);
    if (store.setting("fingerprint") != fingerprint ||
        (!vectors.empty() && model().fingerprint() != fingerprint))
      throw NotesError("another process has changed the index's model meanwhile");
    update.write(vectors);
    transaction.commit();
  }
  if (store.integer("SELECT 1 FROM spare_vectors LIMIT 1") != 0)
    store.run("DELETE FROM spare_vectors WHERE NOT EXISTS (SELECT 1 FROM notes WHERE lacks_vectors)");
}

}  // namespace skerry::notes
