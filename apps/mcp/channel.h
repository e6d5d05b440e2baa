#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace skerry::mcp {

/// Standard input and output, a line at a time. From its making, whatever else the process prints goes to
/// standard error.
class Channel {
 public:
  Channel();

  /// Keeps only the start of a line that is over kMostMessageBytes. Nothing at the end of the input.
  std::optional<std::string> receive();
  /// Any thread may call it.
  void send(std::string line);
  /// Whether a line could not be sent, as when the client has gone.
  bool is_broken() const { return is_broken_; }

 private:
  bool fill();

  std::string buffer_;
  std::string_view unread_;
  int output_;
  std::mutex output_mutex_;
  std::atomic<bool> is_broken_ = false;
};

}  // namespace skerry::mcp
