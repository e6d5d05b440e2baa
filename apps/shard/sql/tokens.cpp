#include "sql/tokens.h"

#include <algorithm>

#include "errors.h"
#include "key.h"

namespace skerry::shard {
namespace {

constexpr size_t kDeepestNesting = 200;

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_word(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || (c & 0x80) != 0; }
bool continues_word(char c) { return starts_word(c) || is_digit(c) || c == '$'; }
bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

class Lexer {
 public:
  Lexer(std::string_view sql, Dialect dialect) : sql_(sql), dialect_(dialect) {
    if (sql_.starts_with("\xEF\xBB\xBF")) at_ = 3;
  }

  /// Its text is empty at the end.
  Token next() {
    const size_t before = at_;
    while (skip_blank()) {
    }
    const size_t start = at_;
    const Token::Kind kind = at_ < sql_.size() ? scan() : Token::Kind::Symbol;
    return {.kind = kind, .text = sql_.substr(start, at_ - start), .follows_space = start != before};
  }

 private:
  char peek(size_t ahead = 0) const { return at_ + ahead < sql_.size() ? sql_[at_ + ahead] : '\0'; }
  bool take(std::string_view text) {
    if (!sql_.substr(at_).starts_with(text)) return false;
    at_ += text.size();
    return true;
  }
  void take_while(bool (*fits)(char)) {
    while (fits(peek())) ++at_;
  }

  bool skip_blank() {
    const bool is_mysql = dialect_ == Dialect::Mysql;
    if (is_blank(peek())) {
      ++at_;
    } else if ((peek() == '-' && peek(1) == '-' && (!is_mysql || is_blank(peek(2)) || peek(2) == '\0')) ||
               (is_mysql && peek() == '#')) {
      at_ = std::min(sql_.find_first_of(dialect_ == Dialect::Postgresql ? "\r\n" : "\n", at_), sql_.size());
    } else if (take("/*")) {
      if (is_mysql && (peek() == '!' || (peek() == 'M' && peek(1) == '!')))
        fail(Fault::Misuse, "the router cannot see into a /*! comment, whose SQL the server would run");
      for (int depth = 1; depth != 0 && at_ < sql_.size();) {
        if (take("*/"))
          --depth;
        else if (dialect_ == Dialect::Postgresql && take("/*"))
          ++depth;
        else
          ++at_;
      }
    } else {
      return false;
    }
    return true;
  }

  void take_quoted(char end, bool has_backslashes) {
    for (++at_; at_ < sql_.size(); ++at_) {
      if ((has_backslashes && peek() == '\\') || (peek() == end && peek(1) == end && end != ']'))
        ++at_;
      else if (take({&end, 1}))
        return;
    }
    fail(Fault::Sql, "a quote in the SQL is not closed");
  }

  bool take_dollar_quoted() {
    size_t size = 1;
    while (continues_word(peek(size)) && peek(size) != '$') ++size;
    if (peek(size++) != '$') return false;
    const size_t end = sql_.find(sql_.substr(at_, size), at_ + size);
    if (end == std::string_view::npos) fail(Fault::Sql, "a dollar quote in the SQL is not closed");
    at_ = end + size;
    return true;
  }

  Token::Kind scan() {
    using Kind = Token::Kind;
    const char first = peek();
    const bool is_postgresql = dialect_ == Dialect::Postgresql;
    if (starts_word(first) && peek(1) == '\'') {
      ++at_;
      take_quoted('\'', dialect_ == Dialect::Mysql || (is_postgresql && (first | 0x20) == 'e'));
      return Kind::Literal;
    }
    if (first == '\'' || (first == '"' && dialect_ == Dialect::Mysql)) {
      take_quoted(first, dialect_ == Dialect::Mysql);
      return Kind::Literal;
    }
    if (first == '"' || (first == '`' && !is_postgresql) || (first == '[' && dialect_ == Dialect::Sqlite)) {
      take_quoted(first == '[' ? ']' : first, false);
      return Kind::QuotedName;
    }
    if (starts_word(first)) {
      take_while(continues_word);
      return Kind::Word;
    }
    if (is_digit(first)) {
      take_while([](char c) { return continues_word(c) || c == '.'; });
      return Kind::Literal;
    }
    if (take("::") || (is_postgresql && take("??"))) return Kind::Symbol;
    if (first == '?' || (is_postgresql && first == '$' && is_digit(peek(1)))) {
      ++at_;
      take_while(is_digit);
      return Kind::Parameter;
    }
    if (is_postgresql && first == '$' && take_dollar_quoted()) return Kind::Literal;
    ++at_;
    return Kind::Symbol;
  }

  std::string_view sql_;
  Dialect dialect_;
  size_t at_ = 0;
};

void number_parameters(std::vector<Token>& tokens) {
  // Beside $1, a question mark is PostgreSQL's operator.
  const bool has_dollars = std::ranges::any_of(tokens, [](const Token& token) {
    return token.kind == Token::Kind::Parameter && token.text[0] == '$';
  });
  size_t count = 0;
  for (Token& token : tokens) {
    if (token.kind != Token::Kind::Parameter) continue;
    if (has_dollars && token.text[0] == '?') {
      token.kind = Token::Kind::Symbol;
      continue;
    }
    token.parameter = token.text.size() == 1 ? count : parse_integer(token.text.substr(1)).value_or(0) - 1;
    count = std::max(count, token.parameter + 1);
  }
}

void match_brackets(std::vector<Token>& tokens) {
  std::vector<size_t> open;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const bool is_in_case = !open.empty() && tokens[open.back()].is("case");
    if (tokens[at].is_any({"(", "["}) ||
        (tokens[at].is("case") && (at == 0 || !tokens[at - 1].is_any({"end", "."})))) {
      open.push_back(at);
      if (open.size() > kDeepestNesting) fail(Fault::TooBig, "the SQL is nested more than 200 deep");
    } else if (tokens[at].is_any({")", "]"}) || (is_in_case && tokens[at].is("end"))) {
      if (open.empty()) fail(Fault::Sql, "a bracket in the SQL closes nothing");
      tokens[open.back()].extent = at - open.back() + 1;
      open.pop_back();
    }
  }
  if (!open.empty()) fail(Fault::Sql, "a bracket or CASE in the SQL is not closed");
}

}  // namespace

Dialect dialect_of(Engine engine) {
  return engine == Engine::Postgresql ? Dialect::Postgresql
         : engine == Engine::Mysql    ? Dialect::Mysql
                                      : Dialect::Sqlite;
}

std::string lower_case(std::string name) {
  std::ranges::transform(name, name.begin(), lower);
  return name;
}

bool same_name(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, lower, lower);
}

bool Token::is_any(Words words) const {
  return std::ranges::any_of(words, [&](std::string_view word) { return is(word); });
}

std::string Token::name() const {
  if (kind != Kind::QuotedName) return std::string(text);
  std::string plain;
  for (size_t at = 1; at + 1 < text.size(); at += text[at] == text.back() ? 2 : 1) plain += text[at];
  return plain;
}

std::vector<Token> tokenize(std::string_view sql, Dialect dialect) {
  Lexer lexer(sql, dialect);
  std::vector<Token> tokens;
  for (Token token = lexer.next(); !token.text.empty(); token = lexer.next()) tokens.push_back(token);
  number_parameters(tokens);
  match_brackets(tokens);
  return tokens;
}

Token first_keyword(std::string_view sql, Dialect dialect) {
  Lexer lexer(sql, dialect);
  Token token = lexer.next();
  while (token.is("(")) token = lexer.next();
  return token;
}

std::vector<Tokens> split_statements(Tokens tokens) {
  std::vector<Tokens> statements;
  size_t start = 0;
  bool has_body = false;
  int blocks = 0;
  for (size_t at = 0; at <= tokens.size(); at += token_at(tokens, at).extent) {
    const Token& token = token_at(tokens, at);
    if (at == tokens.size() || (token.is(";") && blocks == 0)) {
      if (at != start) statements.push_back(tokens.subspan(start, at - start));
      start = at + 1;
      has_body = false;
    } else if (token.is_any({"trigger", "procedure", "function"})) {
      has_body = has_body || tokens[start].is("create");
    } else if (has_body && token.is("begin")) {
      ++blocks;
    } else if (blocks > 0 && token.is("end") &&
               !token_at(tokens, at + 1).is_any({"if", "loop", "while", "repeat"})) {
      --blocks;
    }
  }
  return statements;
}

std::string_view source_of(Tokens tokens) {
  if (tokens.empty()) return {};
  return {tokens.front().text.data(), tokens.back().text.data() + tokens.back().text.size()};
}

size_t find_word(Tokens tokens, Words words, size_t from) {
  for (size_t at = from; at < tokens.size(); at += tokens[at].extent) {
    // After a dot it is a column, and after IS DISTINCT, FROM is an operator.
    const Token& before = token_at(tokens, at - 1);
    if (tokens[at].is_any(words) && !before.is(".") && !(tokens[at].is("from") && before.is("distinct")))
      return at;
  }
  return tokens.size();
}

std::vector<Tokens> split_at(Tokens tokens, std::string_view separator) {
  std::vector<Tokens> parts;
  for (size_t start = 0; start < tokens.size();) {
    const size_t end = find_word(tokens, {separator}, start);
    parts.push_back(tokens.subspan(start, end - start));
    start = end + 1;
  }
  return parts;
}

const Token& token_at(Tokens tokens, size_t position) {
  static constexpr Token kNone{};
  return position < tokens.size() ? tokens[position] : kNone;
}

std::string with_numbered_parameters(std::string_view sql) {
  std::string numbered;
  const char* copied = sql.data();
  for (const Token& token : tokenize(sql, Dialect::Postgresql)) {
    if (token.kind != Token::Kind::Parameter && !token.is("??")) continue;
    numbered.append(copied, token.text.data());
    numbered += token.is("??") ? "?" : " $" + std::to_string(token.parameter + 1);
    copied = token.text.data() + token.text.size();
  }
  return numbered.append(copied, sql.data() + sql.size());
}

bool is_routable(std::string_view sql, Dialect dialect) {
  return first_keyword(sql, dialect)
      .is_any(
          {"select", "insert", "update", "delete", "with", "values", "replace", "merge", "table", "explain"});
}

}  // namespace skerry::shard
