#include "directory/directory.h"

#include "errors.h"
#include "key.h"
#include "trace.h"

namespace skerry::shard {
namespace {

std::unique_ptr<Store> open_store(const Config& config) {
  if (config.directory.engine == Engine::Skerry) return open_embedded_store(config);
#ifdef SKERRY_HAS_HIREDIS
  return open_redis_store(config);
#else
  fail(Fault::Config, "this build lacks hiredis, the client library for Valkey and Redis");
#endif
}

}  // namespace

std::optional<Claim> Claim::parse(const std::string& value) {
  const size_t space = value.find(' ');
  if (space == std::string::npos) return std::nullopt;
  return Claim{value.substr(space + 1), parse_integer(std::string_view(value).substr(0, space)).value_or(0)};
}

Counter Counter::parse(const std::string& value) {
  const size_t space = value.find(' ');
  return {parse_integer(value.substr(0, space)).value_or(0),
          parse_integer(value.substr(space + 1)).value_or(0)};
}

Directory::Directory(const Config& config) : store_(open_store(config)) {}

Reply Directory::apply(const Request& request) {
  const InPhase phase(&Timing::directory);
  Trace::count(&Trace::Counts::directory_calls);
  return store_->apply(request);
}

Reply Directory::apply_in(const Topology& topology, Request request) {
  request.expected.insert(request.expected.end(),
                          {{fields::kStamp, topology.stamp()}, {fields::kWhole, Store::kIncarnation}});
  Reply reply = apply(request);
  if (reply.is_applied) return reply;
  if (state().is_current(topology)) return reply;
  // Another process may have rebuilt it in a new file.
  store_->reconnect();
  if (const State anew = state();
      anew.is_whole && anew.topology && anew.topology->generation > topology.generation)
    fail(Fault::Stale, "the topology has changed");
  fail(Fault::DirectoryLost,
       "the directory is empty, or has restarted and may have lost entries; run recover");
}

Directory::State Directory::state() {
  const Reply reply =
      apply({.expected = {{fields::kWhole, Store::kIncarnation}}, .reads = {fields::kTopology}});
  if (reply.values[0].empty()) return {};
  return {Topology::parse(reply.values[0]), reply.is_applied};
}

}  // namespace skerry::shard
