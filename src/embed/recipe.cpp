#include "embed/recipe.h"

#include <algorithm>

#include "base/fail.h"
#include "embed/json_file.h"

namespace skerry::embed {
namespace {

/// Returns whether the model has a pooling stage.
bool check_stages(const JsonFile& file) {
  bool pools = false;
  for (const Json stage : file.root().items()) {
    std::string_view kind = stage["type"].text().value_or("");
    kind.remove_prefix(kind.rfind('.') + 1);
    if (kind != "Transformer" && kind != "Pooling" && kind != "Normalize")
      fail(ErrorCode::Unsupported, "{}: a stage of the kind {} is not supported", file.path(), kind);
    pools |= kind == "Pooling";
  }
  return pools;
}

Pooling pooling_of(const JsonFile& file) {
  std::string modes(file.root()["pooling_mode"].text().value_or(""));
  file.root().for_each_member([&](std::string_view label, Json value) {
    if (constexpr std::string_view kPrefix = "pooling_mode_";
        label.starts_with(kPrefix) && value.truth() == true)
      modes.append(modes.empty() ? "" : " and ").append(label.substr(kPrefix.size()));
  });
  if (modes == "cls" || modes == "cls_token") return Pooling::FirstToken;
  if (modes == "mean" || modes == "mean_tokens") return Pooling::Mean;
  fail(ErrorCode::Unsupported, "{}: pooling by {} is not supported, only by the mean or the first token",
       file.path(), modes.empty() ? "nothing" : modes);
}

std::optional<double> limit_in(const JsonFile& file, std::string_view label) {
  const std::optional<double> limit = file.root()[label].number();
  if (limit && *limit < 1) fail(ErrorCode::InputFile, "{}: {} must be positive", file.path(), label);
  // A tokenizer without a limit states 1e30.
  constexpr double kLargestMeant = 1 << 20;
  return limit <= kLargestMeant ? limit : std::nullopt;
}

}  // namespace

Recipe::Recipe(const ModelFiles& files) {
  const bool pools = check_stages(JsonFile(files.path_of(kStagesFile)));
  if (const JsonFile file(files.path_of(kPoolingFile)); !file.root().is_null()) {
    pooling = pooling_of(file);
  } else if (pools) {
    fail(ErrorCode::InputFile, "the model's folder {} has no {}", files.folder, kPoolingFile);
  }

  const JsonFile sentences(files.path_of(kSentenceConfigFile));
  lowers_case = sentences.root()["do_lower_case"].truth().value_or(false);
  const std::optional<double> positions =
      limit_in(JsonFile(files.path_of(kNetworkConfigFile)), "max_position_embeddings");
  std::optional<double> stated = limit_in(sentences, "max_seq_length");
  if (!stated) stated = limit_in(JsonFile(files.path_of(kTokenizerConfigFile)), "model_max_length");
  constexpr double kBertPositions = 512;
  const double limit = stated.value_or(positions.value_or(kBertPositions));
  most_tokens = static_cast<size_t>(std::min(limit, positions.value_or(limit)));
}

}  // namespace skerry::embed
