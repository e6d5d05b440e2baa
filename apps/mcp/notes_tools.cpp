#include "mcp/notes_tools.h"

#include <algorithm>

#include "mcp/json_text.h"
#include "notes/budget.h"
#include "notes/proposals.h"
#include "notes/search.h"
#include "notes/text.h"
#include "shell/quoting.h"
#include "shell/unicode.h"

namespace skerry::mcp {
namespace {

constexpr size_t kMostTitleBytes = 200;
constexpr size_t kMostNoticeBytes = 300;

/// The greatest number up to `most` that fits, or 0 if none does. What fits must also fit when smaller.
template <typename Fits>
size_t greatest_fitting(size_t most, Fits fits) {
  if (fits(most)) return most;
  size_t fitting = 0;
  while (most - fitting > 1) {
    const size_t middle = fitting + (most - fitting) / 2;
    (fits(middle) ? fitting : most) = middle;
  }
  return fitting;
}

std::string version_of(std::string_view bytes) { return 'v' + std::to_string(notes::hash_of(bytes) >> 16); }

std::string hit_json(const notes::Hit& hit) {
  JsonObject json;
  json.add("path", hit.path).add("title", shortened(hit.title, kMostTitleBytes)).add_if_any("date", hit.date);
  json.add_if_any("type", shortened(hit.type, kMostTitleBytes))
      .add_if_any("superseded_by", hit.superseded_by);
  if (hit.is_generated) json.add_flag("generated", true);
  return json.add("line", hit.line).add("passage", hit.passage).text();
}

std::string answer_json(const notes::Answer& answer, std::string_view words, size_t passage_tokens) {
  const std::vector<notes::Hit> kept = notes::within_budget(answer.hits, passage_tokens, words);
  std::vector<std::string> hits;
  for (const notes::Hit& hit : kept) hits.push_back(hit_json(hit));
  const bool is_cut = kept.size() < answer.hits.size() ||
                      (!kept.empty() && kept.back().passage != answer.hits.back().passage);
  std::vector<std::string> notices;
  if (answer.hits.empty()) notices.emplace_back("No note is relevant to this.");
  if (is_cut) notices.push_back("Cut to the budget, from " + std::to_string(answer.hits.size()) + " hits.");
  for (const std::string& notice : answer.notices) notices.push_back(shortened(notice, kMostNoticeBytes));
  JsonObject json;
  json.add_json("hits", json_array(hits)).add_flag("truncated", is_cut);
  if (!notices.empty()) json.add_texts("notices", notices);
  return json.text();
}

/// Takes up to `count` lines off the text.
std::string_view take_lines(std::string_view& text, size_t count) {
  size_t size = 0;
  for (; count > 0 && size < text.size(); --count)
    size = std::min(text.find('\n', size), text.size() - 1) + 1;
  const std::string_view lines = text.substr(0, size);
  text.remove_prefix(size);
  return lines;
}

size_t line_count(std::string_view text) {
  return std::ranges::count(text, '\n') + (text.empty() || text.ends_with('\n') ? 0 : 1);
}

/// As much as fits the room as JSON: whole lines, unless the first is too long.
std::string_view fitting_page(std::string_view lines, size_t room) {
  const size_t size = greatest_fitting(std::min(lines.size(), room), [&](size_t bytes) {
    return shell::json_value(first_bytes(lines, bytes)).size() <= room;
  });
  const std::string_view page = first_bytes(lines, size);
  const size_t last_end = page.rfind('\n');
  return size == lines.size() || last_end == std::string_view::npos ? page : page.substr(0, last_end + 1);
}

std::string links_json(std::span<const notes::Link> links, size_t offset, size_t count) {
  std::vector<std::string> elements;
  for (size_t i = offset; i < std::min(offset + count, links.size()); ++i) {
    JsonObject json;
    json.add_if_any("path", links[i].path).add("title", shortened(links[i].title, kMostTitleBytes));
    if (links[i].is_broken) json.add_flag("broken", true);
    if (links[i].supersedes) json.add_flag("supersedes", true);
    elements.push_back(json.text());
  }
  return json_array(elements);
}

}  // namespace

void NotesTools::follow_path() {
  if (folder_.is_at(path_)) return;
  collection_.reset();
  folder_ = notes::Folder(path_);
}

notes::Collection& NotesTools::collection() {
  if (!collection_)
    collection_.emplace(folder_.path(),
                        notes::CollectionOptions{.watches = true, .memory_limit = settings_.memory_limit});
  return *collection_;
}

std::string NotesTools::search(const Arguments& arguments) {
  follow_path();
  notes::Collection* const collections[] = {&collection()};
  const notes::Answer answer = notes::search(collections, {.words = arguments.text("query"),
                                                           .limit = arguments.count("limit"),
                                                           .as_of = arguments.text("as_of"),
                                                           .tags = arguments.texts("tags")});
  // The budget is for all that the agent reads, and so the passages get what the paths and titles leave.
  const size_t budget = arguments.count("max_tokens");
  const std::string& words = arguments.text("query");
  return answer_json(answer, words, greatest_fitting(budget, [&](size_t passage_tokens) {
                       const std::string json = answer_json(answer, words, passage_tokens);
                       return json.size() <= settings_.most_bytes && notes::count_tokens(json) <= budget;
                     }));
}

std::string NotesTools::read(const Arguments& arguments) {
  follow_path();
  std::string path(folder_.relative(arguments.text("note")));
  std::optional<notes::FileContents> file;
  if (notes::is_note_name(path)) {
    notes::check_note_path(path);
    file = folder_.read(path);
  }
  if (!file) {
    path = collection().find(path);
    file = folder_.read(path);
  }
  if (!file) throw ToolError(path + " has just been removed");

  const size_t first_line = arguments.count("line");
  const size_t total_lines = line_count(file->bytes);
  if (first_line > std::max<size_t>(total_lines, 1))
    throw ToolError("line is past the end of " + path + ", which has " + std::to_string(total_lines) +
                    " lines");
  std::string_view rest = file->bytes;
  take_lines(rest, first_line - 1);
  const size_t skipped = arguments.count("skip_bytes");
  if (skipped > std::min(rest.find('\n'), rest.size()))
    throw ToolError("skip_bytes is past the end of the line");
  rest.remove_prefix(skipped);

  JsonObject json;
  json.add("path", path)
      .add("version", version_of(file->bytes))
      .add("line", first_line)
      .add("total_lines", total_lines);
  const size_t used = json.text().size() + kReservedBytes;
  if (used + kReservedBytes > settings_.most_bytes)
    throw ToolError("the note's path leaves no room in a result");
  const size_t rest_size = rest.size();
  const std::string_view page =
      fitting_page(take_lines(rest, arguments.count("max_lines")), settings_.most_bytes - used);
  json.add("text", page).add_flag("truncated", page.size() < rest_size);
  if (page.size() < rest_size) {
    JsonObject next;
    next.add("line", first_line + std::ranges::count(page, '\n'));
    if (!page.ends_with('\n')) next.add("skip_bytes", skipped + page.size());
    json.add_json("next", next.text());
  }
  if (!shell::is_utf8(page)) json.add_texts("notices", {"Bytes that are not UTF-8 are shown as Latin-1."});
  return json.text();
}

std::string NotesTools::links(const Arguments& arguments) {
  follow_path();
  const notes::NoteLinks found = collection().links(arguments.text("note"));
  const size_t offset = arguments.count("offset");
  const auto page = [&](size_t count) {
    const bool has_more = offset + count < std::max(found.links.size(), found.backlinks.size());
    JsonObject json;
    json.add("path", found.path).add("title", shortened(found.title, kMostTitleBytes));
    json.add_json("links", links_json(found.links, offset, count));
    json.add_json("backlinks", links_json(found.backlinks, offset, count)).add_flag("truncated", has_more);
    if (has_more) json.add_json("next", JsonObject().add("offset", offset + count).text());
    return json.text();
  };
  return page(greatest_fitting(arguments.count("limit"),
                               [&](size_t count) { return page(count).size() <= settings_.most_bytes; }));
}

std::string NotesTools::propose(const Arguments& arguments) {
  follow_path();
  const std::string& path = arguments.text("path");
  if (const std::string& version = arguments.text("version"); !version.empty()) {
    notes::check_note_path(path);
    const std::optional<notes::FileContents> file = folder_.read(path);
    if (!file || version_of(file->bytes) != version)
      throw ToolError(path + " is no longer at that version; read it again");
  }
  const notes::Proposal proposal =
      notes::propose(folder_, path, arguments.text("content"), arguments.text("reason"));
  return JsonObject()
      .add("id", proposal.id)
      .add("path", path)
      .add("action", proposal.previous ? "replace" : "create")
      .add("status", "pending")
      .add_texts("notices",
                 {"No file has changed. The user reviews this with: skerry notes pending FOLDER show " +
                  proposal.id})
      .text();
}

}  // namespace skerry::mcp
