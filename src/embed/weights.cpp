#include "embed/weights.h"

#include <cstdio>

#include "base/bytes.h"
#include "base/fail.h"
#include "base/on_exit.h"
#include "files/module.h"
#include "io/output_file.h"
#include "io/process.h"
#include "storage/checksum.h"

namespace skerry::embed {
namespace {

/// An ONNX file cannot be larger.
constexpr size_t kMostGraphBytes = size_t{2} << 30;

/// Follows an optimized graph in its file.
struct Trailer {
  /// Stands for the ONNX file that it was made from, and for the version of the runtime.
  uint64_t source;
  uint64_t source_checksum;
  /// Of the graph, seeded with the number before.
  uint64_t checksum;
};

auto call_onnx(const std::string& path, const auto& action) {
  files::Mailbox mailbox;
  try {
    return mailbox.call_and_throw([&] { return action(mailbox); });
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", path, error.what());
  }
}

}  // namespace

Weights::Weights(const ModelFiles& files)
    : onnx_(files::module_entry<OnnxEntry>("onnx")), path_(files.path_of(files.weights)) {
  if (files.is_in_own_cache) {
    const std::string path = path_ + ".optimized";
    const uint64_t source = storage::checksum(files.stamp_of(files.weights) + onnx_.runtime_version());
    if (open_optimized(path, source)) return;
    try {
      write_optimized(path, source);
    } catch (const Error&) {
      // The cache may be read-only or full. A fault of the model's own shows again below.
    }
    if (open_optimized(path, source)) return;
  }
  open_graph();
}

Activations Weights::run(std::span<const int64_t> tokens, size_t texts) const {
  return call_onnx(path_, [&](files::Mailbox& mailbox) { return network_->run(mailbox, tokens, texts); });
}

FileBytes Weights::read_graph() const {
  FileBytes graph(path_, kMostGraphBytes);
  if (graph.view().starts_with("version https://git-lfs"))
    fail(ErrorCode::InputFile, "{} is only a pointer to the weights: run git lfs pull", path_);
  return graph;
}

void Weights::open_graph() {
  const FileBytes graph = read_graph();
  checksum_ = storage::checksum(graph.view());
  network_ = call_onnx(
      path_, [&](files::Mailbox& mailbox) { return onnx_.open(mailbox, graph.view(), GraphForm::Onnx); });
}

bool Weights::open_optimized(const std::string& path, uint64_t source) try {
  FileBytes file(path, kMostGraphBytes);
  if (file.view().size() < sizeof(Trailer)) return false;
  const std::string_view graph = file.view().substr(0, file.view().size() - sizeof(Trailer));
  const auto trailer = load<Trailer>(graph.data() + graph.size());
  if (trailer.source != source || trailer.checksum != storage::checksum(graph, trailer.source_checksum))
    return false;
  network_ = call_onnx(
      path, [&](files::Mailbox& mailbox) { return onnx_.open(mailbox, graph, GraphForm::Optimized); });
  checksum_ = trailer.source_checksum;
  optimized_ = std::move(file);
  return true;
} catch (const Error&) {
  return false;
}

void Weights::write_optimized(const std::string& path, uint64_t source) const {
  io::OutputFile output(path, true);
  const FileBytes graph = read_graph();
  // The runtime writes only to a path, and not atomically.
  const std::string draft = path + '.' + std::to_string(io::random_word());
  const OnExit remove_draft([&] { std::remove(draft.c_str()); });
  call_onnx(path_, [&](files::Mailbox& mailbox) { onnx_.optimize(mailbox, graph.view(), draft.c_str()); });
  const FileBytes optimized(draft, kMostGraphBytes);
  const uint64_t source_checksum = storage::checksum(graph.view());
  const Trailer trailer{source, source_checksum, storage::checksum(optimized.view(), source_checksum)};
  output.write(optimized.view());
  output.write({reinterpret_cast<const char*>(&trailer), sizeof trailer});
  output.publish();
}

}  // namespace skerry::embed
