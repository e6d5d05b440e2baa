#include "notes/proposals.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <ctime>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <random>

#include "notes/durable_files.h"
#include "notes/generated_mark.h"
#include "notes/note.h"
#include "notes/text.h"
#include "shell/unicode.h"

namespace skerry::notes {
namespace {

using Record = nlohmann::ordered_json;

constexpr size_t kIdDigits = 8;
constexpr size_t kMostProposedPathBytes = 1000;
constexpr std::string_view kProposalEnding = ".json";

std::string pending_folder() { return fmt::format("{}/pending", kStateFolder); }
std::string proposal_file(std::string_view id) {
  return fmt::format("{}/{}{}", pending_folder(), id, kProposalEnding);
}

bool is_proposal_id(std::string_view id) {
  return id.size() == kIdDigits && id.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

void check_is_pending(const Folder& folder, std::string_view id) {
  if (std::ranges::count(pending_ids(folder), id) == 0)
    throw NotesError(fmt::format("no proposal \"{}\" is pending", id));
}

/// Held until the descriptor closes.
Descriptor lock_proposals(const Folder& folder) {
  if (!folder.open_state_folder() || !folder.open_folder(pending_folder(), true))
    fail_with_errno("cannot open " + pending_folder());
  Descriptor lock = folder.open_file(pending_folder() + "/lock", O_RDWR | O_CREAT);
  if (!lock || flock(lock.number(), LOCK_EX) != 0) fail_with_errno("cannot lock " + pending_folder());
  return lock;
}

std::string utc_time_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &parts))};
}

void check_proposed_path(const std::string& path) {
  const auto is_too_long = [](std::string_view name) { return name.size() > NAME_MAX; };
  if (path.size() > kMostProposedPathBytes || std::ranges::any_of(split(path, "/"), is_too_long))
    throw NotesError(
        fmt::format("a path has at most {} bytes, and a name {}", kMostProposedPathBytes, NAME_MAX));
  if (shell::make_harmless(path) != path || path.find_first_of("\t\n\\") != std::string::npos)
    throw NotesError("the path must hold no control character, and part its folders with /");
  check_note_path(path);
}

/// Links could not tell the two notes apart, and some file systems could not hold both.
void check_has_no_twin(const Folder& folder, const std::string& path) {
  namespace fs = std::filesystem;
  const std::vector<std::string_view> parts = split(path, "/");
  std::vector<fs::path> alike{folder.path()};
  for (size_t depth = 0; depth < parts.size(); ++depth) {
    const bool is_last = depth + 1 == parts.size();
    const auto key = [&](std::string_view name) { return folded(is_last ? name_of(name) : name); };
    const std::string wanted = key(parts[depth]);
    std::error_code ignored;
    for (const fs::path& parent : std::exchange(alike, {})) {
      for (const fs::directory_entry& entry : fs::directory_iterator(parent, ignored)) {
        const std::string name = entry.path().filename();
        if (key(name) != wanted) continue;
        const fs::file_status status = entry.symlink_status(ignored);
        if (is_last ? is_note_name(name) && fs::is_regular_file(status) : fs::is_directory(status))
          alike.push_back(entry.path());
      }
    }
  }
  if (alike.empty()) return;
  throw NotesError(
      fmt::format("links could not tell {} from {}, which exists; replace that note, or choose another name",
                  path, folder.relative(alike[0].native())));
}

void check_proposed_text(std::string_view text, std::string_view what, size_t most_bytes) {
  if (text.size() > most_bytes)
    throw NotesError(fmt::format("{} has {} bytes, and the limit is {}", what, text.size(), most_bytes));
  if (!shell::is_utf8(text) || text.find('\0') != std::string_view::npos)
    throw NotesError(fmt::format("{} must be UTF-8 text with no zero byte", what));
}

void describe_proposal(const Proposal& proposal, Record& record) {
  record["path"] = proposal.path;
  record["proposed"] = proposal.time;
  record["reason"] = proposal.reason;
  record["content"] = proposal.content;
  record["previous"] = proposal.previous ? Record(*proposal.previous) : Record();
}

Record decision_record(std::string_view decision, std::string_view id) {
  return {{"time", utc_time_now()}, {"decision", decision}, {"id", id}};
}

void log_decision(const Folder& folder, const Record& record) {
  if (!folder.open_private_folder(kAuditFolder)) fail_with_errno(fmt::format("cannot open {}", kAuditFolder));
  append_line(folder, fmt::format("{}/log.jsonl", kAuditFolder),
              record.dump(-1, ' ', false, Record::error_handler_t::replace));
}

}  // namespace

Proposal propose(const Folder& folder, const std::string& path, const std::string& content,
                 const std::string& reason) {
  check_proposed_path(path);
  check_proposed_text(content, "the content", kMostProposalBytes);
  check_proposed_text(reason, "the reason", kMostReasonBytes);
  if (trim(content).empty()) throw NotesError("the content is empty, and a note cannot be deleted this way");
  if (trim(reason).empty()) throw NotesError("the reason is empty; say why the change should be made");

  // Chance picks the id, so that one that was reviewed and rejected never comes to mean another proposal.
  Proposal proposal{fmt::format("{:0{}x}", std::random_device()(), kIdDigits),
                    utc_time_now(),
                    path,
                    reason,
                    content,
                    read_target(folder, path)};
  if (proposal.previous) check_proposed_text(*proposal.previous, "a note to be replaced", kMostProposalBytes);
  if (!proposal.previous) check_has_no_twin(folder, path);
  if (!proposal.previous || has_generated_mark(*proposal.previous))
    proposal.content = with_generated_mark(content);
  if (proposal.content == proposal.previous) throw NotesError(path + " already has this content");

  const Descriptor lock = lock_proposals(folder);
  if (pending_ids(folder).size() >= kMostPendingProposals) {
    throw NotesError(
        fmt::format("{} proposals are pending, which is the limit; the user must first decide some",
                    kMostPendingProposals));
  }
  Record record;
  describe_proposal(proposal, record);
  Draft(folder, proposal_file(proposal.id), record.dump(2) + '\n').put_in_place(std::nullopt);
  return proposal;
}

std::vector<std::string> pending_ids(const Folder& folder) {
  std::vector<std::string> ids;
  if (!folder.open_folder(pending_folder())) {
    if (errno == ENOENT) return ids;
    fail_with_errno("cannot open " + pending_folder());
  }
  for (const auto& entry : std::filesystem::directory_iterator(folder.path() + '/' + pending_folder())) {
    std::string id = entry.path().stem();
    if (entry.path().extension() == kProposalEnding && is_proposal_id(id)) ids.push_back(std::move(id));
  }
  return ids;
}

Proposal load_proposal(const Folder& folder, std::string_view id) {
  check_is_pending(folder, id);
  const std::optional<FileContents> file = folder.read(proposal_file(id));
  try {
    const Record record = Record::parse(file ? file->bytes : "");
    const auto text = [&](const char* key) { return record.at(key).get<std::string>(); };
    Proposal proposal{std::string(id), text("proposed"), text("path"), text("reason"), text("content"), {}};
    if (!record.at("previous").is_null()) proposal.previous = text("previous");
    // The file may have come with the folder, from anyone.
    check_proposed_path(proposal.path);
    return proposal;
  } catch (const Record::exception&) {
    throw NotesError(proposal_file(id) + " is damaged, and can only be rejected");
  }
}

std::string conflict_of(const Folder& folder, const Proposal& proposal) {
  try {
    const std::optional<std::string> present = read_target(folder, proposal.path);
    if (!present && !proposal.previous) check_has_no_twin(folder, proposal.path);
    if (present == proposal.previous) return "";
    const char* event = !present ? "been removed" : proposal.previous ? "changed" : "appeared";
    return fmt::format("{} has {} since the proposal", proposal.path, event);
  } catch (const NotesError& error) {
    return error.what();
  }
}

Proposal accept_proposal(const Folder& folder, std::string_view id) {
  check_is_pending(folder, id);  // Before the lock, which makes folders.
  const Descriptor lock = lock_proposals(folder);
  Proposal proposal = load_proposal(folder, id);
  if (const std::string conflict = conflict_of(folder, proposal); !conflict.empty())
    throw NotesError(conflict + "; nothing was written, and the proposal is still pending");

  Draft draft(folder, proposal.path, proposal.content);
  Record record = decision_record("accepted", id);
  describe_proposal(proposal, record);
  log_decision(folder, record);
  try {
    draft.put_in_place(proposal.previous);
  } catch (const NotesError& error) {
    record = decision_record("failed", id);
    record["error"] = error.what();
    log_decision(folder, record);
    throw;
  }
  remove_file(folder, proposal_file(id));
  return proposal;
}

void reject_proposal(const Folder& folder, std::string_view id) {
  check_is_pending(folder, id);
  const Descriptor lock = lock_proposals(folder);
  check_is_pending(folder, id);  // Another process may have decided meanwhile.
  Record record = decision_record("rejected", id);
  try {
    describe_proposal(load_proposal(folder, id), record);
    record.erase("previous");
  } catch (const NotesError& error) {
    record["error"] = error.what();
  }
  log_decision(folder, record);
  remove_file(folder, proposal_file(id));
}

}  // namespace skerry::notes
