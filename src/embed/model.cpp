#include "embed/model.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <numeric>

#include "base/fail.h"
#include "base/float_vector.h"
#include "base/on_exit.h"
#include "base/thread_pool.h"
#include "embed/json_file.h"
#include "storage/checksum.h"

namespace skerry::embed {
namespace {

constexpr size_t kCacheBytes = size_t{16} << 20;
/// Short texts run together, so that the weights are read once for all. Beyond this that gains nothing.
constexpr size_t kGroupTokens = 256;

/// Appends the direction of the sum of some rows. False if it has none.
bool append_direction(const float* rows, size_t count, size_t dimensions, std::vector<float>& out) {
  std::vector<double> sum(dimensions);
  for (size_t row = 0; row < count; ++row) {
    for (size_t i = 0; i < dimensions; ++i) sum[i] += rows[row * dimensions + i];
  }
  const double length = std::sqrt(std::inner_product(sum.begin(), sum.end(), sum.begin(), 0.0));
  if (!std::isnormal(length)) return false;
  for (const double part : sum) out.push_back(static_cast<float>(part / length));
  return true;
}

}  // namespace

std::shared_ptr<Model> Model::open(const ModelFiles& files) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<Model>> in_use;
  const std::string stamp = files.stamp();
  {
    const std::lock_guard lock(mutex);
    std::erase_if(in_use, [](const auto& entry) { return entry.second.expired(); });
    if (std::shared_ptr<Model> known = in_use[stamp].lock()) return known;
  }
  auto model = std::make_shared<Model>(files, JsonFile(files.path_of(kTokenizerFile)));
  const std::lock_guard lock(mutex);
  in_use[stamp] = model;
  return model;
}

Model::Model(const ModelFiles& files, const JsonFile& tokenizer_file)
    : precision_(files.precision),
      recipe_(files),
      tokenizer_(tokenizer_file, recipe_.lowers_case),
      weights_(files),
      cache_(kCacheBytes) {
  if (most_tokens() <= tokenizer_.frame_size())
    fail(ErrorCode::InputFile, "{}: a limit of {} tokens leaves no room for text", files.folder,
         most_tokens());
  const uint64_t parts[] = {weights_.checksum(),           tokenizer_file.checksum(),
                            precision_ == Precision::Int8, recipe_.pooling == Pooling::Mean,
                            recipe_.most_tokens,           recipe_.lowers_case};
  fingerprint_ = storage::checksum({reinterpret_cast<const char*>(parts), sizeof parts});

  // A first run shows that the parts fit together.
  const Tokens sample = tokenize("a", [] {});
  const Tokens* const group[] = {&sample};
  dimensions_ = compute(group).size();
  if (dimensions_ > kMostDimensions)
    fail(ErrorCode::Unsupported, "{} gives {} dimensions, and the most is {}", weights_.path(), dimensions_,
         kMostDimensions);
}

std::vector<float> Model::compute(Group group) const {
  std::vector<int64_t> tokens;
  for (const Tokens* text : group) tokens.insert(tokens.end(), text->begin(), text->end());
  // Only a tokenizer that adds no tokens of its own can give none.
  if (tokens.empty()) return std::vector<float>(group.size() * dimensions_);
  const Activations result = weights_.run(tokens, group.size());
  if (dimensions_ != 0 && result.dimensions != dimensions_)
    fail(ErrorCode::InputFile, "{} gives vectors of varying dimension", weights_.path());
  std::vector<float> vectors;
  for (size_t text = 0; text < group.size(); ++text) {
    if (!append_direction(&result.values[text * result.rows * result.dimensions],
                          recipe_.pooling == Pooling::Mean ? result.rows : 1, result.dimensions, vectors))
      fail(ErrorCode::InputFile, "{} gives a vector that is zero or not finite", weights_.path());
  }
  return vectors;
}

// Dynamic quantization scales by the range of a whole batch, and a file's name does not prove that it has
// none.
bool Model::is_unmoved_by_neighbours() const {
  if (precision_ == Precision::Int8) return false;
  Tokens first = tokenize("one small sample", [] {});
  Tokens second = tokenize("1984: rivers, rain!", [] {});
  if (first.empty() || second.size() < first.size()) return false;
  second.resize(first.size());
  const Tokens* const pair[] = {&first, &second};
  std::vector<float> apart = compute(Group(pair).first(1));
  std::ranges::copy(compute(Group(pair).last(1)), std::back_inserter(apart));
  try {
    return compute(pair) == apart;
  } catch (const Error&) {
    // The graph was exported for one text at a time.
    return false;
  }
}

std::vector<Model::Group> Model::split_into_groups(std::vector<const Tokens*>& texts, size_t threads) {
  // The longest go first, so that the threads finish together.
  std::ranges::stable_sort(texts, std::greater(), &Tokens::size);
  const auto may_group = [&] {
    std::call_once(has_tried_groups_, [&] { takes_groups_ = is_unmoved_by_neighbours(); });
    return takes_groups_;
  };
  const size_t most_texts = (texts.size() + threads - 1) / threads;
  std::vector<Group> groups;
  for (Group rest = texts; !rest.empty(); rest = rest.subspan(groups.back().size())) {
    const size_t length = rest[0]->size();
    size_t count = 1;
    while (count < std::min(rest.size(), most_texts) && rest[count]->size() == length &&
           (count + 1) * length <= kGroupTokens && may_group())
      ++count;
    groups.push_back(rest.first(count));
  }
  return groups;
}

void Model::embed(std::span<const std::string_view> texts, float* out, size_t threads,
                  FunctionRef<void()> check) {
  std::vector<Tokens> tokens(texts.size());
  const auto place_of = [&](const Tokens* text) { return out + (text - tokens.data()) * dimensions_; };
  std::vector<const Tokens*> missing;
  std::unordered_map<std::string_view, const Tokens*> first_copies;
  std::vector<std::pair<const Tokens*, const Tokens*>> repeats;
  for (size_t i = 0; i < texts.size(); ++i) {
    const Tokens* text = &(tokens[i] = tokenize(texts[i], check));
    if (cache_.find(*text, place_of(text))) continue;
    const auto [first, is_new] = first_copies.emplace(VectorCache::key_of(*text), text);
    is_new ? missing.push_back(text) : void(repeats.emplace_back(first->second, text));
  }

  const std::vector<Group> groups = split_into_groups(missing, threads);
  std::atomic<size_t> next{0};
  run_in_parallel(std::min(threads, groups.size()), [&](size_t /*worker*/) {
    // After a failure, the other threads find nothing left.
    const OnExit stop_all([&] { next = groups.size(); });
    for (size_t own = next++; own < groups.size(); own = next++) {
      check();
      const std::vector<float> vectors = compute(groups[own]);
      std::span<const float> rest = vectors;
      for (const Tokens* text : groups[own]) {
        std::ranges::copy(rest.first(dimensions_), place_of(text));
        cache_.add(*text, rest.first(dimensions_));
        rest = rest.subspan(dimensions_);
      }
    }
  });
  for (const auto& [first, repeat] : repeats) std::copy_n(place_of(first), dimensions_, place_of(repeat));
}

}  // namespace skerry::embed
