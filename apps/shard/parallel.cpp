#include "parallel.h"

#include <future>

#include "errors.h"
#include "trace.h"

namespace skerry::shard {

Failures try_in_parallel(size_t count, const std::function<void(size_t)>& work) {
  Failures failures(count);
  const auto attempt = [&, counts = Trace::counts](size_t number) {
    Trace::counts = counts;
    try {
      work(number);
    } catch (const ShardError& error) {
      failures[number] = error;
    }
  };
  // Their destructors wait, so no thread outlives an exception.
  std::vector<std::future<void>> others;
  for (size_t number = 1; number < count; ++number)
    others.push_back(std::async(std::launch::async, attempt, number));
  if (count != 0) attempt(0);
  const InPhase waiting(&Timing::execute);
  for (std::future<void>& other : others) other.get();
  return failures;
}

void throw_any(const Failures& failures) {
  std::vector<ShardError> errors;
  for (const std::optional<ShardError>& failure : failures) {
    if (failure) errors.push_back(*failure);
  }
  if (!errors.empty()) throw combine(errors);
}

}  // namespace skerry::shard
