#pragma once

#include <map>

#include "search/rows.h"

/// Collections whose queries have relevance judgements, in BEIR's layout.
namespace skerry::bench::search {

/// Those in SKERRY_TEST_DATA/ir.
inline constexpr const char* kJudgedSets[] = {"scifact", "cranfield", "cacm"};

/// The gain of each relevant row, which is positive.
using Judgements = std::map<int64_t, int>;

struct JudgedSet {
  /// Each is a title and a text.
  Texts documents;
  /// Only those with a relevant document: as written, and as the words that every engine is given.
  Texts questions;
  Texts queries;
  std::vector<Judgements> judgements;
  std::vector<std::string> sources;
  /// Of each document. A space follows a title that is not empty.
  std::vector<size_t> title_sizes = {};
};

/// Without punctuation and capitals, no engine takes any of it for syntax.
std::string plain_words(std::string_view text);

/// Reads corpus.jsonl, queries.jsonl and qrels/test.tsv, or dev.tsv for MS MARCO. Throws std::runtime_error,
/// naming the file and the line, if one is malformed.
JudgedSet read_judged_set(const std::filesystem::path& folder);

/// These are as trec_eval defines them, with linear gain, over the first `depth` ids.
double ndcg_at(size_t depth, std::span<const int64_t> ids, const Judgements& judgements);
double recall_at(size_t depth, std::span<const int64_t> ids, const Judgements& judgements);
double reciprocal_rank_at(size_t depth, std::span<const int64_t> ids, const Judgements& judgements);

}  // namespace skerry::bench::search
