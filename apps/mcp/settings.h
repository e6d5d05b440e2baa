#pragma once

#include <chrono>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace skerry::mcp {

struct Settings {
  /// Of the database, or of the folder of notes.
  std::string path;
  bool serves_notes = false;
  bool may_write = false;
  /// For the texts of vector and hybrid searches that name no model.
  std::string model;
  std::chrono::milliseconds time_limit = std::chrono::seconds(30);
  /// Of one result, as JSON. Some clients refuse one of over 25,000 tokens.
  size_t most_bytes = size_t{48} << 10;
  /// As for PRAGMA memory_limit. Empty for its default.
  std::string memory_limit;
  bool wants_help = false;
};

/// Kept free in a result for its keys, counts and notices.
inline constexpr size_t kReservedBytes = 1024;

class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

Settings parse_settings(std::span<char* const> arguments);
std::string_view usage_text();

}  // namespace skerry::mcp
