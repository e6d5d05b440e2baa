#include "notes/search.h"
#include "notes/text.h"

namespace skerry::notes {
namespace {

/// Less of a passage than this is not worth showing.
constexpr size_t kFewestTokens = 20;
/// For the names of a hit's fields, and its short values.
constexpr size_t kTokensPerHit = 30;

}  // namespace

// English has about four bytes to a token. Numbers and signs have fewer, and so have other scripts.
size_t count_tokens(std::string_view text) {
  size_t quarters = 0;
  for (const char byte : text) quarters += is_ascii_letter(byte) || byte == ' ' ? 1 : 2;
  return (quarters + 3) / 4;
}

std::vector<Hit> within_budget(std::vector<Hit> hits, size_t tokens) {
  size_t kept = 0;
  for (Hit& hit : hits) {
    const size_t fixed = kTokensPerHit + count_tokens(hit.path) + count_tokens(hit.title);
    if (fixed + std::min(kFewestTokens, count_tokens(hit.passage)) > tokens) break;
    tokens -= fixed;
    ++kept;
    const size_t whole = count_tokens(hit.passage);
    for (size_t cost = whole; cost > tokens; cost = count_tokens(hit.passage))
      hit.passage.resize(beginning_of(hit.passage, hit.passage.size() * tokens / cost).size());
    if (whole > tokens) break;
    tokens -= whole;
  }
  hits.resize(kept);
  return hits;
}

}  // namespace skerry::notes
