#pragma once

#include <optional>
#include <string>
#include <vector>

#include "notes/link_graph.h"
#include "notes/relevance.h"
#include "notes/search.h"

namespace skerry::notes {

/// A note with its best passage. Greater is better, and scores of one kind compare across collections.
struct Ranked {
  NoteId note;
  uint32_t passage;
  double score;
};

/// One question in one snapshot of one collection.
class CollectionRankers {
 public:
  /// `vector` is the question's, or empty. It is used if the index has the model of this `fingerprint`.
  CollectionRankers(const Folder& folder, Store& store, const Question& question,
                    const std::string& fingerprint, const std::string& vector);

  LinkGraph& graph() { return graph_; }
  bool has_vector() const { return !vector_.empty(); }
  const std::string& words() const { return joined_words_; }
  const std::string& language() const { return language_; }

  /// These two give about `notes` notes that pass the question's filters, best first.
  std::vector<Ranked> by_text(size_t notes);
  std::vector<Ranked> by_vector(size_t notes);
  /// The factor for a hit by text when there is a model too: small if its passage has few of the words, and
  /// above 1 for a rare name.
  double share_beside_model(const Ranked& hit);
  /// The notes that it links to or that link to it. A score of 1 is for a link from the seed's own passage to
  /// a note that fits as well as `best_fit`, which is a score by vector or else by text.
  std::vector<Ranked> neighbours_of(const Ranked& seed, double best_fit);
  /// Those whose name, alias or title is the whole question.
  std::vector<NoteId> named_notes();

  /// Whether it has so many links that it is mostly a list of other notes.
  bool is_list(NoteId note);
  bool is_in_time(NoteId note);
  bool passes_filters(NoteId note);
  /// The closeness is that of the passage itself.
  Evidence evidence_for(const Ranked& hit);

 private:
  struct Word {
    std::string text;
    double rarity;
    /// Few enough passages have it that it may be a rare name.
    bool is_rare;
  };

  /// `order` and `condition` use the table as p, and `query` as ?1.
  std::vector<Ranked> best_notes(std::string_view table, std::string_view order, std::string_view direction,
                                 std::string_view condition, ValueView query, size_t notes);
  /// The best of a note's first passages by the vector, or else by the words.
  Ranked best_passage(NoteId note);
  bool has_word(const Ranked& hit, const Word& word);
  bool has_rare_name(const Ranked& hit);
  double coverage_of(const Ranked& hit);
  double closeness_at(double distance) const { return (1 - distance - baseline_) / (1 - baseline_); }

  const Folder& folder_;
  Store& store_;
  const Question& question_;
  const Transaction snapshot_;
  LinkGraph graph_;
  std::string vector_;
  double baseline_;
  std::string language_;
  size_t passages_;
  /// Those that any passage has.
  std::vector<Word> words_;
  size_t word_count_ = 0;
  std::string joined_words_;
  double total_rarity_ = 0;
  double unknown_rarity_ = 0;
};

}  // namespace skerry::notes
