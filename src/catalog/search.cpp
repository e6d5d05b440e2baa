#include "catalog/search.h"

#include <fmt/ranges.h>

#include "base/fail.h"
#include "catalog/table.h"
#include "storage/row_codec.h"

namespace skerry::catalog {

std::optional<std::string_view> entry_of(const storage::Version& version) {
  if (version.is_deleted()) return std::nullopt;
  const ValueView entry = storage::RowReader(version.row()).column(0, {});
  return entry.has_bytes() ? entry.bytes() : "";
}

SearchView::SearchView(const storage::View& view, storage::TreeId id) : database(&view), tree(view.tree(id)) {
  static const storage::PageArrays kNone;
  const storage::StoredTree* stored = view.checkpoint->find(id);
  pages = stored != nullptr ? &stored->owned_pages : &kNone;
  if (view.reads != nullptr) view.reads->add_range(id, storage::Key{}, std::nullopt);
}

void SearchView::for_each_change(size_t weight,
                                 FunctionRef<void(int64_t, std::optional<std::string_view>)> visit) const {
  for_each_version(weight, [&](storage::Key key, const storage::Version& version) {
    visit(key.rowid(), entry_of(version));
  });
}

void SearchView::for_each_version(size_t weight,
                                  FunctionRef<void(storage::Key, const storage::Version&)> visit) const {
  const std::span<const storage::TreeView::Layer> layers = tree.layers();
  std::array<storage::ChangeTree::Cursor, storage::kMaxLayers> cursors;
  for (size_t i = 0; i < layers.size(); ++i) {
    cursors[i].seek(*layers[i].rows, storage::Key{});
    layers[i].set->note_scanned(weight * layers[i].rows->size());
  }
  while (true) {
    const storage::ChangeTree::Entry* least = nullptr;
    for (size_t i = 0; i < layers.size(); ++i) {
      const storage::ChangeTree::Entry* entry = cursors[i].entry();
      if (entry != nullptr && (least == nullptr || entry->key() < least->key())) least = entry;
    }
    if (least == nullptr) return;
    const storage::Version* version = nullptr;
    for (size_t i = 0; i < layers.size(); ++i) {
      if (cursors[i].entry() == nullptr || cursors[i].entry()->key() != least->key()) continue;
      if (version == nullptr) version = cursors[i].entry()->as_of(layers[i].stamp);
      cursors[i].next();
    }
    if (version != nullptr) visit(least->key(), *version);
  }
}

void for_each_change(const storage::ChangeTree& changes,
                     FunctionRef<void(int64_t, std::optional<std::string_view>)> visit) {
  for_each_version(changes, [&](storage::Key key, const storage::Version& version) {
    visit(key.rowid(), entry_of(version));
  });
}

void for_each_version(const storage::ChangeTree& changes,
                      FunctionRef<void(storage::Key, const storage::Version&)> visit) {
  storage::ChangeTree::Cursor cursor;
  for (cursor.seek(changes, storage::Key{}); cursor.entry() != nullptr; cursor.next()) {
    if (const storage::Version* version = cursor.entry()->newest.load())
      visit(cursor.entry()->key(), *version);
  }
}

std::shared_ptr<const SearchIndex> describe_search_index(Index& index, const Table& table) {
  const sql::Name& method = index.definition->method;
  const auto kinds = search_kinds();
  const auto kind =
      std::ranges::find_if(kinds, [&](const SearchKind* one) { return same_name(one->name, method.text); });
  if (kind == kinds.end()) {
    List<std::string_view> names;
    for (const SearchKind* one : kinds) names.push_back(one->name);
    fail_at(method.offset, ErrorCode::Sql, "unknown kind of index {}: choose from {}", method.text,
            fmt::format("{}", fmt::join(names, ", ")));
  }
  for (const IndexColumn& column : index.columns) {
    if (const sql::Expr* name = column.expression; name != nullptr && name->kind == sql::ExprKind::Column)
      fail_at(name->offset, ErrorCode::Sql, "no such column: {}", name->text);
  }
  const auto is_repeated = [&](size_t column) { return std::ranges::count(index.inputs, column) > 1; };
  const char* fault = index.is_unique                ? "be UNIQUE"
                      : index.condition() != nullptr ? "have a WHERE"
                      : index.has_expressions        ? "be on an expression; a generated column will do"
                      : std::ranges::any_of(index.inputs, is_repeated) ? "have a column twice"
                                                                       : nullptr;
  if (fault != nullptr)
    fail_at(method.offset, ErrorCode::Sql, "an index USING {} cannot {}", method.text, fault);
  SearchOptions options(index);
  std::shared_ptr<const SearchIndex> described = (*kind)->describe(index, table, options);
  options.finish();
  return described;
}

std::optional<bool> as_flag(ValueView value) {
  if (value.type() == Type::Text && (same_name(value.bytes(), "true") || same_name(value.bytes(), "false")))
    return same_name(value.bytes(), "true");
  const int64_t number = integer_equal_to(value).value_or(-1);
  return number == 0 || number == 1 ? std::optional(number == 1) : std::nullopt;
}

const sql::IndexOption* SearchOptions::take_option(std::string_view name) {
  known_.push_back(name);
  const sql::IndexOption* found = nullptr;
  for (const sql::IndexOption& option : index_.definition->options) {
    if (!same_name(option.name.text, name)) continue;
    if (found != nullptr) fail(ErrorCode::Sql, "option {} is given twice", name);
    found = &option;
  }
  return found;
}

const Value* SearchOptions::take(std::string_view name) {
  const sql::IndexOption* option = take_option(name);
  return option != nullptr ? &option->value : nullptr;
}

std::optional<bool> SearchOptions::flag(std::string_view name) {
  const Value* value = take(name);
  if (value == nullptr) return std::nullopt;
  if (!as_flag(*value)) fail(ErrorCode::Sql, "option {} must be true or false", name);
  return as_flag(*value);
}

bool SearchOptions::column(std::string_view name, const Table& table) {
  const sql::IndexOption* option = take_option(name);
  if (option == nullptr) return false;
  const sql::Name named{option->value.view().to_string(), option->value_offset};
  if (option->value.view().type() != Type::Text)
    fail_at(named.offset, ErrorCode::Sql, "option {} must name a column", name);
  const std::optional<size_t> position = table.find_column(named.text);
  if (!position) fail_at(named.offset, ErrorCode::Sql, "no such column: {}", named.text);
  index_.inputs.push_back(*position);
  index_.option_columns.push_back(named);
  return true;
}

std::optional<double> SearchOptions::number(std::string_view name, double least, double most) {
  const Value* value = take(name);
  if (value == nullptr) return std::nullopt;
  const ValueView given = *value;
  if (!given.is_number() || given.to_real() < least || given.to_real() > most)
    fail(ErrorCode::Sql, "option {} must be a number from {} to {}", name, least, most);
  return given.to_real();
}

std::optional<int64_t> SearchOptions::integer(std::string_view name, int64_t least, int64_t most) {
  const Value* value = take(name);
  if (value == nullptr) return std::nullopt;
  const ValueView given = *value;
  if (given.type() != Type::Integer || given.integer() < least || given.integer() > most)
    fail(ErrorCode::Sql, "option {} must be an integer from {} to {}", name, least, most);
  return given.integer();
}

std::optional<std::string> SearchOptions::text(std::string_view name) {
  const Value* value = take(name);
  if (value == nullptr) return std::nullopt;
  const ValueView given = *value;
  if (given.type() != Type::Text) fail(ErrorCode::Sql, "option {} must be a text", name);
  return std::string(given.bytes());
}

std::optional<size_t> SearchOptions::choice(std::string_view name,
                                            std::span<const std::string_view> choices) {
  const Value* value = take(name);
  if (value == nullptr) return std::nullopt;
  const ValueView given = *value;
  for (size_t i = 0; i < choices.size(); ++i) {
    if (given.type() == Type::Text && same_name(given.bytes(), choices[i])) return i;
  }
  Arena arena;
  fail(ErrorCode::Sql, "unknown {} '{}': choose from {}", name,
       apply_affinity(given, Affinity::Text, arena).bytes(), fmt::format("{}", fmt::join(choices, ", ")));
}

void SearchOptions::allow_contentless() { index_.is_contentless = !flag("content").value_or(true); }

void SearchOptions::finish() const {
  for (const sql::IndexOption& option : index_.definition->options) {
    if (std::ranges::any_of(known_, [&](std::string_view name) { return same_name(name, option.name.text); }))
      continue;
    fail_at(option.name.offset, ErrorCode::Sql, "unknown option {}: an index USING {} takes {}",
            option.name.text, index_.definition->method.text, fmt::format("{}", fmt::join(known_, ", ")));
  }
}

}  // namespace skerry::catalog
