#include "sql/text.h"

#include "errors.h"

namespace skerry::shard {

Sql& operator+=(Sql& sql, const Sql& more) {
  sql.text += more.text;
  sql.parameters.insert(sql.parameters.end(), more.parameters.begin(), more.parameters.end());
  return sql;
}

Sql join(std::span<const Sql> parts, std::string_view separator) {
  Sql joined;
  for (const Sql& part : parts) {
    if (&part != parts.data()) joined.text += separator;
    joined += part;
  }
  return joined;
}

Sql tuple_of(std::span<const Value> values) {
  Sql tuple("(?");
  for (size_t i = 1; i < values.size(); ++i) tuple.text += ", ?";
  tuple.text += ')';
  tuple.parameters.assign(values.begin(), values.end());
  return tuple;
}

Sql tuple_of(std::span<const Key> keys) {
  std::vector<Value> values;
  for (const Key& key : keys) values.emplace_back(key.text());
  return tuple_of(values);
}

std::string quoted_name(std::string_view name, Dialect dialect) {
  const char quote = dialect == Dialect::Mysql ? '`' : '"';
  std::string text(1, quote);
  for (const char c : name) text.append(c == quote ? 2 : 1, c);
  return text + quote;
}

Sql render(Tokens tokens, std::span<const Value> parameters) {
  Sql sql;
  for (const Token& token : tokens) {
    if (token.follows_space) sql.text += ' ';
    if (token.kind != Token::Kind::Parameter) {
      sql.text += token.is("?") ? "??" : token.text;
      continue;
    }
    if (token.parameter >= parameters.size()) fail(Fault::Sql, "the SQL has more placeholders than values");
    sql.text += '?';
    sql.parameters.push_back(parameters[token.parameter]);
  }
  return sql;
}

}  // namespace skerry::shard
