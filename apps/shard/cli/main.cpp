#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <iterator>

#include "cli/printing.h"
#include "errors.h"
#include "key.h"
#include "shell/process.h"
#include "sql/text.h"

namespace skerry::shard {
namespace {

struct Arguments {
  std::string config;
  std::string key;
  std::string alias;
  std::string shard;
  std::string table;
  std::string sql;
  std::vector<std::string> values;
  std::string action;
  ReadOptions reading;
  WriteOptions writing;
  Style style;
  bool prints_timing = false;
};

Alias alias_from(const std::string& text) {
  const size_t sign = text.find('=');
  if (sign == std::string::npos) fail(Fault::Misuse, "an alias is written as NAME=VALUE");
  return {text.substr(0, sign), text.substr(sign + 1)};
}

/// Removes the words after the SQL that are no options. The parser would split `[1, 2]`, and take `status`
/// for a command.
std::vector<std::string> take_values(std::vector<std::string>& words, const CLI::App& command) {
  std::vector<std::string> kept(words.begin(), words.begin() + 2);
  std::vector<std::string> values;
  bool has_sql = false;
  bool has_options = true;
  for (size_t i = 2; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (has_sql && has_options && word == "--") {
      has_options = false;
    } else if (has_options && word.size() > 2 && word.starts_with("--") &&
               std::isalpha(static_cast<unsigned char>(word[2])) != 0) {
      kept.push_back(word);
      const CLI::Option* option = command.get_option_no_throw(word);
      if (option != nullptr && option->get_expected_min() != 0 && i + 1 < words.size())
        kept.push_back(words[++i]);
    } else {
      (std::exchange(has_sql, true) ? values : kept).push_back(word);
    }
  }
  words = std::move(kept);
  return values;
}

class Commands {
 public:
  explicit Commands(const Arguments& arguments)
      : arguments_(arguments),
        config_(Config::load(arguments.config)),
        router_(config_, arguments.prints_timing ? print_timing : Observer()),
        admin_(router_, ProgressLines()) {}

  int run(int (Commands::*command)()) {
    const int status = (this->*command)();
    output_.flush();
    return status;
  }

  int init() { return print(admin_.init()); }
  int move() { return print(admin_.move(arguments_.key, arguments_.shard)); }
  int rebalance() { return print(admin_.rebalance()); }
  int remove() { return print(admin_.remove(arguments_.shard)); }
  int recover() { return print(admin_.recover()); }
  int verify() { return print(admin_.verify()); }
  int rebuild_directory() { return print(admin_.rebuild_directory()); }
  int next_id() { return print_line(std::to_string(router_.next_id(arguments_.table))); }

  int status() {
    const Status status = admin_.status();
    print_status(status, arguments_.style, output_);
    const bool are_shards_well =
        std::ranges::all_of(status.shards, [](const ShardStatus& shard) { return shard.problem.empty(); });
    return status.problems.empty() && are_shards_well ? 0 : 1;
  }

  int locate() {
    const std::string shard = router_.locate(arguments_.key);
    if (shard.empty()) fail(Fault::Misuse, "key " + arguments_.key + " has never been written");
    return print_line(shard);
  }

  int alias() {
    const Alias alias = alias_from(arguments_.alias);
    if (arguments_.action == "find") return print_line(key_of(alias).text());
    if (arguments_.action == "add") router_.add_alias(arguments_.key, alias, arguments_.writing);
    if (arguments_.action == "remove") router_.remove_alias(alias);
    return 0;
  }

  int exec() {
    if (arguments_.key.empty() && arguments_.alias.empty())
      fail(Fault::Misuse, "exec needs --key or --alias");
    const Key key = arguments_.alias.empty() ? Key(arguments_.key) : key_of(alias_from(arguments_.alias));
    const Sql script = read_sql();
    const std::vector<Token> tokens = tokenize(script.text, dialect());
    const std::vector<Tokens> statements = split_statements(tokens);
    if (statements.empty()) fail(Fault::Misuse, "there is no statement");
    if (statements.size() == 1 && is_query(statements[0])) {
      try {
        return print({router_.read(key, script, arguments_.reading)});
      } catch (const ShardError& error) {
        // Only the shard can tell that a function writes.
        if (error.fault() != Fault::ReadOnly) throw;
      }
    }
    std::vector<Write> writes;
    for (const Tokens statement : statements)
      writes.push_back({key, statements.size() == 1 ? script : render(statement, script.parameters)});
    for (const Result& result : router_.batch(writes, arguments_.writing)) {
      if (!result.columns.empty()) print({result});
    }
    return 0;
  }

  int all() {
    const Sql sql = read_sql();
    if (arguments_.style.names_shards) return print(router_.query_each(sql));
    if (first_keyword(sql.text, dialect()).is_any({"select", "with"})) return print({router_.query_all(sql)});
    admin_.execute_all(sql);
    return 0;
  }

 private:
  Dialect dialect() const { return dialect_of(config_.shards[0].endpoint.engine); }

  static bool is_query(Tokens statement) {
    return !statement[0].is_any({"insert", "update", "delete", "replace", "merge"});
  }

  Key key_of(const Alias& alias) {
    const std::optional<Key> key = router_.find(alias);
    if (!key) fail(Fault::Misuse, "no key has the alias " + text_of(alias));
    return *key;
  }

  Sql read_sql() const {
    Sql sql(arguments_.sql == "-" ? std::string(std::istreambuf_iterator<char>(std::cin), {})
                                  : arguments_.sql);
    if (sql.text.starts_with("\xEF\xBB\xBF")) sql.text.erase(0, 3);
    for (const std::string& value : arguments_.values) {
      const std::optional<int64_t> number = parse_integer(value);
      sql.parameters.emplace_back(number && std::to_string(*number) == value ? ValueView(*number)
                                                                             : ValueView(value));
    }
    return sql;
  }

  int print(const std::vector<Result>& results) {
    print_rows(results, arguments_.style, output_);
    return 0;
  }
  int print(const Report& report) {
    print_report(report, arguments_.style, output_);
    return report.problem_count == 0 ? 0 : 1;
  }
  int print_line(const std::string& line) {
    output_.write(line + '\n');
    return 0;
  }

  const Arguments& arguments_;
  Config config_;
  Router router_;
  Admin admin_;
  shell::Output output_;
};

int run(int argc, char** argv) {
  shell::prepare_process();
  Arguments arguments;
  CLI::App app("Spreads keys over several databases.", "skerry shard");
  app.add_option("CONFIG", arguments.config, "The cluster's YAML file")->required();
  app.require_subcommand(0, 1);
  int (Commands::*chosen)() = nullptr;
  const auto add = [&](const char* name, int (Commands::*command)(), const char* description) -> CLI::App& {
    return *app.add_subcommand(name, description)->callback([&chosen, command] { chosen = command; });
  };

  CLI::App& exec = add("exec", &Commands::exec, "Run SQL on a key's shard, as one transaction");
  CLI::Option* key = exec.add_option("--key", arguments.key, "The key whose rows the SQL touches");
  exec.add_option("--alias", arguments.alias, "Or an alias of that key")
      ->type_name("NAME=VALUE")
      ->excludes(key);
  exec.add_flag("--ask-all", arguments.reading.asks_every_shard,
                "Look on every shard if the key has no rows on its own");
  CLI::App& all = add("all", &Commands::all, "Run a query, a schema change or an update on all shards");
  all.add_flag("--each", arguments.style.names_shards, "Give each shard's own answer, after its name");
  for (CLI::App* command : {&exec, &all}) {
    command->add_option("SQL", arguments.sql, "In the shards' dialect, or - for standard input")->required();
    command->footer("A value for each ? follows the SQL. Put -- before one that starts with two dashes.");
    command->add_flag("--header", arguments.style.has_header, "Print the names of the columns");
    command->add_flag("--timing", arguments.prints_timing, "Print the time of each phase to standard error");
  }

  CLI::App& move = add("move", &Commands::move, "Move a key's rows to a shard, and keep them there");
  move.add_option("KEY", arguments.key)->required();
  move.add_option("SHARD", arguments.shard)->required();
  CLI::App& remove = add("remove", &Commands::remove, "Take a drained shard out of the cluster");
  remove.add_option("SHARD", arguments.shard)->required();
  add("locate", &Commands::locate, "Print the shard that owns a key")
      .add_option("KEY", arguments.key)
      ->required();
  add("next-id", &Commands::next_id, "Print an id that is new on all shards")
      .add_option("TABLE", arguments.table)
      ->required();
  CLI::App& alias = add("alias", &Commands::alias, "Add, find or remove another name for a key");
  alias.add_option("ACTION", arguments.action)->required()->check(CLI::IsMember({"add", "find", "remove"}));
  alias.add_option("ALIAS", arguments.alias)->required()->type_name("NAME=VALUE");
  alias.add_option("KEY", arguments.key, "For add");
  for (CLI::App* command : {&exec, &alias})
    command->add_option("--region", arguments.writing.region,
                        "Where a new key goes, under the region placement");

  for (CLI::App* command :
       {&exec, &all, &move, &remove,
        &add("init", &Commands::init, "Set up the shards of the file, and adopt their rows"),
        &add("rebalance", &Commands::rebalance, "Do that, and move keys to where they now belong"),
        &add("recover", &Commands::recover, "Finish what a process that died has left"),
        &add("verify", &Commands::verify, "Compare the directory, the journal and the rows"),
        &add("rebuild-directory", &Commands::rebuild_directory, "Make the directory again from the shards"),
        &add("status", &Commands::status, "Show the topology and each shard's state")})
    command->add_flag("--json", arguments.style.is_json, "Print JSON");
  const bool takes_values = argc > 2 && (argv[2] == exec.get_name() || argv[2] == all.get_name());
  std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  if (takes_values) arguments.values = take_values(words, argv[2] == exec.get_name() ? exec : all);
  std::ranges::reverse(words);
  try {
    app.parse(words);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    fail(Fault::Misuse, error.what() + std::string("; see skerry shard --help"));
  }
  if (chosen == nullptr) fail(Fault::Misuse, "a command is needed\n\n" + app.help());
  return Commands(arguments).run(chosen);
}

}  // namespace
}  // namespace skerry::shard

int main(int argc, char** argv) {
  try {
    return skerry::shard::run(argc, argv);
  } catch (const std::exception& error) {
    const auto* output = dynamic_cast<const skerry::shell::OutputError*>(&error);
    if (output != nullptr && output->is_closed_pipe()) return 0;
    skerry::shell::print_diagnostic(std::string("Error: ") + error.what());
    return 1;
  }
}
