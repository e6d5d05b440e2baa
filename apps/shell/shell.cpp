#include "shell.h"

#include <sys/stat.h>

#include <algorithm>
#include <new>
#include <utility>

#include "dot_commands.h"
#include "interrupt.h"
#include "printer.h"
#include "sql_buffer.h"
#include "stopwatch.h"
#include "unicode.h"

namespace skerry::shell {
namespace {

constexpr int kMaxScriptDepth = 25;

Connection connect(const std::string& path, bool read_only) {
  Connection connection = Database(path, {.read_only = read_only, .create = !read_only}).connect();
  connection.set(Switch::Files, true);
  connection.set_hooks({.may_download = [](const std::string& model) {
    print_diagnostic("Downloading the model " + model);
    return true;
  }});
  return connection;
}

bool is_same_file(const std::string& left_path, const std::string& right_path) {
  struct stat left{};
  struct stat right{};
  return stat(left_path.c_str(), &left) == 0 && stat(right_path.c_str(), &right) == 0 &&
         left.st_dev == right.st_dev && left.st_ino == right.st_ino;
}

std::string_view without_line_end(std::string_view line) {
  if (line.ends_with('\n')) line.remove_suffix(1);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

/// Words the failure of `statement`, which lies within `script` and starts at `place`.
std::string describe_failure(const Error& error, std::string_view kind, std::string_view script,
                             std::string_view statement, Place place) {
  const std::optional<size_t> offset = error.offset();
  if (!offset) return place.describe(kind, error.what());
  // An error at the end of the input points just past its last word.
  const size_t end = statement.find_last_not_of(" \t\r\n") + 1;
  const std::string_view before = statement.substr(0, std::min(*offset, end));
  const auto start = static_cast<size_t>(statement.data() - script.data());
  return place.after(before).describe(kind, error.what()) + '\n' + point_at(script, start + before.size());
}

}  // namespace

Shell::Shell(Settings settings, const std::string& path)
    : settings_(std::move(settings)), connection_(connect(path, settings_.read_only)) {}

void Shell::open(const std::string& path, bool read_only) {
  // If the open fails, later statements must not land in the old file.
  connection_ = connect(":memory:", false);
  connection_ = connect(path, read_only || settings_.read_only);
}

void Shell::redirect_output(const std::string& path, bool once) {
  restore_output();
  for (const Connection::DatabaseInfo& database : connection().databases()) {
    if (is_same_file(path, database.path))
      throw ShellError("will not write results over the open database " + path);
  }
  redirected_.emplace(path);
  redirected_once_ = once;
  ++redirection_count_;
}

void Shell::restore_output() {
  redirected_.reset();
  redirected_once_ = false;
}

void Shell::report(const std::string& message) {
  print_diagnostic(message);
  failed_ = true;
  if (settings_.bail && (!interactive_ || script_depth_ > 0)) bailed_ = true;
}

template <typename Action>
bool Shell::attempt(Place place, Action action) {
  const int redirection = redirection_count_;
  std::optional<std::string> failure;
  try {
    try {
      action();
    } catch (const OutputError&) {
      throw;
    } catch (const std::bad_alloc&) {
      failure = "out of memory";
    } catch (const std::runtime_error& error) {
      failure = error.what();
    }
    output().flush();
  } catch (const OutputError& error) {
    // Without standard output, the rest of the script would run unseen.
    if (!redirected_) done_ = true;
    if (error.is_closed_pipe()) {
      failed_ = true;
      return false;
    }
    failure = error.what();
  }
  if (redirected_once_ && redirection == redirection_count_) restore_output();
  if (failure) report(place.describe("Error", *failure));
  return !failure;
}

void Shell::run_command(std::string_view line, Place place) {
  attempt(place, [&] { run_dot_command(*this, line); });
}

bool Shell::run_statement(std::string_view script, std::string_view& rest, Place place) {
  const std::string_view start = rest;
  const auto stopwatch = settings_.timer ? std::make_unique<Stopwatch>() : nullptr;
  std::optional<std::string> failure;
  const bool written = attempt(place, [&] {
    std::optional<Statement> statement;
    try {
      statement = connection().prepare_next(rest);
      if (statement) print_result(*statement, settings_.format, output());
    } catch (const Error& error) {
      failure = describe_failure(error, statement ? "Runtime error" : "Parse error", script, start, place);
    }
  });
  if (failure) report(*failure);
  if (stopwatch && !is_done()) {
    attempt(place, [&] {
      standard_output_.write(stopwatch->report());
      standard_output_.flush();
    });
  }
  // Only running out of memory can leave the statement in place, and trying it again would never end.
  if (rest.size() == start.size()) rest = {};
  return written && !failure;
}

void Shell::run_sql(std::string_view script, Place place, bool stop_at_failure) {
  std::string_view counted_to = script;
  for (std::string_view rest = skip_to_statement(script); !rest.empty(); rest = skip_to_statement(rest)) {
    if (is_done() || was_interrupted()) return;
    place = place.after(counted_to.substr(0, counted_to.size() - rest.size()));
    counted_to = rest;
    if (!run_statement(script, rest, place) && stop_at_failure) return;
  }
}

bool Shell::run_argument(std::string_view argument) {
  const bool failed_before = std::exchange(failed_, false);
  if (argument.starts_with('.')) {
    run_command(argument, {});
  } else {
    run_sql(argument, {{}, argument.find('\n') == std::string_view::npos ? 0U : 1U}, true);
  }
  return !std::exchange(failed_, failed_ || failed_before);
}

void Shell::run_lines(LineSource& source, Place place) {
  SqlBuffer buffer;
  Place buffer_start;
  bool warned_of_encoding = false;
  for (; !is_done(); place = place.after("\n")) {
    const std::optional<std::string_view> next = source.read_line(!buffer.is_blank());
    if (!next) break;
    throw_if_interrupted();
    const std::string_view line = without_line_end(*next);
    // Such a script is all one line, which its first comment would swallow.
    if (place.line == 1 && !next->ends_with('\n') && line.find('\r') != std::string_view::npos) {
      throw ShellError("the script's lines end in CR alone; save it with LF or CRLF line ends");
    }
    if (!warned_of_encoding && !is_utf8(line)) {
      print_diagnostic(
          place.describe("Warning", "the text is not UTF-8, and its bytes are taken as they are"));
      warned_of_encoding = true;
    }
    if (buffer.is_blank()) {
      buffer.take();
      buffer_start = place;
      if (line.starts_with('#')) continue;
      if (const size_t first = line.find_first_not_of(" \t"); first < line.size() && line[first] == '.') {
        run_command(line.substr(first), place);
        continue;
      }
    }
    buffer.add_line(line);
    if (buffer.is_complete()) run_sql(buffer.take(), buffer_start, false);
  }
  run_sql(buffer.take(), buffer_start, false);
}

void Shell::run_script(LineSource& source, std::string_view file) {
  if (script_depth_ == kMaxScriptDepth) {
    throw ShellError("scripts are nested more than " + std::to_string(kMaxScriptDepth) + " deep");
  }
  // A pending .once covers the whole script.
  const bool ends_redirection = std::exchange(redirected_once_, false);
  ++script_depth_;
  try {
    run_lines(source, {file, 1});
  } catch (const ShellError& error) {
    report(Place().describe("Error", error.what()));
  }
  --script_depth_;
  if (script_depth_ == 0 && interactive_) bailed_ = false;  // Back at the prompt.
  if (ends_redirection) restore_output();
}

void Shell::run_interactive(LineSource& editor) {
  interactive_ = true;
  direct_interrupts_to(&connection());
  const std::unique_ptr<Shell, void (*)(Shell*)> undirect(
      this, [](Shell* /*shell*/) { direct_interrupts_to(nullptr); });
  while (!done_) {
    try {
      run_lines(editor, {});
      return;
    } catch (const Interrupted&) {
      continue;  // Ctrl-C drops the unfinished statement.
    }
  }
}

}  // namespace skerry::shell
