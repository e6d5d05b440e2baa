// Runs .cases files through the built shell.

#include <algorithm>
#include <iostream>

#include "runner/case_file.h"
#include "runner/scratch_folder.h"
#include "runner/shell_process.h"

namespace skerry::runner {
namespace {

/// The expected text may run on with empty lines that only separate the cases.
bool output_matches(std::string_view actual, std::string_view expected) {
  return expected.starts_with(actual) && (actual.empty() || actual.ends_with('\n')) &&
         expected.find_first_not_of('\n', actual.size()) == std::string_view::npos;
}

std::string describe_difference(const std::string& actual, const std::string& expected) {
  const auto differs_at = std::ranges::mismatch(actual, expected).in1;
  const auto line = 1 + std::count(actual.begin(), differs_at, '\n');
  return "the output differs from its line " + std::to_string(line) + " on\n--- expected\n" + expected +
         "--- actual\n" + actual;
}

/// What went wrong, or nothing if the case passes.
std::string run_case(const Case& test) {
  const ScratchFolder folder;
  for (const auto& [name, content] : test.files) write_file(folder.path() / name, content);

  ShellResult total;
  for (const std::string& script : test.scripts) {
    const ShellResult result = run_shell(folder.path(), {"case.db"}, script);
    total.status = std::max(total.status, result.status);
    total.output += result.output;
    total.errors += result.errors;
  }

  std::string faults;
  if (total.status != (test.expected_errors.empty() ? 0 : 1)) {
    faults += "the exit status was " + std::to_string(total.status) + '\n';
  }
  // A sanitizer ends the process with the same status as a failed statement does.
  const bool sanitizer_spoke = total.errors.find("Sanitizer") != std::string::npos ||
                               total.errors.find(": runtime error: ") != std::string::npos;
  if (sanitizer_spoke || (test.expected_errors.empty() && !total.errors.empty())) {
    faults += "there were unexpected messages\n";
  }
  for (const std::string& error : test.expected_errors) {
    if (total.errors.find(error) == std::string::npos) faults += "no error said: " + error + '\n';
  }
  if (!output_matches(total.output, test.expected_output)) {
    faults += describe_difference(total.output, test.expected_output);
  }
  if (!faults.empty() && !total.errors.empty()) faults += "--- standard error\n" + total.errors;
  return faults;
}

int run(const std::vector<std::string>& arguments) {
  std::string only;
  size_t passed = 0;
  size_t failed = 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i] == "--only" && i + 1 < arguments.size()) {
      only = arguments[++i];
      continue;
    }
    for (const Case& test : read_cases(arguments[i])) {
      if (test.name.find(only) == std::string::npos) continue;
      const std::string faults = run_case(test);
      ++(faults.empty() ? passed : failed);
      if (!faults.empty())
        std::cout << arguments[i] << ':' << test.line << ": FAILED: " << test.name << '\n' << faults << '\n';
    }
  }
  if (passed + failed == 0)
    throw std::runtime_error("no case ran. Usage: skerry-cases [--only NAME_PART] FILE...");
  std::cout << passed << " passed, " << failed << " failed\n";
  return failed == 0 ? 0 : 1;
}

}  // namespace
}  // namespace skerry::runner

int main(int argc, char** argv) {
  try {
    return skerry::runner::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
