#include "model.h"

#include <cstring>
#include <mutex>

#include "skerry/skerry.h"

namespace skerry::notes {
namespace {

class SqlModel final : public Model {
 public:
  SqlModel(std::string name, const DownloadNotice& on_download) : name_(std::move(name)) {
    connection_.execute("CREATE TABLE texts(text)");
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
    const std::lock_guard lock(mutex_);
    // From a table, embed() gets the texts in batches, which it spreads over its threads. It is never
    // committed.
    const Transaction scratch(connection_);
    Statement insert = connection_.prepare("INSERT INTO texts VALUES (?)");
    for (const std::string& text : texts) insert.run(text);

    std::vector<float> vectors(texts.size() * dimensions_);
    float* out = vectors.data();
    Statement select = connection_.prepare("SELECT embed(?, text) FROM texts");
    select.bind_all(name_);
    while (const Batch batch = select.next_batch()) {
      for (size_t row = 0; row < batch.size(); ++row, out += dimensions_)
        std::memcpy(out, batch.column(0)[row].bytes().data(), dimensions_ * sizeof(float));
    }
    return vectors;
  }

 private:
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
