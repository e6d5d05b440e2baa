#include "notes/text_update.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <future>
#include <span>
#include <thread>
#include <unordered_map>

#include "notes/link_graph.h"
#include "notes/note_file.h"
#include "notes/text.h"

namespace skerry::notes {
namespace {

constexpr size_t kBatchBytes = size_t{256} << 10;
constexpr size_t kBytesPerFile = 512;
constexpr unsigned kMostParsers = 4;

struct StoredNote {
  NoteId id;
  int64_t digest;
};

struct Difference {
  /// The files whose stamps the index lacks.
  std::vector<ScannedNote> files;
  /// The notes whose stamps no file has.
  std::vector<NoteId> notes;
};

/// Stamps are hashes already, so they are their own places in a table.
class StampTable {
 public:
  explicit StampTable(const std::vector<ScannedNote>& files)
      : files_(files), slots_(std::bit_ceil(2 * files.size() + 1), kFree) {
    for (uint32_t file = 0; file < files.size(); ++file) {
      if (files[file].stamp != 0) slots_[slot_of(files[file].stamp)] = file;
    }
  }

  std::optional<size_t> find(Stamp stamp) const {
    const uint32_t file = slots_[slot_of(stamp)];
    return file != kFree ? std::optional<size_t>(file) : std::nullopt;
  }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;

  size_t slot_of(Stamp stamp) const {
    size_t slot = stamp & (slots_.size() - 1);
    while (slots_[slot] != kFree && files_[slots_[slot]].stamp != stamp)
      slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  const std::vector<ScannedNote>& files_;
  std::vector<uint32_t> slots_;
};

Difference compare(Store& store, std::vector<ScannedNote> files) {
  Difference difference;
  const StampTable table(files);
  std::vector<bool> is_known(files.size());
  store.each("SELECT id, stamp FROM notes", [&](const Statement& row) {
    if (const std::optional<size_t> file = table.find(row.column(1).to_integer())) {
      is_known[*file] = true;
    } else {
      difference.notes.push_back(row.column(0).to_integer());
    }
  });
  for (size_t file = 0; file < files.size(); ++file) {
    if (!is_known[file]) difference.files.push_back(std::move(files[file]));
  }
  std::ranges::sort(difference.files, {}, &ScannedNote::path);
  return difference;
}

class TextUpdate {
 public:
  TextUpdate(const Folder& folder, Store& store, IndexReport& report)
      : folder_(folder),
        store_(store),
        report_(report),
        has_model_(!store.setting("model").empty()),
        last_id_(store.integer("SELECT max(id) FROM notes")) {}

  void apply(const Difference& difference, const IndexOptions& options) {
    for (const NoteId id : difference.notes) {
      const auto remember = [&](const Statement& row) {
        stored_[row.column(0).to_string()] = {id, row.column(1).to_integer()};
      };
      store_.each("SELECT path, digest FROM notes WHERE id = ?", remember, id);
    }
    std::vector<NoteId> kept;
    uint64_t done = 0;
    read_all(difference.files, [&](const Reading& reading) {
      if (reading.file) kept.push_back(write(*reading.file, reading));
      if (options.on_progress)
        options.on_progress({Progress::Stage::Reading, ++done, difference.files.size()});
    });
    std::ranges::sort(kept);
    for (const NoteId id : difference.notes) {
      if (std::ranges::binary_search(kept, id)) continue;
      erase_parts(id);
      store_.run("DELETE FROM notes WHERE id = ?", id);
      ++report_.removed;
    }
  }

 private:
  struct Reading {
    std::optional<NoteFile> file;
    Stamp stamp;
    const StoredNote* stored;
    /// Nothing if its bytes are as before.
    std::optional<Note> note;
  };

  std::vector<Reading> read(std::span<const ScannedNote> files) const {
    std::vector<Reading> readings;
    for (const ScannedNote& scanned : files) {
      const auto known = stored_.find(scanned.path);
      Reading& reading = readings.emplace_back(Reading{NoteFile::read(folder_, scanned.path),
                                                       scanned.stamp,
                                                       known != stored_.end() ? &known->second : nullptr,
                                                       {}});
      if (!reading.file) continue;
      reading.stamp = reading.file->stamp.value_or(scanned.stamp);
      if (reading.stored == nullptr || reading.stored->digest != reading.file->digest)
        reading.note = reading.file->parse();
    }
    return readings;
  }

  /// Other threads parse the next batches while this one writes.
  void read_all(std::span<const ScannedNote> files, const std::function<void(const Reading&)>& visit) const {
    const size_t parsers = std::clamp(std::thread::hardware_concurrency(), 1U, kMostParsers);
    std::deque<std::future<std::vector<Reading>>> batches;
    while (!files.empty() || !batches.empty()) {
      while (!files.empty() && batches.size() < parsers) {
        size_t count = 0;
        for (size_t bytes = 0; count < files.size() && bytes < kBatchBytes; ++count)
          bytes += files[count].bytes + kBytesPerFile;
        batches.push_back(std::async(std::launch::async, &TextUpdate::read, this, files.first(count)));
        files = files.subspan(count);
      }
      for (const Reading& reading : batches.front().get()) visit(reading);
      batches.pop_front();
    }
  }

  NoteId write(const NoteFile& file, const Reading& reading) {
    const NoteId id = reading.stored != nullptr ? reading.stored->id : ++last_id_;
    if (!reading.note) {
      store_.run("UPDATE notes SET stamp = ? WHERE id = ?", reading.stamp, id);
      return id;
    }
    if (reading.stored != nullptr) erase_parts(id);
    ++(reading.stored != nullptr ? report_.changed : report_.added);

    const Note& note = *reading.note;
    std::string tags;
    for (const std::string& tag : note.tags) tags += tag_pattern(tag);
    store_.run("INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", id, file.path,
               reading.stamp, file.digest, note.title != note.name ? note.title : "", note.date, tags,
               note.is_generated, has_model_);
    for (size_t passage = 0; passage < note.passages.size(); ++passage) {
      SearchedText text = searched_text(note, passage);
      append(text.body, "\n", note.passages[passage].unseen);
      store_.run("INSERT INTO passages VALUES (?, ?, ?)", PassageIds::of(id, passage), text.head, text.body);
    }
    write_names_and_links(store_, id, file.path, note);
    for (const Flaw& flaw : note.problems) report_.problems.push_back({file.path, flaw.line, flaw.message});
    return id;
  }

  void erase_parts(NoteId id) {
    const int64_t first = PassageIds::first(id);
    const int64_t last = PassageIds::last(id);
    store_.run(
        "INSERT OR IGNORE INTO spare_vectors SELECT digest, vector FROM vectors WHERE id BETWEEN ? AND ?",
        first, last);
    store_.run("DELETE FROM vectors WHERE id BETWEEN ? AND ?", first, last);
    store_.run("DELETE FROM passages WHERE id BETWEEN ? AND ?", first, last);
    erase_names_and_links(store_, id);
  }

  const Folder& folder_;
  Store& store_;
  IndexReport& report_;
  bool has_model_;
  NoteId last_id_;
  /// By path. The parsing threads read it.
  std::unordered_map<std::string, StoredNote> stored_;
};

}  // namespace

void update_text(const Folder& folder, Store& store, const std::function<std::vector<ScannedNote>()>& scan,
                 const IndexOptions& options, IndexReport& report) {
  const std::string generation = store.setting("generation");
  Difference difference = compare(store, scan());
  if (difference.files.empty() && difference.notes.empty()) return;

  Transaction transaction(store.connection(), Transaction::Mode::Immediate);
  // Another process has written meanwhile, from a newer look at the files.
  if (store.setting("generation") != generation) difference = compare(store, scan());
  TextUpdate(folder, store, report).apply(difference, options);
  store.set("generation", std::to_string(ValueView(store.setting("generation")).to_integer() + 1));
  transaction.commit();
}

std::string tag_pattern(std::string_view tag) {
  return '#' + folded(tag.substr(tag.starts_with('#') ? 1 : 0)) + '/';
}

}  // namespace skerry::notes
