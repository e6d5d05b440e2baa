#include "errors.h"

namespace skerry::shard {

ShardError combine(std::span<const ShardError> errors) {
  Fault fault = errors[0].fault();
  std::string message;
  std::vector<std::string> shards;
  std::string previous_cause;
  for (const ShardError& error : errors) {
    if (error.fault() == Fault::Uncertain) fault = Fault::Uncertain;
    shards.insert(shards.end(), error.shards().begin(), error.shards().end());
    const std::string text = error.what();
    const size_t colon = error.shards().empty() ? 0 : std::min(text.find(':'), text.size());
    const std::string cause = text.substr(colon);
    if (cause != previous_cause)
      message += (message.empty() ? "" : "; ") + text;
    else if (colon != 0)
      message += "; so too " + text.substr(0, colon);
    previous_cause = cause;
  }
  return {fault, message, std::move(shards)};
}

}  // namespace skerry::shard
