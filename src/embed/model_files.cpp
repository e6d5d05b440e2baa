#include "embed/model_files.h"

#include <algorithm>

#include "base/fail.h"
#include "embed/hugging_face.h"
#include "functions/ascii.h"
#include "io/environment.h"
#include "io/folder.h"

namespace skerry::embed {
namespace {

using PathKind = io::PathStatus::Kind;

/// One side of the slash, by the hub's own rules.
bool is_hub_word(std::string_view word) {
  constexpr size_t kLongest = 96;
  const auto is_edge = [](char c) { return functions::is_alphanumeric(c) || c == '_'; };
  return !word.empty() && word.size() <= kLongest && is_edge(word.front()) && is_edge(word.back()) &&
         std::ranges::all_of(word, [&](char c) { return is_edge(c) || c == '-' || c == '.'; }) &&
         word.find("..") == word.npos && word.find("--") == word.npos;
}

/// Picks the weights. Returns the first file that is needed and missing, or else nothing.
std::optional<std::string_view> complete(ModelFiles& files) {
  const auto is_there = [&](std::string_view file) {
    return io::status_of(files.path_of(file)).kind != PathKind::Missing;
  };
  if (const auto* missing = std::ranges::find_if_not(kRequiredFiles, is_there);
      missing != std::end(kRequiredFiles))
    return *missing;
  const std::span<const std::string_view> choices = weight_files(files.precision);
  const auto weights = std::ranges::find_if(choices, is_there);
  if (weights == choices.end()) return choices.front();
  files.weights = *weights;
  return std::nullopt;
}

}  // namespace

std::string_view name_of(Precision precision) { return precision == Precision::Int8 ? "int8" : "float32"; }

std::span<const std::string_view> weight_files(Precision precision) {
  static constexpr std::string_view kFloat32[] = {"onnx/model.onnx", "model.onnx"};
  static constexpr std::string_view kInt8[] = {
      "onnx/model_quantized.onnx",         "onnx/model_int8.onnx", "onnx/model_quint8_avx2.onnx",
      "onnx/model_qint8_avx512_vnni.onnx", "model_quantized.onnx", "model_int8.onnx"};
  if (precision == Precision::Int8) return kInt8;
  return kFloat32;
}

ModelName::ModelName(std::string_view text) : place(text) {
  for (const Precision choice : {Precision::Float32, Precision::Int8}) {
    const std::string ending = ':' + std::string(name_of(choice));
    if (!text.ends_with(ending)) continue;
    place.resize(text.size() - ending.size());
    precision = choice;
  }
  if (place.empty() || place.find('\0') != std::string::npos)
    fail(ErrorCode::Sql, "a model's name is empty or has a zero byte");
}

bool ModelName::suits_hub() const {
  const std::string_view whole = place;
  const size_t slash = whole.find('/');
  return slash != std::string_view::npos && is_hub_word(whole.substr(0, slash)) &&
         is_hub_word(whole.substr(slash + 1));
}

std::string ModelFiles::stamp_of(std::string_view file) const {
  const io::PathStatus status = io::status_of(path_of(file));
  return status.identity + ':' + std::to_string(status.size) + ':' + std::to_string(status.changed_ns) + ' ';
}

std::string ModelFiles::stamp() const {
  std::string stamp(name_of(precision));
  const auto add = [&](std::string_view file) { stamp += stamp_of(file); };
  add(weights);
  std::ranges::for_each(kRequiredFiles, add);
  std::ranges::for_each(kOptionalFiles, add);
  return stamp;
}

ModelFiles files_in_folder(const ModelName& name) {
  if (io::status_of(name.place).kind != PathKind::Folder) {
    fail(ErrorCode::InputFile,
         "no model '{}': it is neither a folder nor a hub's owner/name, either of which may end in :int8",
         name.place);
  }
  ModelFiles files{name.place, {}, name.precision};
  if (const std::optional<std::string_view> missing = complete(files))
    fail(ErrorCode::InputFile, "the model's folder {} has no {}", name.place, *missing);
  return files;
}

std::optional<ModelFiles> find_in_caches(const ModelName& name) {
  for (const bool is_own : {true, false}) {
    ModelFiles files{
        is_own ? download_folder(name) : hugging_face_snapshot(name.place), {}, name.precision, is_own};
    if (!files.folder.empty() && !complete(files)) return files;
  }
  return std::nullopt;
}

std::string download_folder(const ModelName& name) {
  const std::string cache = io::cache_home();
  return cache.empty() ? cache : cache + "/skerry/models/" + name.place;
}

}  // namespace skerry::embed
