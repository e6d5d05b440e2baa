// libedit is loaded on first use: with its terminal libraries it would slow the start of every script.

#include <dlfcn.h>
#include <fcntl.h>
#include <histedit.h>
#include <langinfo.h>
#include <sys/stat.h>
#include <unistd.h>

#include <clocale>
#include <cstdlib>

#include "interrupt.h"
#include "line_source.h"

namespace skerry::shell {
namespace {

constexpr int kHistoryLines = 2000;

template <typename Function>
Function* find_function(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

struct Libedit {
  void* library;
  decltype(::el_init)* init = find_function<decltype(::el_init)>(library, "el_init");
  decltype(::el_end)* end = find_function<decltype(::el_end)>(library, "el_end");
  decltype(::el_set)* set = find_function<decltype(::el_set)>(library, "el_set");
  decltype(::el_source)* source = find_function<decltype(::el_source)>(library, "el_source");
  decltype(::el_gets)* gets = find_function<decltype(::el_gets)>(library, "el_gets");
  decltype(::history)* history = find_function<decltype(::history)>(library, "history");
  decltype(::history_init)* history_init = find_function<decltype(::history_init)>(library, "history_init");
  decltype(::history_end)* history_end = find_function<decltype(::history_end)>(library, "history_end");
};

const char* current_prompt = "";
const char* get_prompt(EditLine* /*editor*/) { return current_prompt; }

/// Empty when no history is to be kept.
std::string history_path() {
  if (const char* path = std::getenv("SKERRY_HISTORY")) return path;
  const char* home = std::getenv("HOME");
  return home == nullptr ? "" : std::string(home) + "/.skerry_history";
}

class LineEditor final : public LineSource {
 public:
  explicit LineEditor(void* library)
      : libedit_{library},
        editor_(libedit_.init("skerry", stdin, stdout, stderr)),
        history_(libedit_.history_init()) {
    libedit_.history(history_, &event_, H_SETSIZE, kHistoryLines);
    libedit_.history(history_, &event_, H_SETUNIQUE, 1);
    libedit_.history(history_, &event_, H_LOAD, path_.c_str());
    libedit_.set(editor_, EL_HIST, libedit_.history, history_);
    libedit_.set(editor_, EL_PROMPT, get_prompt);
    libedit_.set(editor_, EL_EDITOR, "emacs");
    libedit_.set(editor_, EL_SIGNAL, 1);
    bind("^R", "em-inc-search-prev");
    bind("^W", "ed-delete-prev-word");
    bind("\\e[3~", "ed-delete-next-char");
    bind("\\e[1;5C", "em-next-word");
    bind("\\e[1;5D", "ed-prev-word");
    bind("^I", "ed-insert");  // Pasted SQL is often indented with tabs.
    libedit_.source(editor_, nullptr);
  }

  ~LineEditor() override {
    libedit_.end(editor_);
    libedit_.history_end(history_);
  }

  std::optional<std::string_view> read_line(bool continues) override {
    current_prompt = continues ? "   ...> " : "skerry> ";
    catch_interrupts(Activity::Typing);
    int size = 0;
    const char* line = libedit_.gets(editor_, &size);
    const bool abandoned = was_interrupted();
    catch_interrupts(Activity::Working);
    if (line == nullptr || abandoned) {
      std::fputc('\n', stdout);
      std::fflush(stdout);
      if (abandoned) throw Interrupted();
      return std::nullopt;
    }
    remember(line);
    return line;
  }

 private:
  void bind(const char* keys, const char* action) const {
    libedit_.set(editor_, EL_BIND, keys, action, nullptr);
  }

  /// Saves after every line, so that a killed shell loses none. A failure to save does not stop the work.
  void remember(std::string line) {
    if (line.find_first_not_of(" \t\r\n") == std::string::npos) return;
    if (line.ends_with('\n')) line.pop_back();
    libedit_.history(history_, &event_, H_ENTER, line.c_str());
    // Statements may hold secrets, so the file is private from the start.
    const int descriptor = open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor < 0) return;
    struct stat status{};
    const bool is_file = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    close(descriptor);
    // libedit sets the mode of whatever it saves to, which must not happen to a device.
    if (is_file) libedit_.history(history_, &event_, H_SAVE, path_.c_str());
  }

  Libedit libedit_;
  EditLine* editor_;
  History* history_;
  HistEvent event_{};
  std::string path_ = history_path();
};

}  // namespace

std::unique_ptr<LineSource> make_line_editor() {
  constexpr std::string_view kPath = SKERRY_LIBEDIT;
  void* library = dlopen(kPath.data(), RTLD_LAZY);
  if (library == nullptr) library = dlopen(kPath.data() + kPath.rfind('/') + 1, RTLD_LAZY);
  if (library == nullptr) return nullptr;

  // Under any other encoding libedit drops the characters outside ASCII.
  std::setlocale(LC_CTYPE, "");
  if (std::string_view(nl_langinfo(CODESET)) != "UTF-8") std::setlocale(LC_CTYPE, "C.UTF-8");
  return std::make_unique<LineEditor>(library);
}

}  // namespace skerry::shell
