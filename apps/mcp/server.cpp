#include "mcp/server.h"

#include <algorithm>
#include <array>
#include <memory>

#include "mcp/call_queue.h"
#include "mcp/channel.h"
#include "mcp/json_text.h"
#include "mcp/message.h"
#include "shell/quoting.h"
#include "skerry/database.h"

namespace skerry::mcp {
namespace {

/// These begin with initialize. The newest is first.
constexpr std::array<std::string_view, 4> kHandshakeVersions{"2025-11-25", "2025-06-18", "2025-03-26",
                                                             "2024-11-05"};
/// In this one, each request names its version.
constexpr const char* kStatelessVersion = "2026-07-28";
constexpr std::string_view kCapabilities = R"({"tools":{}})";
constexpr size_t kMostErrorBytes = 2000;
constexpr size_t kMostEchoedNameBytes = 100;

/// The responses to one message. They are sent when the last of its calls lets go of this.
class Responses {
 public:
  Responses(Channel& channel, bool is_batch) : channel_(channel), is_batch_(is_batch) {}
  ~Responses() {
    if (!responses_.empty()) channel_.send(is_batch_ ? json_array(responses_) : std::move(responses_[0]));
  }

  void add(const std::string& id, std::string_view key, std::string_view json) {
    const std::lock_guard lock(mutex_);
    responses_.push_back(JsonObject().add("jsonrpc", "2.0").add_json("id", id).add_json(key, json).text());
  }

 private:
  Channel& channel_;
  bool is_batch_;
  std::mutex mutex_;
  std::vector<std::string> responses_;
};

std::string server_info() { return JsonObject().add("name", "skerry").add("version", version()).text(); }

std::string error_json(const ProtocolError& error) {
  JsonObject json;
  json.add("code", static_cast<int>(error.code)).add("message", error.message);
  if (!error.data.empty()) json.add_json("data", error.data);
  return json.text();
}

/// A result with what the request's version wants in each.
JsonObject start_result(const Request& request) {
  JsonObject result;
  if (!request.own_version) return result;
  result.add("resultType", "complete");
  result.add_json("_meta", JsonObject().add_json("io.modelcontextprotocol/serverInfo", server_info()).text());
  // No client should keep these, since the next server may be started with other options.
  if (request.method == "server/discover" || request.method == "tools/list")
    result.add("ttlMs", 0).add("cacheScope", "private");
  return result;
}

std::string describe_tool(const Tool& tool) {
  JsonObject annotations;
  annotations.add("title", tool.title)
      .add_flag("readOnlyHint", tool.effect == Tool::Effect::Reads)
      .add_flag("destructiveHint", tool.effect == Tool::Effect::Changes)
      .add_flag("idempotentHint", tool.effect == Tool::Effect::Reads)
      .add_flag("openWorldHint", false);
  return JsonObject()
      .add("name", tool.name)
      .add("title", tool.title)
      .add("description", tool.description)
      .add_json("inputSchema", input_schema(tool.parameters))
      .add_json("annotations", annotations.text())
      .text();
}

std::string call_tool(const Tool& tool, const Request& request) {
  JsonObject result = start_result(request);
  std::string text;
  try {
    text = tool.run(Arguments(tool.parameters, *request.arguments));
    result.add_flag("isError", false).add_json("structuredContent", text);
  } catch (const std::exception& error) {
    text = shortened(error.what(), kMostErrorBytes);
    result.add_flag("isError", true);
  }
  return result.add_json("content", json_array({JsonObject().add("type", "text").add("text", text).text()}))
      .text();
}

class Server {
 public:
  explicit Server(const Service& service) : service_(service), calls_(service) {}

  void run() {
    while (const std::optional<std::string> line = channel_.receive()) {
      if (line->find_first_not_of(" \t\r") != std::string::npos) take(parse_message(*line));
      if (channel_.is_broken()) throw std::runtime_error("the client no longer reads standard output");
    }
  }

 private:
  void take(const Message& message) {
    const auto responses = std::make_shared<Responses>(channel_, message.is_batch);
    for (const Request& request : message.requests) {
      if (request.id.empty()) {
        if (request.method == "notifications/cancelled") calls_.cancel(request.cancelled_id);
      } else if (const std::optional<ProtocolError> error = answer(request, responses)) {
        responses->add(request.id, "error", error_json(*error));
      }
    }
  }

  std::optional<ProtocolError> answer(const Request& request, const std::shared_ptr<Responses>& responses) {
    if (request.error) return request.error;
    if (request.own_version && *request.own_version != kStatelessVersion) {
      JsonObject data;
      data.add_texts("supported", {kStatelessVersion})
          .add("requested", shortened(*request.own_version, kMostEchoedNameBytes));
      return ProtocolError{ProtocolError::Code::UnsupportedVersion, "unsupported protocol version",
                           data.text()};
    }
    if (request.method == "tools/call") return start_call(request, responses);

    JsonObject result = start_result(request);
    if (request.method == "initialize") {
      const bool is_known = std::ranges::count(kHandshakeVersions, request.offered_version) != 0;
      result.add("protocolVersion", is_known ? request.offered_version : kHandshakeVersions[0]);
      introduce(result.add_json("serverInfo", server_info()));
    } else if (request.method == "server/discover") {
      introduce(result.add_texts("supportedVersions", {kStatelessVersion}));
    } else if (request.method == "tools/list") {
      std::vector<std::string> tools;
      for (const Tool& tool : service_.tools) tools.push_back(describe_tool(tool));
      result.add_json("tools", json_array(tools));
    } else if (request.method != "ping") {
      return ProtocolError{ProtocolError::Code::NoSuchMethod,
                           "there is no method " + shortened(request.method, kMostEchoedNameBytes)};
    }
    responses->add(request.id, "result", result.text());
    return std::nullopt;
  }

  void introduce(JsonObject& result) const {
    result.add_json("capabilities", kCapabilities).add("instructions", service_.instructions);
  }

  std::optional<ProtocolError> start_call(const Request& request,
                                          const std::shared_ptr<Responses>& responses) {
    const auto tool = std::ranges::find(service_.tools, request.tool, &Tool::name);
    if (tool == service_.tools.end()) {
      std::vector<std::string> names;
      for (const Tool& known : service_.tools) names.emplace_back(known.name);
      return ProtocolError{ProtocolError::Code::InvalidParams,
                           "there is no tool " + shortened(request.tool, kMostEchoedNameBytes) +
                               "; the tools are " + shell::comma_list(names)};
    }
    calls_.add(
        {request.id, [this, tool, request] { return channel_.is_broken() ? "" : call_tool(*tool, request); },
         [responses, id = request.id](const std::string& result) { responses->add(id, "result", result); }});
    return std::nullopt;
  }

  const Service& service_;
  Channel channel_;
  CallQueue calls_;
};

}  // namespace

void serve(const Service& service) { Server(service).run(); }

}  // namespace skerry::mcp
