#include "notes/budget.h"

#include <algorithm>
#include <unordered_map>

#include "notes/text.h"

namespace skerry::notes {
namespace {

/// Less of a passage than this is not worth showing.
constexpr size_t kFewestTokens = 20;
/// For the names of a hit's fields, and its short values.
constexpr size_t kTokensPerHit = 30;

// A snippet has no markup, and a question other forms of the words. So the match is found by runs of four
// bytes.
using Run = uint32_t;
constexpr int64_t kSnippetRunWeight = 1 << 16;
constexpr int64_t kQuestionRunWeight = 8 * kSnippetRunWeight;

/// The run that ends at each byte, with case and punctuation ignored.
std::vector<Run> runs_of(std::string_view text) {
  std::vector<Run> runs;
  runs.reserve(text.size());
  Run run = ' ';
  for (const char byte : text) {
    const int plain = is_ascii_letter(byte) ? byte | 0x20 : is_word_byte(byte) ? byte & 0xFF : ' ';
    runs.push_back(run = run << 8 | plain);
  }
  return runs;
}

/// For each byte of the passage and for its end: how much of the match lies before.
std::vector<int64_t> match_before(const Hit& hit, std::string_view words) {
  struct Sought {
    int64_t weight = 0;
    int64_t count = 0;
  };
  std::unordered_map<Run, Sought> sought;
  for (const Run run : runs_of(std::string(words) + ' ')) sought[run].weight = kQuestionRunWeight;
  const std::vector<Run> snippet = runs_of(hit.snippet);
  // Otherwise the match is in an address or a comment, or by meaning, and the snippet is just the opening.
  if (words.empty() || std::ranges::any_of(snippet, [&](Run run) { return sought.contains(run); })) {
    for (const Run run : snippet) sought.try_emplace(run, Sought{kSnippetRunWeight});
  }
  const std::vector<Run> runs = runs_of(hit.passage);
  for (const Run run : runs) {
    if (const auto found = sought.find(run); found != sought.end()) ++found->second.count;
  }
  std::vector<int64_t> sums{0};
  for (const Run run : runs) {
    // What is all over the passage says little of the place.
    const auto found = sought.find(run);
    sums.push_back(sums.back() + (found != sought.end() ? found->second.weight / found->second.count : 0));
  }
  return sums;
}

/// At most `bytes`, which is less than the whole. The best half of it is kept, and the ends may be tidied.
std::string_view part_around_match(std::string_view passage, const std::vector<int64_t>& before,
                                   size_t bytes) {
  const size_t half = bytes / 2;
  size_t best = 0;
  for (size_t place = 1; place + half <= passage.size(); ++place) {
    if (before[place + half] - before[place] > before[best + half] - before[best]) best = place;
  }
  if (before[best + half] == before[best]) return beginning_of(passage, bytes);
  size_t start = std::min(best - std::min(best, half / 4), passage.size() - bytes);
  for (const std::string_view end : {"\n", ". ", " "}) {
    const size_t place = passage.substr(start, best - start).find(end);
    if (start == 0 || place == std::string_view::npos) continue;
    start += place + end.size();
    break;
  }
  while (start < passage.size() && (passage[start] & 0xC0) == 0x80) ++start;
  size_t kept = std::max(std::min(best + half, start + bytes), start);
  while (kept > start && kept < passage.size() && (passage[kept] & 0xC0) == 0x80) --kept;
  return passage.substr(start,
                        kept - start + beginning_of(passage.substr(kept), bytes - (kept - start)).size());
}

void cut_to(Hit& hit, size_t tokens, std::string_view words) {
  const std::vector<int64_t> before = match_before(hit, words);
  std::string_view part = hit.passage;
  for (size_t cost = count_tokens(part); cost > tokens; cost = count_tokens(part))
    part = part_around_match(hit.passage, before, part.size() * tokens / cost);
  const auto start = static_cast<size_t>(part.data() - hit.passage.data());
  hit.line += static_cast<uint32_t>(std::ranges::count(std::string_view(hit.passage).substr(0, start), '\n'));
  hit.passage = hit.passage.substr(start, part.size());
}

}  // namespace

// English has about four bytes to a token. Numbers and signs have fewer, and so have other scripts.
size_t count_tokens(std::string_view text) {
  size_t quarters = 0;
  for (const char byte : text) quarters += is_ascii_letter(byte) || byte == ' ' ? 1 : 2;
  return (quarters + 3) / 4;
}

std::vector<Hit> within_budget(std::vector<Hit> hits, size_t tokens) {
  return within_budget(std::move(hits), tokens, "");
}

std::vector<Hit> within_budget(std::vector<Hit> hits, size_t tokens, std::string_view words) {
  size_t kept = 0;
  for (Hit& hit : hits) {
    const size_t fixed = kTokensPerHit + count_tokens(hit.path) + count_tokens(hit.title);
    if (fixed + std::min(kFewestTokens, count_tokens(hit.passage)) > tokens) break;
    tokens -= fixed;
    ++kept;
    const size_t whole = count_tokens(hit.passage);
    if (whole > tokens) {
      cut_to(hit, tokens, words);
      break;
    }
    tokens -= whole;
  }
  hits.resize(kept);
  return hits;
}

}  // namespace skerry::notes
