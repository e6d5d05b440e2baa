// Work on SQL text that needs tokens but no grammar.

#include "sql/parser.h"
#include "sql/tokenizer.h"

namespace skerry::sql {
namespace {

/// Reads the statement that starts with `token`, and returns its last semicolon or the end of the text.
Token skip_statement(Tokenizer& tokens, Token token) {
  using enum TokenKind;
  for (const TokenKind prefix : {Explain, Query, Plan}) {
    if (token.kind == prefix) token = tokens.next();
  }
  bool is_trigger = false;
  if (token.kind == Create) {
    token = tokens.next();
    if (token.kind == Temp || token.kind == Temporary) token = tokens.next();
    is_trigger = token.kind == Trigger;
  }
  // Only "; END ;" closes a trigger, since an END alone may belong to a CASE.
  bool may_end = !is_trigger;
  TokenKind previous = EndOfText;
  while (token.kind != EndOfText && !(token.kind == Semicolon && may_end)) {
    may_end = !is_trigger || (previous == Semicolon && token.kind == End);
    previous = token.kind;
    token = tokens.next();
  }
  return token;
}

}  // namespace

size_t statement_length(std::string_view sql) {
  Tokenizer tokens(sql);
  Token first = tokens.next();
  while (first.kind == TokenKind::Semicolon) first = tokens.next();
  const Token last = skip_statement(tokens, first);
  return last.kind == TokenKind::Semicolon ? static_cast<size_t>(last.text.data() + 1 - sql.data())
                                           : sql.size();
}

bool is_complete(std::string_view sql) {
  Tokenizer tokens(sql);
  bool has_statement = false;
  for (Token first = tokens.next(); first.kind != TokenKind::EndOfText; first = tokens.next()) {
    if (skip_statement(tokens, first).kind != TokenKind::Semicolon) return false;
    has_statement = true;
  }
  return has_statement && !tokens.ended_in_comment();
}

std::string quote_identifier(std::string_view name) {
  const Token token = Tokenizer(name).next();
  if (token.kind == TokenKind::Identifier && token.text.size() == name.size()) return std::string(name);
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  quoted += '"';
  return quoted;
}

}  // namespace skerry::sql
