#include <fcntl.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <deque>
#include <filesystem>

#include "notes/cli/pending.h"
#include "notes/cli/printing.h"
#include "notes/cli/progress_line.h"
#include "shell/output.h"
#include "shell/process.h"

namespace skerry::notes {
namespace {

constexpr size_t kMostProblemsShown = 20;

struct Arguments {
  std::string folder;
  std::vector<std::string> other_folders;
  std::vector<std::string> words;
  std::string note;
  std::string action;
  std::string proposal;
  Question question;
  IndexOptions indexing;
  bool drops_model = false;
  bool shows_weak_hits = false;
  bool prints_json = false;
  bool is_strict = false;
};

/// A shell completes a path from the working folder, and not from that of the notes.
std::string as_path_inside(const Folder& folder, const std::string& note) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (!is_note_name(note) || folder.open_file(note, O_RDONLY) || !fs::is_regular_file(note, ignored))
    return note;
  const fs::path given = fs::absolute(note);
  const std::string whole = fs::canonical(given.parent_path(), ignored) / given.filename();
  return whole.starts_with(folder.path() + '/') ? std::string(folder.relative(whole)) : note;
}

class Commands {
 public:
  explicit Commands(Arguments& arguments) : arguments_(arguments) {}

  int index() {
    IndexOptions& options = arguments_.indexing;
    if (options.model && options.model->empty()) throw NotesError("--model needs a name or a folder");
    if (arguments_.drops_model) options.model = "";
    options.on_download = [](const std::string& model) {
      shell::print_diagnostic("Downloading the model " + model);
    };
    options.on_progress = [&](const Progress& progress) { progress_.show(progress); };
    const IndexReport report = open(arguments_.folder).index(options);
    print_notices(report.notices);
    for (size_t shown = 0; shown < std::min(report.problems.size(), kMostProblemsShown); ++shown)
      shell::print_diagnostic("Warning: " + text_of(report.problems[shown]));
    if (report.problems.size() > kMostProblemsShown) {
      shell::print_diagnostic(fmt::format("Warning: skerry notes doctor lists {} more",
                                          report.problems.size() - kMostProblemsShown));
    }
    print(text_of(report));
    return 0;
  }

  int search() {
    std::vector<std::string> folders{arguments_.folder};
    folders.insert(folders.end(), arguments_.other_folders.begin(), arguments_.other_folders.end());
    std::vector<Collection*> collections;
    collections.reserve(folders.size());
    for (const std::string& folder : folders) collections.push_back(&open(folder));
    Question& question = arguments_.question;
    question.words = fmt::format("{}", fmt::join(arguments_.words, " "));
    question.method.abstains = !arguments_.shows_weak_hits;
    Answer answer = notes::search(collections, question);
    if (answer.hits.empty() && arguments_.prints_json) answer.notices.emplace_back("no relevant notes found");
    print_notices(answer.notices);
    print(arguments_.prints_json ? json_of(answer.hits, folders) : text_of(answer.hits, folders));
    return 0;
  }

  int links() {
    Collection& collection = open(arguments_.folder);
    const NoteLinks links = collection.links(as_path_inside(collection.folder(), arguments_.note));
    print(arguments_.prints_json ? json_of(links) : text_of(links));
    return 0;
  }

  int doctor() {
    const Diagnosis diagnosis = open(arguments_.folder).diagnose();
    print(arguments_.prints_json ? json_of(diagnosis) : text_of(diagnosis));
    return arguments_.is_strict && !(diagnosis.broken_links.empty() && diagnosis.problems.empty()) ? 1 : 0;
  }

  int pending() { return run_pending(Folder(arguments_.folder), arguments_.action, arguments_.proposal); }

 private:
  Collection& open(const std::string& folder) {
    return collections_.emplace_back(folder, CollectionOptions{.on_progress = [&](const Progress& progress) {
                                       progress_.show(progress);
                                     }});
  }

  void print(std::string_view text) {
    progress_.erase();
    shell::Output().write_now(text);
  }

  void print_notices(const std::vector<std::string>& notices) {
    progress_.erase();
    for (const std::string& notice : notices) shell::print_diagnostic("Note: " + notice);
  }

  Arguments& arguments_;
  ProgressLine progress_;
  std::deque<Collection> collections_;
};

int run(int argc, char** argv) {
  shell::prepare_process();
  Arguments arguments;
  CLI::App app(
      "Searches a folder of Markdown notes by words, meaning and links. The index is in FOLDER/.skerry, and "
      "is made again if it is deleted.",
      "skerry notes");
  app.require_subcommand(0, 1);
  int (Commands::*chosen)() = nullptr;
  const auto add = [&](const char* name, int (Commands::*command)(), const char* description) -> CLI::App& {
    CLI::App& added =
        *app.add_subcommand(name, description)->callback([&chosen, command] { chosen = command; });
    added.add_option("FOLDER", arguments.folder, "The folder of notes")->required();
    return added;
  };

  CLI::App& index = add("index", &Commands::index, "Read the notes that have changed, and embed them");
  CLI::Option* model =
      index
          .add_option("--model", arguments.indexing.model,
                      "A model's folder, or its name on Hugging Face, from where it is then downloaded")
          ->type_name("NAME_OR_FOLDER");
  index.add_flag("--no-model", arguments.drops_model, "Drop the model and its vectors")->excludes(model);
  index.add_option("--language", arguments.indexing.language,
                   "The language to stem, or none. At first it is english.");
  index.add_flag("--purge", arguments.indexing.purges,
                 "Write a new index file, with nothing of deleted text. Vectors are kept.");

  CLI::App& search =
      add("search", &Commands::search, "Find the notes that best fit some words or a question");
  search.add_option("WORDS", arguments.words, "Plain text, in which nothing is syntax")->required();
  search.add_option("--also", arguments.other_folders, "Search this folder too")
      ->allow_extra_args(false)
      ->type_name("FOLDER");
  search.add_option("--limit", arguments.question.limit, "Show at most N notes, by default 10")
      ->type_name("N");
  search
      .add_option("--as-of", arguments.question.as_of,
                  "Leave out notes dated after this day, as in 2024-02-29")
      ->type_name("DATE");
  search.add_option("--tag", arguments.question.tags, "Only notes with this tag")
      ->allow_extra_args(false)
      ->type_name("TAG");
  search.add_flag("--weak", arguments.shows_weak_hits, "Show the best notes even if none seems relevant");

  CLI::App& links = add("links", &Commands::links, "Show a note's links and backlinks");
  links.add_option("NOTE", arguments.note, "Its path, name, alias or title")->required();

  CLI::App& doctor =
      add("doctor", &Commands::doctor, "List broken links, broken front matter and unreadable files");
  doctor.add_flag("--strict", arguments.is_strict, "Exit with status 1 if there are any");

  CLI::App& pending = add("pending", &Commands::pending, "Decide on the notes that an agent has proposed");
  pending.add_option("ACTION", arguments.action, "list, which is the default, or show, accept or reject");
  pending.add_option("ID", arguments.proposal, "The proposal's, as list shows it");

  for (CLI::App* command : {&search, &links, &doctor})
    command->add_flag("--json", arguments.prints_json, "Print JSON");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    throw NotesError(fmt::format("{}; see skerry notes --help", error.what()));
  }
  if (chosen == nullptr) throw NotesError("a command is needed\n\n" + app.help());
  return (Commands(arguments).*chosen)();
}

}  // namespace
}  // namespace skerry::notes

int main(int argc, char** argv) {
  try {
    return skerry::notes::run(argc, argv);
  } catch (const std::exception& error) {
    const auto* output = dynamic_cast<const skerry::shell::OutputError*>(&error);
    if (output != nullptr && output->is_closed_pipe()) return 0;
    skerry::shell::print_diagnostic(std::string("Error: ") + error.what());
    return 1;
  }
}
