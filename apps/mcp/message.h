#pragma once

// What a line of input asks for, in JSON-RPC 2.0.

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace skerry::mcp {

inline constexpr size_t kMostMessageBytes = size_t{4} << 20;

struct ProtocolError {
  enum class Code : int16_t {
    Parse = -32700,
    InvalidRequest = -32600,
    NoSuchMethod = -32601,
    InvalidParams = -32602,
    UnsupportedVersion = -32022,
  };

  Code code;
  std::string message;
  /// JSON, or empty.
  std::string data{};
};

struct Request {
  /// As JSON. Empty for a notification.
  std::string id{};
  std::string method{};
  /// Set if the message is malformed.
  std::optional<ProtocolError> error{};
  /// The version that initialize offers.
  std::string offered_version{};
  /// The version that a request names for itself, as each does in the revisions that have no handshake.
  std::optional<std::string> own_version{};
  /// Of tools/call. The arguments are an object.
  std::string tool{};
  std::shared_ptr<const nlohmann::json> arguments{};
  /// Of notifications/cancelled, as JSON.
  std::string cancelled_id{};
};

struct Message {
  /// Without any responses, since the server asks nothing.
  std::vector<Request> requests;
  bool is_batch = false;
};

/// Takes any bytes. Of a line over kMostMessageBytes, any start that is still over will do.
Message parse_message(std::string_view line);

}  // namespace skerry::mcp
