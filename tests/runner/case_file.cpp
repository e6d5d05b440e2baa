#include "runner/case_file.h"

#include <nlohmann/json.hpp>

#include "runner/scratch_folder.h"

namespace skerry::runner {
namespace {

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

void add_line(Case& current, std::string_view line) {
  if (line == "-- expect") {
    current.has_expectation = true;
  } else if (remove_prefix(line, "-- expect error: ")) {
    current.has_expectation = true;
    current.expected_errors.emplace_back(line);
  } else if (line.starts_with("-- expect")) {
    throw std::runtime_error("write '-- expect' or '-- expect error: TEXT'");
  } else if (current.has_expectation) {
    current.expected_output.append(line) += '\n';
  } else if (line == "-- reopen") {
    current.scripts.emplace_back();
  } else if (remove_prefix(line, "-- file ")) {
    const size_t colon = line.find(": ");
    if (colon == std::string_view::npos) throw std::runtime_error("write '-- file NAME: \"JSON string\"'");
    current.files.emplace_back(line.substr(0, colon),
                               nlohmann::json::parse(line.substr(colon + 2)).get<std::string>());
  } else {
    current.scripts.back().append(line) += '\n';
  }
}

}  // namespace

std::vector<Case> read_cases(const std::string& path) {
  const auto fail = [&](size_t line, const std::string& message) {
    throw std::runtime_error(path + ':' + std::to_string(line) + ": " + message);
  };
  std::vector<Case> cases;
  std::istringstream lines(read_file(path));
  size_t number = 0;
  for (std::string text; std::getline(lines, text);) {
    ++number;
    std::string_view line = text;
    if (remove_prefix(line, "-- case: ")) {
      cases.emplace_back().name = line;
      cases.back().line = number;
    } else if (!cases.empty()) {
      try {
        add_line(cases.back(), line);
      } catch (const std::exception& error) {
        fail(number, error.what());
      }
    } else if (!line.empty() && !line.starts_with("--")) {
      fail(number, "only comments may come before the first case");
    }
  }
  if (cases.empty()) fail(number, "there are no cases");
  for (const Case& each : cases) {
    if (!each.has_expectation) fail(each.line, "the case has no '-- expect'");
  }
  return cases;
}

}  // namespace skerry::runner
