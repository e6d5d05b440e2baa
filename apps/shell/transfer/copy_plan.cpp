#include "transfer/copy_plan.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <set>

#include "quoting.h"
#include "shell_error.h"
#include "transfer/sql_tokens.h"
#include "transfer/trigger_edit.h"
#include "unicode.h"

namespace skerry::shell {
namespace {

using Names = std::set<std::string>;

struct Column {
  std::string name;
  std::string type;
  bool is_key;
  /// Generated, or hidden by a virtual table.
  bool is_hidden;
};

std::vector<Column> read_columns(Store& store, const std::string& table) {
  std::vector<Column> columns;
  for (const auto& row : store.ask("PRAGMA main.table_xinfo(" + in_quotes(table, '\'') + ")")) {
    columns.push_back({row[1], row[2], row[5] != "0", row[6] != "0"});
  }
  return columns;
}

/// A name for the row id that no column has taken. Without one, nobody can see the row ids.
std::optional<std::string> free_rowid_name(const std::vector<Column>& columns) {
  for (const char* name : {"rowid", "_rowid_", "oid"}) {
    const auto takes_it = [&](const Column& column) { return equal_ignoring_case(column.name, name); };
    if (std::ranges::none_of(columns, takes_it)) return name;
  }
  return std::nullopt;
}

/// What a CREATE VIRTUAL TABLE statement says.
struct Module {
  explicit Module(const std::string& sql) {
    const std::vector<Token> tokens = split_tokens(sql);
    const size_t position = find_token(tokens, "using") + 1;
    if (position < tokens.size()) name = lower_case(tokens[position].name());
    for (size_t i = position; (i = find_token(tokens, "=", i + 1)) + 1 < tokens.size();) {
      const Token& value = tokens[i + 1];
      options[lower_case(tokens[i - 1].name())] = value.is(",") || value.is(")") ? "" : value.name();
    }
    if (const auto tokenize = options.find("tokenize"); tokenize != options.end())
      tokenizer = lower_case(tokenize->second.substr(0, tokenize->second.find(' ')));
    if (name == "fts3") options.clear();  // It takes other such words for columns.
    for (size_t i = position + 2; i + 1 < tokens.size(); ++i) {
      if (name == "fts5" && tokens[i + 1].is("unindexed")) unindexed.insert(lower_case(tokens[i].name()));
      if (name == "fts4" && tokens[i].is("=") && tokens[i - 1].is("notindexed"))
        unindexed.insert(lower_case(tokens[i + 1].name()));
    }
  }

  bool is_full_text() const { return name == "fts3" || name == "fts4" || name == "fts5"; }
  bool is_rtree() const { return name == "rtree" || name == "rtree_i32"; }
  /// It only shows what other tables hold.
  bool is_derived() const {
    return name == "fts5vocab" || name == "fts4aux" || name == "fts3tokenize" || name == "dbstat";
  }

  std::string name;
  std::map<std::string, std::string> options;
  /// These two are in lower case. The first is empty for the default.
  std::string tokenizer;
  Names unindexed;
  /// The name for a full-text table's index in the copy.
  std::string index_name;
};

class Planner {
 public:
  Planner(Store& source, const std::vector<std::string>& skipped) : source_(source) {
    Names known;
    for (auto& row : source.ask("SELECT type, name, tbl_name, sql FROM main.sqlite_schema WHERE sql <> ''")) {
      if (row[0] == "table" && row[3].starts_with("CREATE VIRTUAL"))
        modules_.emplace(lower_case(row[1]), row[3]);
      known.insert(lower_case(row[1]));
      objects_.push_back({row[0], row[1], row[2], row[3]});
    }
    for (const Definition& object : objects_) {
      const auto module = modules_.find(lower_case(object.name));
      if (object.type != "table" || module == modules_.end() || !module->second.is_full_text()) continue;
      std::string& name = module->second.index_name = object.name + "_text";
      while (!known.insert(lower_case(name)).second) name += '_';
    }
    for (const std::string& name : skipped) {
      if (!known.contains(lower_case(name))) throw ShellError("there is nothing named " + name + " to skip");
      skipped_.insert(lower_case(name));
    }
    for (const auto& row : source.ask("PRAGMA main.table_list")) {
      if (row[2] == "shadow" && !is_external_content(row[1])) shadows_.insert(lower_case(row[1]));
      if (row[4] != "0") without_rowid_.insert(lower_case(row[1]));
    }
  }

  CopyPlan plan() {
    find_unkept_tables();
    for (const Definition& object : objects_) {
      try {
        add(object);
      } catch (const std::runtime_error& error) {
        throw ShellError("cannot copy " + object.label() + ": " + error.what());
      }
    }
    return std::move(plan_);
  }

 private:
  /// SQLite goes by the name alone, but a full-text table whose content lies elsewhere has no such shadow.
  bool is_external_content(const std::string& table) const {
    constexpr std::string_view kSuffix = "_content";
    const std::string name = lower_case(table);
    if (!name.ends_with(kSuffix)) return false;
    const auto owner = modules_.find(name.substr(0, name.size() - kSuffix.size()));
    return owner != modules_.end() && owner->second.options.contains("content") &&
           !owner->second.options.contains("contentless_unindexed");
  }

  /// The tables to which triggers can no longer write. One statement that cannot run on an ordinary table
  /// takes the others with it, since inserts without their deletes would soon collide.
  void find_unkept_tables() {
    for (const Definition& object : objects_) {
      const std::string name = lower_case(object.name);
      if (object.type != "trigger") {
        if (skipped_.contains(name)) unkept_.insert(name);
        continue;
      }
      for (const TriggerWrite& write : writes_of_trigger(object.sql)) {
        const auto module = modules_.find(write.table);
        if (write.has_search_terms && module != modules_.end() && module->second.is_full_text()) {
          unkept_.insert(write.table);
        }
      }
    }
  }

  void note(const Definition& object, const std::string& text) {
    plan_.notes.push_back(object.label() + " " + text);
  }

  void add(const Definition& object) {
    const std::string name = lower_case(object.name);
    const std::string table = lower_case(object.table);
    if (skipped_.contains(name) || skipped_.contains(table)) {
      note(object, "is left out, as asked");
    } else if (name.starts_with("sqlite_")) {
      plan_.has_sequences |= name == "sqlite_sequence";
      plan_.has_statistics |= name == "sqlite_stat1";
    } else if (shadows_.contains(table)) {
      if (object.type != "table") note(object, "is left out, with the shadow table " + object.table);
    } else if (object.type == "table" && modules_.contains(name)) {
      add_virtual_table(object, modules_.at(name));
    } else if (object.type == "table") {
      add_table(object);
    } else if (object.type == "index") {
      add_index(object);
    } else if (object.type == "trigger") {
      add_trigger(object);
    } else {
      plan_.definitions.push_back(object);
    }
  }

  void add_table(Definition table) {
    const std::vector<Column> columns = read_columns(source_, table.name);
    // A key with no index of its own is the row id.
    bool shows_key = std::ranges::any_of(columns, &Column::is_key);
    for (const auto& row : source_.ask("PRAGMA main.index_list(" + in_quotes(table.name, '\'') + ")")) {
      shows_key &= row[3] != "pk";
    }
    table.columns = stored_columns(source_, table.name);
    if (!shows_key && !without_rowid_.contains(lower_case(table.name))) {
      if (const auto rowid = free_rowid_name(columns)) table.columns.push_back(*rowid);
    }
    plan_.definitions.push_back(std::move(table));
  }

  void add_virtual_table(Definition table, const Module& module) {
    const std::string way_out = "; --skip " + table.name + " leaves it out";
    if (module.is_derived())
      return note(table, "is left out: as a table of " + module.name + " it has no data of its own");
    if (!module.is_full_text() && !module.is_rtree()) {
      throw ShellError("it is a virtual table of " + module.name + ", which Skerry does not have" + way_out);
    }
    if (const auto content = module.options.find("content");
        content != module.options.end() && content->second.empty()) {
      throw ShellError("it is a contentless full-text table, whose text cannot be read back" + way_out);
    }
    const auto language = module.options.find("languageid");
    const std::vector<Column> columns = read_columns(source_, table.name);
    std::vector<std::string> declarations;
    for (const Column& column : columns) {
      if (column.is_hidden && (language == module.options.end() || language->second != column.name)) continue;
      const bool is_id = module.is_rtree() && declarations.empty();
      const std::string type = is_id ? "INTEGER PRIMARY KEY" : column.type;
      declarations.push_back(sql_name(column.name) + (type.empty() ? "" : " " + type));
      table.columns.push_back(in_quotes(column.name, '"'));
    }
    if (module.is_full_text()) {
      if (const auto rowid = free_rowid_name(columns)) table.columns.push_back(*rowid);
    }
    table.sql = "CREATE TABLE " + sql_name(table.name) + "(" + comma_list(declarations) + ")";
    plan_.definitions.push_back(table);
    const std::string index =
        module.is_rtree() ? "but without its spatial index" : add_text_index(table, module, columns);
    note(table, "(" + module.name + ") arrives as an ordinary table, with its rows " + index);
  }

  /// Returns the end of the table's note.
  std::string add_text_index(const Definition& table, const Module& module,
                             const std::vector<Column>& columns) {
    constexpr size_t kMostColumns = 64;
    std::vector<std::string> names;
    for (const Column& column : columns) {
      if (!column.is_hidden && !module.unindexed.contains(lower_case(column.name)))
        names.push_back(sql_name(column.name));
    }
    if (names.empty() || names.size() > kMostColumns || skipped_.contains(lower_case(module.index_name)))
      return "but without its full-text index";
    const bool stems = module.tokenizer == "porter";
    const std::string form =
        "USING fts (" + comma_list(names) + ")" + (stems ? " WITH (language='english')" : "");
    plan_.definitions.push_back(
        {"index", module.index_name, table.name,
         "CREATE INDEX " + sql_name(module.index_name) + " ON " + sql_name(table.name) + " " + form});
    return "and the index " + module.index_name + " " + form +
           "; search it with fts_match() in place of MATCH" +
           (module.tokenizer == "trigram" ? ", by words and no longer by substrings" : "") +
           (module.options.contains("content")
                ? ". It is a copy, which later changes to " + module.options.at("content") +
                      " do not reach: index that table in its place"
                : "");
  }

  void add_index(const Definition& index) {
    const std::vector<Token> tokens = split_tokens(index.sql);
    const size_t kind = find_token(tokens, "using") + 1;
    if (kind < find_token(tokens, "(")) {
      return note(
          index,
          "is left out: SQLite has no index of the kind " + tokens[kind].name() +
              (is_contentless_index(index.sql)
                   ? ". It has content=false, so its words are lost, and its columns are NULL in the copy"
                   : ""));
    }
    plan_.definitions.push_back(index);
  }

  void add_trigger(Definition trigger) {
    Names tables;
    const std::optional<std::string> sql = without_writes(trigger.sql, [&](const TriggerWrite& write) {
      if (unkept_.contains(write.table)) tables.insert(write.table);
      return unkept_.contains(write.table);
    });
    const std::string list = comma_list({tables.begin(), tables.end()});
    if (!sql) return note(trigger, "is left out: all it did was maintain " + list + "");
    if (!tables.empty()) note(trigger, "loses its statements that maintain " + list + ", and keeps the rest");
    trigger.sql = *sql;
    plan_.definitions.push_back(std::move(trigger));
  }

  Store& source_;
  std::vector<Definition> objects_;
  /// The names in these are in lower case.
  std::map<std::string, Module> modules_;
  Names skipped_;
  Names shadows_;
  Names without_rowid_;
  Names unkept_;
  CopyPlan plan_;
};

}  // namespace

CopyPlan plan_copy(Store& source, const std::vector<std::string>& skipped) {
  return Planner(source, skipped).plan();
}

bool is_contentless_index(std::string_view sql) {
  const std::vector<Token> tokens = split_tokens(sql);
  // A column may be named content too, but the options come after the columns.
  const size_t options = find_token(tokens, "with", find_token(tokens, ")", find_token(tokens, "using")));
  for (size_t i = options; (i = find_token(tokens, "=", i + 1)) < tokens.size();) {
    if (!equal_ignoring_case(tokens[i - 1].name(), "content")) continue;
    std::string value;
    for (++i; i < tokens.size() && !tokens[i].is(",") && !tokens[i].is(")"); ++i) value += tokens[i].name();
    return !equal_ignoring_case(value, "true") && std::strtod(value.c_str(), nullptr) == 0;
  }
  return false;
}

std::vector<std::string> stored_columns(Store& store, const std::string& table) {
  std::vector<std::string> names;
  for (const Column& column : read_columns(store, table)) {
    if (!column.is_hidden) names.push_back(in_quotes(column.name, '"'));
  }
  return names;
}

}  // namespace skerry::shell
