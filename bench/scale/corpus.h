#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "notes/note.h"
#include "scale/embedding.h"
#include "scale/planted.h"
#include "search/judged.h"

namespace skerry::bench::scale {

/// What stands for a note in judgements.
int64_t id_of(std::string_view path);

struct Query {
  std::string words;
  /// Set for a planted question.
  std::optional<PlantedQuestion::Kind> kind = {};
  /// Recall and MRR count these. Empty if there is no answer.
  search::Judgements answers = {};
  /// The other figures count these: the answers, and a note that leads to one.
  search::Judgements relevant = {};
  /// Of a planted question's answer.
  std::string answer_path = {};
};

/// Notes on disk, which are kept between runs, and the questions to ask of them.
struct Corpus {
  /// Holds the folders of notes, and the indexes that lie outside them.
  std::filesystem::path home;
  std::vector<std::filesystem::path> folders;
  size_t notes = 0;
  Embedding embedding = Embedding::None;
  std::vector<Query> queries = {};
  /// The files that it was made of.
  std::vector<std::string> sources = {};
};

/// In the benchmarks' cache. It holds every corpus, and the vectors.
std::filesystem::path scale_folder();

/// The topics are dealt out to `parts` folders. It only names the notes, which write_generated() writes.
Corpus generated_corpus(size_t notes, size_t parts, Embedding embedding, uint64_t seed);
void write_generated(const Corpus& corpus, uint64_t seed);

/// Writes each document of a set in BEIR's layout as a note.
Corpus judged_corpus(const std::filesystem::path& set_folder, Embedding embedding);

void write_note(const std::filesystem::path& file, std::string_view markdown);

/// In order of path, which is relative to the folder.
void for_each_note(const std::filesystem::path& folder,
                   const std::function<void(const std::string& path, const notes::Note&)>& visit);

}  // namespace skerry::bench::scale
