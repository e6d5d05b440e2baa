#include "notes/snippets.h"

#include <algorithm>

namespace skerry::notes {

std::string Snippets::of(const std::string& text, const std::string& words, const std::string& language) {
  auto known = scratch_.find(language);
  if (known == scratch_.end()) known = scratch_.emplace(language, scratch_texts(language)).first;
  Queries& scratch = known->second;
  const Transaction undone(scratch.connection());
  scratch.run("INSERT INTO texts(body) VALUES (?)", text);
  std::string snippet =
      scratch.value("SELECT snippet(body, ?, '', '', '…', 24) FROM texts", words).view().to_string();
  std::ranges::replace(snippet, '\n', ' ');
  return snippet;
}

}  // namespace skerry::notes
