#include "notes/index.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "notes/relevance.h"
#include "notes/text_update.h"
#include "notes/vector_update.h"

namespace skerry::notes {
namespace {

/// A search waits for no more than a second or two of embedding.
constexpr uint64_t kMostEmbeddedBySearch = 64;

/// The index is used from any working folder.
std::string with_absolute_path(const std::string& model) {
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(model, ignored) ||
                         std::filesystem::is_directory(model.substr(0, model.rfind(':')), ignored);
  return is_folder ? std::filesystem::absolute(model).lexically_normal().string() : model;
}

}  // namespace

void Index::notice(std::string text) {
  if (std::ranges::find(notices_, text) == notices_.end()) notices_.push_back(std::move(text));
}

void Index::open() {
  if (store_ && store_->is_in_place()) return;
  store_.reset();
  is_current_ = false;
  store_ = std::make_unique<Store>(Store::open(folder_, options_.memory_limit));
  if (store_->is_temporary())
    notice(folder_.path() + " cannot be written, so its index is made anew each time");
}

bool Index::repair(const Error& error) {
  is_current_ = false;
  if (error.code() == ErrorCode::Unsupported && store_ &&
      std::string_view(error.what()).find("REINDEX") != std::string_view::npos) {
    Transaction transaction(store_->connection(), Transaction::Mode::Immediate);
    store_->reset_text(store_->setting("language"));
    transaction.commit();
    return true;
  }
  if (error.code() != ErrorCode::Corrupt && error.code() != ErrorCode::NotADatabase &&
      error.code() != ErrorCode::NewerFormat)
    return false;
  store_.reset();
  Store::remove(folder_);
  notice(fmt::format("the index of {} was made again, with no model: {}", folder_.path(), error.what()));
  return true;
}

/// An empty one keeps the index's.
void Index::choose_language(const std::string& language) {
  const std::string present = store_->setting("language");
  if (!present.empty() && (language.empty() || language == present)) return;
  std::string chosen = language.empty() ? "english" : language;
  try {
    scratch_texts(chosen);
  } catch (const Error& error) {
    if (!language.empty()) throw;
    notice(fmt::format("words are matched without stemming: {}", error.what()));
    chosen = "none";
  }
  Transaction transaction(store_->connection(), Transaction::Mode::Immediate);
  if (store_->setting("language") != present) return;
  store_->reset_text(chosen);
  transaction.commit();
  is_current_ = false;
}

void Index::choose_model(const std::string& name, const DownloadNotice& on_download) {
  if (!name.empty() && store_->is_temporary())
    throw NotesError("vectors cannot be kept, because " + folder_.path() + " cannot be written");
  model_ = name.empty() ? nullptr : options_.load_model(name, on_download);
  const std::string fingerprint = model_ ? model_->fingerprint() : "";
  const bool is_other = store_->setting("fingerprint") != fingerprint;
  if (!is_other && store_->setting("model") == name) return;
  const double baseline = model_ ? unrelated_cosine(*model_) : 0;

  Transaction transaction(store_->connection(), Transaction::Mode::Immediate);
  if (const std::string earlier = store_->setting("fingerprint"); earlier != fingerprint) {
    if (model_ && !earlier.empty())
      notice("the model is not the index's earlier one, so every note was embedded again");
    store_->reset_vectors(model_ ? model_->dimensions() : 0);
  }
  store_->set("model", name);
  store_->set("fingerprint", fingerprint);
  store_->set("baseline", fmt::format("{}", baseline));
  transaction.commit();
}

Model& Index::require_model() {
  const std::string fingerprint = store_->setting("fingerprint");
  if (!model_ || model_->fingerprint() != fingerprint)
    model_ = options_.load_model(store_->setting("model"), {});
  if (model_->fingerprint() != fingerprint)
    throw NotesError("its files have changed since the notes were embedded: run skerry notes index");
  return *model_;
}

Model* Index::model() {
  const std::string name = store_->setting("model");
  if (name.empty()) return nullptr;
  try {
    return &require_model();
  } catch (const std::runtime_error& error) {
    notice(fmt::format("searched by words and links only, since the model {} cannot be used: {}", name,
                       error.what()));
    return nullptr;
  }
}

void Index::update_text_from_scan(const IndexOptions& options, IndexReport& report) {
  const bool has_seen_change = !options_.watches || watcher_.has_seen_change();
  if (is_current_ && !has_seen_change) return;
  is_current_ = false;
  const auto watch = [&](const std::string& path) {
    if (options_.watches) watcher_.watch(folder_.path() + '/' + path);
  };
  const auto scan = [&] {
    report.problems.clear();
    return scan_notes(folder_, watch, report.problems);
  };
  update_text(folder_, *store_, scan, options, report);
  is_current_ = true;
}

// The engine only marks a row's words as deleted, and wipes no freed page. So nothing short of a new file is
// sure.
void Index::replace_store() {
  const std::string model = store_->setting("model");
  const std::string language = store_->setting("language");
  const std::string fingerprint = store_->setting("fingerprint");
  std::vector<std::pair<int64_t, std::string>> vectors;
  store_->each("SELECT digest, vector FROM vectors WHERE vector IS NOT NULL", [&](const Statement& row) {
    vectors.emplace_back(row.column(0).to_integer(), row.column(1).bytes());
  });
  store_.reset();
  Store::remove(folder_);
  open();
  choose_language(language);
  choose_model(model, {});
  Transaction transaction(store_->connection(), Transaction::Mode::Immediate);
  if (store_->setting("fingerprint") != fingerprint) return;
  for (const auto& [digest, vector] : vectors)
    store_->run("INSERT OR IGNORE INTO spare_vectors VALUES (?, ?)", digest, ValueView::blob(vector));
  transaction.commit();
}

IndexReport Index::update(const IndexOptions& options) {
  // This comes first, so that only the vectors of present notes are carried over.
  IndexReport report = update_in_place(options);
  if (options.purges && !store_->is_temporary()) {
    replace_store();
    report.embedded += update_in_place({.on_progress = options.on_progress}).embedded;
  }
  report.notices = take_notices();
  return report;
}

IndexReport Index::update_in_place(const IndexOptions& options) {
  open();
  const std::string name = options.model ? with_absolute_path(*options.model) : store_->setting("model");
  if (options.model) choose_model(name, options.on_download);
  choose_language(options.language.value_or(""));
  IndexReport report;
  is_current_ = false;
  update_text_from_scan(options, report);
  if (!options.model && !name.empty()) choose_model(name, {});
  update_vectors(folder_, *store_, [&]() -> Model& { return require_model(); }, UINT64_MAX, options, report);

  report.notes = store_->integer("SELECT count(*) FROM notes");
  report.passages = store_->integer("SELECT count(*) FROM passages");
  report.model = name;
  constexpr uint64_t kShareWorthPacking = 8;
  const uint64_t written = report.added + report.changed + report.removed + report.embedded + report.reused;
  const bool packs = written * kShareWorthPacking > report.notes || options.model;
  if (packs && options.on_progress) options.on_progress({Progress::Stage::Packing, 0, 0});
  store_->index_vectors_if_many();
  if (packs) store_->connection().execute("VACUUM");
  return report;
}

void Index::refresh_text() {
  open();
  choose_language("");
  IndexReport report;
  update_text_from_scan({.on_progress = options_.on_progress}, report);
}

void Index::refresh() {
  refresh_text();
  const uint64_t lacking = count_lacking_vectors(*store_);
  if (lacking == 0) return;
  const uint64_t spares = store_->integer("SELECT count(*) FROM spare_vectors");
  IndexReport report;
  if (lacking <= spares + kMostEmbeddedBySearch && model() != nullptr)
    update_vectors(
        folder_, *store_, [&]() -> Model& { return *model_; }, kMostEmbeddedBySearch,
        {.on_progress = options_.on_progress}, report);
  if (const uint64_t left = count_lacking_vectors(*store_); left != 0)
    notice(fmt::format("{} {} not yet found by meaning: run skerry notes index", left,
                       left == 1 ? "note is" : "notes are"));
}

void Index::distrust(NoteId note) {
  store_->run("UPDATE notes SET stamp = 0 WHERE id = ?", note);
  is_current_ = false;
}

}  // namespace skerry::notes
