#include "search/judged.h"

#include <fmt/format.h>

#include <charconv>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "search/cache.h"

namespace skerry::bench::search {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// Calls `read` for each line that is not blank, and adds its place to what that throws.
void for_each_line(const fs::path& path, const std::function<void(std::string_view)>& read) {
  const MappedFile file(path);
  size_t number = 0;
  for (std::string_view rest = file.bytes(); !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    ++number;
    if (line.ends_with('\r')) line.remove_suffix(1);
    try {
      if (!line.empty()) read(line);
    } catch (const std::exception& error) {
      throw std::runtime_error(fmt::format("{}, line {}: {}", path.string(), number, error.what()));
    }
  }
}

struct JudgedEntry {
  std::string id;
  /// The title and the text, on one line.
  std::string text;
  size_t title_size;
};

JudgedEntry read_entry(std::string_view line) {
  const Json entry = Json::parse(line, nullptr, false);
  if (!entry.is_object()) throw std::runtime_error("it is no JSON object");
  for (const char* field : {"_id", "text"}) {
    if (!entry.contains(field) || !entry[field].is_string())
      throw std::runtime_error(fmt::format("it has no string \"{}\"", field));
  }
  std::string text = entry["text"];
  const std::string title =
      entry.contains("title") && entry["title"].is_string() ? entry["title"].get<std::string>() : "";
  if (!title.empty()) text = title + " " + text;
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, ' ');
  return {entry["_id"], text, title.size()};
}

std::map<std::string, Judgements> read_judgements(const fs::path& path,
                                                  const std::unordered_map<std::string, int64_t>& rows) {
  std::map<std::string, Judgements> by_query;
  int64_t absent = 0;
  for_each_line(path, [&](std::string_view line) {
    if (line.starts_with("query-id\t")) return;
    const size_t first = line.find('\t');
    const size_t last = line.rfind('\t');
    int gain = 0;
    const auto [end, error] = std::from_chars(line.data() + last + 1, line.data() + line.size(), gain);
    if (std::ranges::count(line, '\t') != 2 || error != std::errc() || end != line.data() + line.size())
      throw std::runtime_error("it is not a query, a document and an integer, with tabs between them");
    if (gain <= 0) return;
    // Some published sets judge documents that they lack. Those count as never found.
    const auto row = rows.find(std::string(line.substr(first + 1, last - first - 1)));
    by_query[std::string(line.substr(0, first))][row == rows.end() ? --absent : row->second] = gain;
  });
  return by_query;
}

double gain_of(int64_t id, const Judgements& judgements) {
  const auto found = judgements.find(id);
  return found == judgements.end() ? 0 : found->second;
}

}  // namespace

std::string plain_words(std::string_view text) {
  std::string words;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte >= 0x80 || std::isalnum(byte) != 0) {
      words += byte >= 0x80 ? letter : static_cast<char>(std::tolower(byte));
    } else if (!words.empty() && words.back() != ' ') {
      words += ' ';
    }
  }
  if (words.ends_with(' ')) words.pop_back();
  return words;
}

JudgedSet read_judged_set(const fs::path& folder) {
  const fs::path corpus = folder / "corpus.jsonl";
  const fs::path queries = folder / "queries.jsonl";
  // BEIR reports MS MARCO on its development queries.
  const bool uses_dev = folder.filename() == "msmarco" ||
                        (!fs::exists(folder / "qrels/test.tsv") && fs::exists(folder / "qrels/dev.tsv"));
  const fs::path qrels = folder / (uses_dev ? "qrels/dev.tsv" : "qrels/test.tsv");
  JudgedSet set{{}, {}, {}, {}, {corpus, queries, qrels}};

  std::unordered_map<std::string, int64_t> rows;
  std::string lines;
  for_each_line(corpus, [&](std::string_view line) {
    const auto [id, text, title_size] = read_entry(line);
    set.title_sizes.push_back(title_size);
    if (!rows.emplace(id, rows.size()).second) throw std::runtime_error("its id " + id + " was used before");
    lines.append(text).append("\n");
  });
  if (rows.empty()) throw std::runtime_error(corpus.string() + " has no documents");
  set.documents = cached_texts(lines);

  std::map<std::string, Judgements> judgements = read_judgements(qrels, rows);
  std::string questions;
  lines.clear();
  for_each_line(queries, [&](std::string_view line) {
    const auto [id, text, title_size] = read_entry(line);
    auto judged = judgements.extract(id);
    if (judged.empty()) return;
    const std::string words = plain_words(text);
    if (words.empty()) throw std::runtime_error("its query has no words");
    questions.append(text).append("\n");
    lines.append(words).append("\n");
    set.judgements.push_back(std::move(judged.mapped()));
  });
  if (!judgements.empty()) {
    throw std::runtime_error(fmt::format("{} judges query {}, which {} lacks", qrels.string(),
                                         judgements.begin()->first, queries.string()));
  }
  if (set.judgements.empty()) throw std::runtime_error(qrels.string() + " calls no document relevant");
  set.questions = cached_texts(questions);
  set.queries = cached_texts(lines);
  return set;
}

double ndcg_at(size_t depth, std::span<const int64_t> ids, const Judgements& judgements) {
  std::vector<int> best;
  for (const auto& judgement : judgements) best.push_back(judgement.second);
  std::ranges::sort(best, std::greater());
  double gained = 0;
  double ideal = 0;
  for (size_t rank = 0; rank < depth; ++rank) {
    const double discount = std::log2(static_cast<double>(rank) + 2);
    if (rank < ids.size()) gained += gain_of(ids[rank], judgements) / discount;
    if (rank < best.size()) ideal += best[rank] / discount;
  }
  return gained / ideal;
}

double recall_at(size_t depth, std::span<const int64_t> ids, const Judgements& judgements) {
  const auto hits = std::ranges::count_if(ids.first(std::min(depth, ids.size())),
                                          [&](int64_t id) { return judgements.contains(id); });
  return static_cast<double>(hits) / static_cast<double>(judgements.size());
}

double reciprocal_rank_at(size_t depth, std::span<const int64_t> ids, const Judgements& judgements) {
  for (size_t rank = 0; rank < std::min(depth, ids.size()); ++rank) {
    if (judgements.contains(ids[rank])) return 1 / static_cast<double>(rank + 1);
  }
  return 0;
}

}  // namespace skerry::bench::search
