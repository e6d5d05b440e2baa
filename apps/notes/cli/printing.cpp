#include "notes/cli/printing.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace skerry::notes {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'; }

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// A name must not pass for further lines of the output.
std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](char byte) { return byte == '\n' || byte == '\r'; }, ' ');
  return text;
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

std::string list_links(std::string_view heading, std::span<const Link> links, std::string_view supersession) {
  std::string text = fmt::format("\n{} ({})\n", heading, links.size());
  for (const Link& link : links) {
    const std::string_view remark = link.is_broken ? "  (broken)" : link.path.empty() ? "  (no note)" : "";
    text += on_one_line(fmt::format("  {}{}{}{}{}", link.path, link.path.empty() ? "" : "  ", link.title,
                                    remark, link.supersedes ? supersession : "")) +
            '\n';
  }
  return text;
}

Json json_list(std::span<const Link> links) {
  Json list = Json::array();
  for (const Link& link : links)
    list.push_back({{"path", or_null(link.path)},
                    {"title", link.title},
                    {"broken", link.is_broken},
                    {"supersedes", link.supersedes}});
  return list;
}

Json json_list(std::span<const Problem> problems, const char* message_key) {
  Json list = Json::array();
  for (const Problem& problem : problems)
    list.push_back({{"path", problem.path}, {"line", problem.line}, {message_key, problem.message}});
  return list;
}

}  // namespace

std::string text_of(const IndexReport& report) {
  std::string text =
      fmt::format("{} in {}: {} added, {} changed, {} removed.\n", counted(report.notes, "note"),
                  counted(report.passages, "passage"), report.added, report.changed, report.removed);
  if (report.model.empty()) {
    return text +
           "There is no model, so search uses words and links only. To search by meaning too, add\n"
           "--model Xenova/all-MiniLM-L6-v2:int8, which downloads 23 MB once.\n";
  }
  return text + fmt::format("Model {}: {} embedded, {} reused.\n", report.model,
                            counted(report.embedded, "passage"), report.reused);
}

std::string text_of(std::span<const Hit> hits, std::span<const std::string> folders) {
  if (hits.empty()) return "No relevant notes found.\n";
  std::string text;
  for (size_t place = 0; place < hits.size(); ++place) {
    const Hit& hit = hits[place];
    const std::string& folder = folders[hit.collection];
    const std::string prefix = folders.size() == 1 ? "" : folder.ends_with('/') ? folder : folder + '/';
    std::vector<std::string> remarks;
    if (hit.rankers.links && !hit.rankers.text && !hit.rankers.vector) remarks.emplace_back("linked");
    if (hit.is_generated) remarks.emplace_back("generated");
    if (!hit.superseded_by.empty()) remarks.push_back("superseded by " + hit.superseded_by);
    text += on_one_line(fmt::format("{:2}. {}  {}{}:{}{}", place + 1, hit.title, prefix, hit.path, hit.line,
                                    remarks.empty() ? "" : fmt::format("  ({})", fmt::join(remarks, ", "))));
    text += "\n    " + on_one_line(hit.snippet) + '\n';
  }
  return text;
}

std::string json_of(std::span<const Hit> hits, std::span<const std::string> folders) {
  Json list = Json::array();
  for (const Hit& hit : hits) {
    list.push_back({{"path", hit.path},
                    {"title", hit.title},
                    {"score", hit.score},
                    {"snippet", hit.snippet},
                    {"rankers", hit.rankers.names()},
                    {"folder", folders[hit.collection]},
                    {"line", hit.line},
                    {"type", or_null(hit.type)},
                    {"date", or_null(hit.date)},
                    {"generated", hit.is_generated},
                    {"superseded_by", or_null(hit.superseded_by)}});
  }
  return dump(list);
}

std::string text_of(const NoteLinks& links) {
  return on_one_line(links.path + "  " + links.title) + '\n' +
         list_links("Links", links.links, "  (superseded by this note)") +
         list_links("Backlinks", links.backlinks, "  (supersedes this note)");
}

std::string json_of(const NoteLinks& links) {
  return dump({{"path", links.path},
               {"title", links.title},
               {"links", json_list(links.links)},
               {"backlinks", json_list(links.backlinks)}});
}

std::string text_of(const Problem& problem) {
  return on_one_line(fmt::format("{}{}: {}", problem.path,
                                 problem.line != 0 ? fmt::format(":{}", problem.line) : "", problem.message));
}

std::string text_of(const Diagnosis& diagnosis) {
  std::string text;
  for (const Problem& link : diagnosis.broken_links)
    text += text_of({link.path, link.line, "broken link to " + link.message}) + '\n';
  for (const Problem& problem : diagnosis.problems) text += text_of(problem) + '\n';
  return text + fmt::format("{} and {}.\n", counted(diagnosis.broken_links.size(), "broken link"),
                            counted(diagnosis.problems.size(), "other problem"));
}

std::string json_of(const Diagnosis& diagnosis) {
  return dump({{"broken_links", json_list(diagnosis.broken_links, "target")},
               {"problems", json_list(diagnosis.problems, "message")}});
}

}  // namespace skerry::notes
