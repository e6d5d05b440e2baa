#include "model.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "skerry/skerry.h"

namespace skerry::notes {
namespace {

class SqlModel final : public Model {
 public:
  SqlModel(std::string name, const DownloadNotice& on_download) : name_(std::move(name)) {
    connection_.set(Switch::Files, true);
    if (on_download) {
      connection_.set_hooks({.may_download = [on_download](const std::string& model) {
        on_download(model);
        return true;
      }});
    }
    Statement about =
        connection_.prepare("SELECT embed_model(?1) ->> 'fingerprint', embed_model(?1) ->> 'dimensions'");
    about.bind_all(name_).step();
    fingerprint_ = about.column(0).bytes();
    dimensions_ = static_cast<size_t>(about.column(1).integer());
  }

  std::string fingerprint() const override { return fingerprint_; }
  size_t dimensions() const override { return dimensions_; }

  std::vector<float> embed(std::span<const std::string> texts) override {
    constexpr size_t kMostTextsAtOnce = 512;
    const std::lock_guard lock(mutex_);
    std::vector<float> vectors(texts.size() * dimensions_);
    for (size_t first = 0; first < texts.size(); first += kMostTextsAtOnce)
      embed_some(texts.subspan(first, std::min(kMostTextsAtOnce, texts.size() - first)),
                 &vectors[first * dimensions_]);
    return vectors;
  }

 private:
  /// In one statement, so that embed() gets them as a batch and spreads them over its threads.
  void embed_some(std::span<const std::string> texts, float* out) {
    std::string sql = "SELECT embed(?, column1) FROM (VALUES (?)";
    for (size_t i = 1; i < texts.size(); ++i) sql += ", (?)";
    Statement select = connection_.prepare(sql + ')');
    int parameter = 1;
    select.bind(parameter, ValueView(name_));
    for (const std::string& text : texts) select.bind(++parameter, ValueView(text));
    for (; select.step(); out += dimensions_)
      std::memcpy(out, select.column(0).bytes().data(), dimensions_ * sizeof(float));
  }

  std::string name_;
  std::mutex mutex_;
  Connection connection_ = Database(":memory:").connect();
  std::string fingerprint_;
  size_t dimensions_ = 0;
};

}  // namespace

std::shared_ptr<Model> load_model(const std::string& name, const DownloadNotice& on_download) {
  return std::make_shared<SqlModel>(name, on_download);
}

}  // namespace skerry::notes
