#include "mcp/message.h"

#include <nlohmann/json.hpp>

namespace skerry::mcp {
namespace {

using Json = nlohmann::json;
using Code = ProtocolError::Code;

constexpr int kMostNesting = 64;
constexpr size_t kMostBatched = 100;
constexpr size_t kMostIdBytes = 1024;
constexpr std::string_view kVersionKey = "io.modelcontextprotocol/protocolVersion";
constexpr std::string_view kCapabilitiesKey = "io.modelcontextprotocol/clientCapabilities";

/// Empty unless the value can be an id.
std::string id_text(const Json& id) {
  const std::string text = id.is_string() || id.is_number() ? id.dump() : "";
  return text.size() <= kMostIdBytes ? text : "";
}

/// Null if there is none, or `object` is something else.
const Json& member_of(const Json& object, std::string_view key) {
  static const Json kNone;
  const auto found = object.find(key);
  return found != object.end() ? *found : kNone;
}

std::string text_of(const Json& value) { return value.is_string() ? value.get<std::string>() : ""; }

/// Told before parsing, since copying or printing a value takes stack for each level.
bool nests_too_deeply(std::string_view line) {
  int depth = 0;
  bool is_quoted = false;
  for (size_t i = 0; i < line.size() && depth <= kMostNesting; ++i) {
    const char c = line[i];
    if (c == '\\') ++i;
    if (c == '"') is_quoted = !is_quoted;
    if (!is_quoted) depth += static_cast<int>(c == '[' || c == '{') - static_cast<int>(c == ']' || c == '}');
  }
  return depth > kMostNesting;
}

/// The id of a message that is refused as a whole, so that its sender need not wait in vain.
std::string salvage_id(std::string_view line) {
  std::string id;
  bool follows_key = false;
  const auto keeps = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (depth != 1) return depth == 0;
    if (follows_key && event == Json::parse_event_t::value) id = id_text(parsed);
    follows_key = event == Json::parse_event_t::key && text_of(parsed) == "id";
    return event == Json::parse_event_t::key;
  };
  std::ignore = Json::parse(line, keeps, false);
  return id;
}

Request malformed(const std::string& id, Code code, std::string message) {
  return {.id = id.empty() ? "null" : id, .error = ProtocolError{code, std::move(message)}};
}

/// Returns what is wrong with them, if anything is.
std::string read_params(Json params, Request& request) {
  if (!params.is_object() && !params.is_null()) return "params must be an object";
  request.offered_version = text_of(member_of(params, "protocolVersion"));
  request.cancelled_id = id_text(member_of(params, "requestId"));
  if (request.method == "initialize")
    return request.offered_version.empty() ? "protocolVersion must be a string" : "";

  const Json& meta = member_of(params, "_meta");
  if (meta.contains(kVersionKey) || request.method == "server/discover") {
    if (!member_of(meta, kVersionKey).is_string() || !member_of(meta, kCapabilitiesKey).is_object())
      return "_meta must hold " + std::string(kVersionKey) + " and " + std::string(kCapabilitiesKey);
    request.own_version = text_of(member_of(meta, kVersionKey));
  }
  if (request.method != "tools/call") return "";
  request.tool = text_of(member_of(params, "name"));
  if (request.tool.empty()) return "name must be that of a tool";
  Json& arguments = params["arguments"];
  if (arguments.is_null()) arguments = Json::object();
  if (!arguments.is_object()) return "arguments must be an object";
  request.arguments = std::make_shared<const Json>(std::move(arguments));
  return "";
}

Request read_request(Json& message) {
  Request request{.id = id_text(member_of(message, "id")), .method = text_of(member_of(message, "method"))};
  if (text_of(member_of(message, "jsonrpc")) != "2.0" || request.method.empty())
    return malformed(request.id, Code::InvalidRequest, R"(a request has "jsonrpc": "2.0" and a method)");
  if (message.contains("id") && request.id.empty())
    return malformed("", Code::InvalidRequest, "an id is a number or a short string");
  if (std::string fault = read_params(std::move(message["params"]), request); !fault.empty())
    request.error = ProtocolError{Code::InvalidParams, std::move(fault)};
  return request;
}

}  // namespace

Message parse_message(std::string_view line) {
  const auto refuse = [&](const std::string& why) {
    return Message{{malformed(salvage_id(line), Code::InvalidRequest, why)}};
  };
  if (line.size() > kMostMessageBytes)
    return refuse("the message is over " + std::to_string(kMostMessageBytes >> 20) + " MB");
  if (nests_too_deeply(line))
    return refuse("the message nests over " + std::to_string(kMostNesting) + " levels");
  Json parsed;
  try {
    parsed = Json::parse(line);
  } catch (const Json::parse_error& error) {
    return {
        {malformed("", Code::Parse, "the line is not JSON in UTF-8, at byte " + std::to_string(error.byte))}};
  } catch (const Json::out_of_range&) {
    return refuse("a number in the message is too large");
  }

  Message message{{}, parsed.is_array()};
  const auto add = [&](Json& one) {
    const bool is_response = !one.contains("method") && (one.contains("result") || one.contains("error"));
    if (!is_response) message.requests.push_back(read_request(one));
  };
  if (!message.is_batch) {
    add(parsed);
  } else if (parsed.empty() || parsed.size() > kMostBatched) {
    return refuse("a batch has from 1 to " + std::to_string(kMostBatched) + " requests");
  } else {
    for (Json& one : parsed) add(one);
  }
  return message;
}

}  // namespace skerry::mcp
