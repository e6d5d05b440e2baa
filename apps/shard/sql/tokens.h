// Just enough of three dialects to find a statement's kind, clauses and placeholders. The shards parse it.

#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "skerry/shard/config.h"
#include "skerry/shard/sql.h"

namespace skerry::shard {

enum class Dialect : uint8_t { Sqlite, Postgresql, Mysql };
Dialect dialect_of(Engine engine);

std::string lower_case(std::string name);
bool same_name(std::string_view left, std::string_view right);
using Words = std::initializer_list<std::string_view>;

struct Token {
  enum class Kind : uint8_t { Word, QuotedName, Literal, Parameter, Symbol };

  /// Whether it is this keyword or symbol.
  bool is(std::string_view word) const {
    return (kind == Kind::Word || kind == Kind::Symbol) && same_name(text, word);
  }
  bool is_any(Words words) const;
  bool is_name() const { return kind == Kind::Word || kind == Kind::QuotedName; }
  /// Without quotes.
  std::string name() const;

  Kind kind = Kind::Symbol;
  std::string_view text;
  bool follows_space = false;
  /// Of a parameter, from 0.
  size_t parameter = 0;
  /// For an opening bracket or CASE, the tokens up to and with its end. Otherwise 1.
  size_t extent = 1;
};
using Tokens = std::span<const Token>;

/// The tokens point into `sql`.
std::vector<Token> tokenize(std::string_view sql, Dialect dialect);
/// Empty at the end. Opening brackets are passed over.
Token first_keyword(std::string_view sql, Dialect dialect);
/// The statements of a script, without their semicolons.
std::vector<Tokens> split_statements(Tokens tokens);
/// The text from the first token to the last.
std::string_view source_of(Tokens tokens);

/// The position of the first of the words outside brackets, or else the size.
size_t find_word(Tokens tokens, Words words, size_t from = 0);
/// Splits outside brackets.
std::vector<Tokens> split_at(Tokens tokens, std::string_view separator);
/// What lies in the brackets that open at `position`.
inline Tokens inside(Tokens tokens, size_t position) {
  return tokens.subspan(position + 1, tokens[position].extent - 2);
}
/// The same for all of `tokens`, but an empty token outside them.
const Token& token_at(Tokens tokens, size_t position);

/// Turns `?` into `$1`, and `??` into `?`.
std::string with_numbered_parameters(std::string_view sql);

/// Whether the statement is of a kind that cannot end a transaction or change the session.
bool is_routable(std::string_view sql, Dialect dialect);

}  // namespace skerry::shard
