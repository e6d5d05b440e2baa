#include "catalog/schema.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "sql/parser.h"
#include "storage/tree_scanner.h"

namespace skerry::catalog {

template <typename Create>
std::shared_ptr<const Create> parse_definition(std::string_view sql) {
  sql::ParsedStatement parsed = sql::parse_statement(sql);
  auto* definition = parsed.statement ? std::get_if<Create>(&*parsed.statement) : nullptr;
  if (definition == nullptr) fail(ErrorCode::Corrupt, "malformed database schema: {}", sql);
  return std::make_shared<const Create>(std::move(*definition));
}
template std::shared_ptr<const sql::CreateTable> parse_definition(std::string_view sql);

const Table& schema_table() {
  static const Table table = [] {
    Table result = describe_table(parse_definition<sql::CreateTable>(
        "CREATE TABLE sqlite_schema(type text, name text, tbl_name text, rootpage int, sql text)"));
    result.tree = storage::TreeId::Catalog;
    return result;
  }();
  return table;
}

std::vector<ValueView> Entry::to_row() const {
  return {type,
          name,
          table_name,
          static_cast<int64_t>(tree),
          sql.empty() ? ValueView() : ValueView(sql),
          ValueView::blob(stored_ids)};
}

int64_t read_setting(const storage::View& view, Setting setting) {
  Vector value;
  Arena arena;
  const storage::ColumnRead read{0, {}, &value};
  const storage::Key key = storage::Key::of_rowid(static_cast<int64_t>(setting));
  return storage::fetch_row(view.tree(storage::TreeId::Settings), key, {&read, 1}, arena) ? value[0].integer()
                                                                                          : 0;
}

Schema Schema::load(const storage::View& view) {
  Schema schema;
  schema.version = read_setting(view, Setting::SchemaVersion);
  const storage::TreeView tree = view.tree(storage::TreeId::Catalog);
  storage::TreeScanner scanner;
  scanner.open(tree, false);
  std::array<Vector, 6> fields;
  Vector rowids;
  Arena arena;
  while (const size_t rows = scanner.next(kBatchRows)) {
    scanner.read_rowids(rowids, nullptr, rows);
    for (size_t i = 0; i < fields.size(); ++i) scanner.read_column({i, {}, &fields[i]}, nullptr, rows, arena);
    for (size_t row = 0; row < rows; ++row) {
      const auto text = [&](size_t field) { return fields[field][row].to_string(); };
      schema.add({rowids[row].integer(), text(0), text(1), text(2),
                  static_cast<storage::TreeId>(fields[3][row].integer()), text(4), text(5)});
    }
  }
  return schema;
}

Schema::Objects::const_iterator Schema::place_of(std::string_view key) const {
  return std::ranges::lower_bound(objects_, key, {},
                                  [](const auto& object) { return std::string_view(object->key); });
}

const Schema::Object* Schema::find(std::string_view name) const {
  const std::string key = ascii_lower(name);
  const auto place = place_of(key);
  return place != objects_.end() && (*place)->key == key ? place->get() : nullptr;
}

const Table* Schema::find_table(std::string_view name) const {
  if (const Object* object = find(name)) return object->table ? &*object->table : nullptr;
  return same_name(name, "sqlite_schema") || same_name(name, "sqlite_master") ? &schema_table() : nullptr;
}

const sql::CreateView* Schema::find_view(std::string_view name) const {
  const Object* object = find(name);
  return object != nullptr ? object->view.get() : nullptr;
}

const Entry* Schema::find_entry(std::string_view name) const {
  const Object* object = find(name);
  return object != nullptr ? &object->entry : nullptr;
}

std::vector<const Entry*> Schema::entries() const {
  std::vector<const Entry*> all;
  all.reserve(objects_.size());
  for (const auto& object : objects_) all.push_back(&object->entry);
  std::ranges::sort(all, {}, &Entry::rowid);
  return all;
}

std::vector<const Table*> Schema::tables() const {
  std::vector<const Table*> all;
  for (const auto& object : objects_) {
    if (object->table) all.push_back(&*object->table);
  }
  return all;
}

std::vector<Schema::Reference> Schema::references_to(const Table& parent) const {
  if (!references_) {
    auto all = std::make_shared<std::multimap<std::string, Reference>>();
    for (const Table* child : tables()) {
      for (const ForeignKey& key : child->foreign_keys)
        all->emplace(ascii_lower(key.definition->parent.text), Reference{child, &key});
    }
    references_ = std::move(all);
  }
  std::vector<Reference> references;
  for (auto [next, end] = references_->equal_range(ascii_lower(parent.name)); next != end; ++next)
    references.push_back(next->second);
  return references;
}

Table& Schema::copy_table_for_change(std::string_view name) {
  const Object* object = find(name);
  if (object == nullptr || !object->table) {
    fail(ErrorCode::Corrupt, "malformed database schema: an index of the missing table {}", name);
  }
  auto copy = std::make_shared<Object>(*object);
  objects_[static_cast<size_t>(place_of(copy->key) - objects_.begin())] = copy;
  return *copy->table;
}

void Schema::add(Entry entry) {
  references_.reset();
  auto object = std::make_shared<Object>();
  if (entry.type == "table") {
    Table& table = object->table.emplace(describe_table(parse_definition<sql::CreateTable>(entry.sql)));
    table.tree = entry.tree;
    for (size_t i = 0; i < table.columns.size(); ++i)
      table.columns[i].stored_id = skerry::load<uint16_t>(&entry.stored_ids.at(2 * i));
  } else if (entry.type == "view") {
    object->view = parse_definition<sql::CreateView>(entry.sql);
  } else if (entry.type == "index") {
    Table& table = copy_table_for_change(entry.table_name);
    if (!entry.sql.empty())
      table.indexes.push_back(describe_index(*parse_definition<sql::CreateIndex>(entry.sql), table));
    for (Index& index : table.indexes) {
      if (index.name == entry.name) index.tree = entry.tree;
    }
  } else {
    fail(ErrorCode::NewerFormat, "the {} {} needs a newer Skerry", entry.type, entry.name);
  }
  object->key = ascii_lower(entry.name);
  object->entry = std::move(entry);
  const auto place = place_of(object->key);
  objects_.insert(place, std::move(object));
}

void Schema::remove(const Entry& entry) {
  references_.reset();
  if (entry.type == "index") {
    std::erase_if(copy_table_for_change(entry.table_name).indexes,
                  [&](const Index& index) { return index.name == entry.name; });
  }
  objects_.erase(place_of(ascii_lower(entry.name)));
}

}  // namespace skerry::catalog
