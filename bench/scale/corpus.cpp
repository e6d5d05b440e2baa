#include "scale/corpus.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "harness/system.h"
#include "notes/folder.h"
#include "publish/files.h"
#include "scale/generator.h"
#include "scale/source_text.h"
#include "search/cache.h"

namespace skerry::bench::scale {
namespace {

namespace fs = std::filesystem;

constexpr char kScaleFolder[] = "scale";
constexpr char kOnlyFolder[] = "notes";

/// `write` fills a draft of it, unless it is there.
void make_home(const Corpus& corpus, const std::function<void(const fs::path&)>& write) {
  search::cached_path(fs::path(kScaleFolder) / corpus.home.filename(), write);
}

Query planted_query(const Generator& generator, const PlantedQuestion& question) {
  Query query{question.words, question.kind};
  if (!question.answer) return query;
  query.answer_path = generator.path(*question.answer);
  query.answers = query.relevant = {{id_of(query.answer_path), 2}};
  if (question.bridge) query.relevant[id_of(generator.path(*question.bridge))] = 1;
  return query;
}

std::string document_path(int64_t row) { return fmt::format("{}/d{}.md", row / 1000, row); }

std::string document_markdown(std::string_view document, size_t title_size) {
  if (title_size == 0) return fmt::format("{}\n", document);
  std::string title;
  for (const char letter : document.substr(0, title_size)) title.append(letter == '\'' ? 2 : 1, letter);
  return fmt::format("---\ntitle: '{}'\n---\n\n{}\n", title, document.substr(title_size + 1));
}

}  // namespace

int64_t id_of(std::string_view path) { return static_cast<int64_t>(search::hash_of(path)); }

fs::path scale_folder() {
  fs::path folder = search::cache_folder() / kScaleFolder;
  fs::create_directories(folder);
  return folder;
}

void write_note(const fs::path& file, std::string_view markdown) {
  fs::create_directories(file.parent_path());
  std::ofstream out(file, std::ios::binary);
  if (!(out << markdown).flush()) throw std::runtime_error("cannot write " + file.string());
}

Corpus generated_corpus(size_t notes, size_t parts, Embedding embedding, uint64_t seed) {
  const Generator generator(std::min(notes, kLeastNotes), seed);
  Corpus corpus{.home = {}, .folders = {}, .notes = notes, .embedding = embedding};
  for (const PlantedQuestion& question : generator.planted().questions)
    corpus.queries.push_back(planted_query(generator, question));
  std::string recipe = fmt::format("{} {} {}", kGeneratorVersion, seed, parts);
  for (const char* name : kSourceFiles)
    recipe += publish::read_whole(corpus.sources.emplace_back(source_path(name)));
  corpus.home =
      scale_folder() / fmt::format("{}{}-{}-{:08x}", notes, parts == 1 ? "" : fmt::format("-in-{}", parts),
                                   name_of(embedding), static_cast<uint32_t>(search::hash_of(recipe)));
  for (size_t part = 1; part <= parts; ++part)
    corpus.folders.push_back(corpus.home /
                             (parts == 1 ? kOnlyFolder : fmt::format("{}-{}", kOnlyFolder, part)));
  return corpus;
}

void write_generated(const Corpus& corpus, uint64_t seed) {
  make_home(corpus, [&](const fs::path& draft) {
    const Generator generator(corpus.notes, seed);
    for (size_t note = 0; note < generator.size(); ++note) {
      const fs::path& folder = corpus.folders[generator.outline(note).topic % corpus.folders.size()];
      write_note(draft / folder.filename() / generator.path(note), generator.markdown(note));
    }
  });
}

Corpus judged_corpus(const fs::path& set_folder, Embedding embedding) {
  const search::JudgedSet set = search::read_judged_set(set_folder);
  const fs::path home =
      scale_folder() / fmt::format("{}-{}-{:08x}", search::workload_name_for(set_folder), name_of(embedding),
                                   static_cast<uint32_t>(search::hash_of(set.documents.file().bytes())));
  Corpus corpus{home, {home / kOnlyFolder}, set.documents.size(), embedding, {}, set.sources};
  for (size_t i = 0; i < set.questions.size(); ++i) {
    Query& query = corpus.queries.emplace_back(Query{std::string(set.questions[i])});
    for (const auto& [row, gain] : set.judgements[i]) query.answers[id_of(document_path(row))] = gain;
    query.relevant = query.answers;
  }
  make_home(corpus, [&](const fs::path& draft) {
    for (size_t row = 0; row < corpus.notes; ++row) {
      write_note(draft / kOnlyFolder / document_path(static_cast<int64_t>(row)),
                 document_markdown(set.documents[row], set.title_sizes[row]));
    }
  });
  return corpus;
}

void for_each_note(const fs::path& folder,
                   const std::function<void(const std::string&, const notes::Note&)>& visit) {
  std::vector<std::string> paths;
  for (const fs::path& file : files_under(folder)) {
    if (notes::is_note_name(file.filename().string())) paths.push_back(file.lexically_relative(folder));
  }
  std::ranges::sort(paths);
  for (const std::string& path : paths)
    visit(path, notes::parse_note(path, publish::read_whole(folder / path)));
}

}  // namespace skerry::bench::scale
