#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace skerry::notes {

/// Turns texts into vectors, which are compared by their cosine.
class Model {
 public:
  virtual ~Model() = default;

  /// Equal for two models only if their vectors may be mixed.
  virtual std::string fingerprint() const = 0;
  virtual size_t dimensions() const = 0;
  /// One vector after another.
  virtual std::vector<float> embed(std::span<const std::string> texts) = 0;
};

/// Told the model's name just before a download. Without one, nothing is downloaded.
using DownloadNotice = std::function<void(const std::string&)>;
using ModelLoader = std::function<std::shared_ptr<Model>(const std::string& name, const DownloadNotice&)>;

/// By SQL's embed(), which takes the same names.
std::shared_ptr<Model> load_model(const std::string& name, const DownloadNotice& on_download);

}  // namespace skerry::notes
