#include "notes/cli/pending.h"

#include <fmt/format.h>

#include <algorithm>

#include "notes/cli/line_diff.h"
#include "notes/proposals.h"
#include "shell/output.h"
#include "shell/unicode.h"

namespace skerry::notes {
namespace {

/// These reorder the text around them, or show nothing while a language model still reads them.
bool hides_text(char32_t code) {
  return code == 0x200B || (code >= 0x202A && code <= 0x202E) || (code >= 0x2060 && code <= 0x2069) ||
         code == 0xFEFF || (code >= 0xE0000 && code <= 0xE01EF);
}

/// What is accepted must be what was seen, through a pager too, so this holds for any output.
void print_for_review(std::string_view text) {
  const std::string harmless = shell::make_harmless(text);
  std::string shown;
  for (std::string_view rest = harmless; !rest.empty();) {
    const shell::Character character = shell::first_character(rest);
    shown += hides_text(character.code) ? fmt::format("<U+{:04X}>", static_cast<uint32_t>(character.code))
                                        : std::string(rest.substr(0, character.bytes));
    rest.remove_prefix(character.bytes);
  }
  shell::Output().write_now(shown);
}

/// So that an agent's words cannot pass for further lines of the listing or the diff.
std::string as_one_line(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text + '\n';
}

std::string summarize_proposal(const Folder& folder, const Proposal& proposal) {
  const std::string conflict = conflict_of(folder, proposal);
  return as_one_line(fmt::format("{}  {}  {} {}", proposal.id, proposal.time,
                                 proposal.previous ? "replace" : "create", proposal.path)) +
         as_one_line("  Reason: " + proposal.reason) +
         (conflict.empty() ? "" : as_one_line("  Cannot be accepted: " + conflict));
}

std::string list_proposals(const Folder& folder) {
  std::vector<std::pair<std::string, std::string>> times_and_summaries;
  for (const std::string& id : pending_ids(folder)) {
    try {
      const Proposal proposal = load_proposal(folder, id);
      times_and_summaries.emplace_back(proposal.time, summarize_proposal(folder, proposal));
    } catch (const NotesError& error) {
      times_and_summaries.emplace_back("", as_one_line(id + "  " + error.what()));
    }
  }
  std::ranges::sort(times_and_summaries);
  std::string listing;
  for (const auto& [time, summary] : times_and_summaries) listing += summary;
  return listing.empty() ? "No proposals are pending.\n" : listing;
}

std::string show_proposal(const Folder& folder, const Proposal& proposal) {
  return fmt::format("{}\n--- {}\n+++ {}\n{}", summarize_proposal(folder, proposal),
                     proposal.previous ? proposal.path : "/dev/null", proposal.path,
                     line_diff(proposal.previous.value_or(""), proposal.content));
}

}  // namespace

int run_pending(const Folder& folder, std::string_view action, std::string_view id) {
  if ((action.empty() || action == "list") && id.empty()) {
    print_for_review(list_proposals(folder));
  } else if (action == "show" && !id.empty()) {
    print_for_review(show_proposal(folder, load_proposal(folder, id)));
  } else if (action == "accept" && !id.empty()) {
    const Proposal accepted = accept_proposal(folder, id);
    print_for_review(fmt::format("{} {}\n", accepted.previous ? "Replaced" : "Created", accepted.path));
  } else if (action == "reject" && !id.empty()) {
    reject_proposal(folder, id);
    print_for_review(fmt::format("Rejected {}\n", id));
  } else {
    throw NotesError("after the folder, pending takes list, show ID, accept ID or reject ID");
  }
  return 0;
}

}  // namespace skerry::notes
