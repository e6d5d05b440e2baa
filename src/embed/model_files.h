#pragma once

// Which files a model consists of, and where they are.

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace skerry::embed {

inline constexpr std::string_view kTokenizerFile = "tokenizer.json";
inline constexpr std::string_view kTokenizerConfigFile = "tokenizer_config.json";
inline constexpr std::string_view kNetworkConfigFile = "config.json";
inline constexpr std::string_view kSentenceConfigFile = "sentence_bert_config.json";
inline constexpr std::string_view kStagesFile = "modules.json";
inline constexpr std::string_view kPoolingFile = "1_Pooling/config.json";

inline constexpr std::string_view kRequiredFiles[] = {kNetworkConfigFile, kTokenizerFile};
inline constexpr std::string_view kOptionalFiles[] = {kTokenizerConfigFile, kSentenceConfigFile, kStagesFile,
                                                      kPoolingFile};

enum class Precision : bool { Float32, Int8 };

std::string_view name_of(Precision precision);
/// Where exporters put the weights, the most usual first.
std::span<const std::string_view> weight_files(Precision precision);

/// What a user calls a model: a folder or a hub's `owner/name`, perhaps with `:int8` or `:float32`.
struct ModelName {
  explicit ModelName(std::string_view text);

  /// Whether `place` is `owner/name`. Such a name is safe as part of a path and of a URL.
  bool suits_hub() const;

  std::string place;
  Precision precision = Precision::Float32;
};

struct ModelFiles {
  std::string folder;
  std::string_view weights;
  Precision precision;
  bool is_in_own_cache = false;

  std::string path_of(std::string_view file) const { return folder + '/' + std::string(file); }
  /// These change whenever that file does, and whenever any does.
  std::string stamp_of(std::string_view file) const;
  std::string stamp() const;
};

/// Throws ErrorCode::InputFile, naming what the folder lacks.
ModelFiles files_in_folder(const ModelName& name);
/// In Skerry's own cache, or else in Hugging Face's.
std::optional<ModelFiles> find_in_caches(const ModelName& name);
/// Where a download puts the model. Empty if the user has no home.
std::string download_folder(const ModelName& name);

}  // namespace skerry::embed
