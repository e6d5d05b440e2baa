// Runs a text encoder's graph on ONNX Runtime.

#include <onnxruntime_cxx_api.h>

#include <algorithm>

#include "base/fail.h"
#include "embed/module_entries.h"

namespace skerry::embed {
namespace {

/// Never destroyed, since a model may be closed after the module's statics.
Ort::Env& environment() {
  // A library does not print, and what fails is thrown as well.
  constexpr OrtLoggingFunction kSilence = [](void*, OrtLoggingLevel, const char*, const char*, const char*,
                                             const char*) {};
  static Ort::Env& own =
      (new Ort::Env(ORT_LOGGING_LEVEL_FATAL, "skerry", kSilence, nullptr))->DisableTelemetryEvents();
  return own;
}

Ort::SessionOptions options_for(GraphForm form) {
  // Options log through it.
  environment();
  Ort::SessionOptions options;
  // The levels above this one suit only the processor that ran them.
  options.SetGraphOptimizationLevel(form == GraphForm::Onnx ? ORT_ENABLE_EXTENDED : ORT_DISABLE_ALL);
  if (form == GraphForm::Optimized) {
    options.AddConfigEntry("session.use_ort_model_bytes_directly", "1");
    options.AddConfigEntry("session.use_ort_model_bytes_for_initializers", "1");
  }
  // Texts are spread over the engine's threads, which scales better than splitting each product.
  options.SetIntraOpNumThreads(1);
  // A plan of memory would be made and kept for each length of text.
  options.DisableMemPattern();
  // Weights in other files would escape the fingerprint, and be looked for in the working folder.
  options.AddConfigEntry("session.model_external_initializers_file_folder_path", "/dev/null");
  return options;
}

Ort::Session start_session(std::string_view graph, const Ort::SessionOptions& options) {
  try {
    return {environment(), graph.data(), graph.size(), options};
  } catch (const Ort::Exception& error) {
    fail(ErrorCode::InputFile, "it is not a whole ONNX model in one file: {}", error.what());
  }
}

class OnnxNetwork final : public Network {
 public:
  OnnxNetwork(std::string_view graph, GraphForm form) : session_(start_session(graph, options_for(form))) {
    const Ort::AllocatorWithDefaultOptions allocator;
    for (size_t i = 0; i < session_.GetInputCount(); ++i) {
      const std::string name = session_.GetInputNameAllocated(i, allocator).get();
      const auto* known = std::ranges::find(kInputs, name);
      if (known == std::end(kInputs))
        fail(ErrorCode::Unsupported, "it takes {}, which a text encoder does not", name);
      inputs_.push_back(*known);
    }
    if (std::ranges::count(inputs_, kInputs[0]) == 0)
      fail(ErrorCode::Unsupported, "it does not take {}, as a text encoder does", kInputs[0]);
    for (size_t i = 0; i < session_.GetOutputCount(); ++i) {
      const std::string name = session_.GetOutputNameAllocated(i, allocator).get();
      if (i == 0 || name == "last_hidden_state" || name == "token_embeddings") output_ = name;
    }
    if (output_.ends_with("logits")) fail(ErrorCode::Unsupported, "it gives {}, and not embeddings", output_);
  }

  Activations run(files::Mailbox& mailbox, std::span<const int64_t> tokens,
                  size_t texts) const noexcept override {
    return mailbox.call_and_post(ErrorCode::InputFile, [&] {
      const int64_t shape[] = {static_cast<int64_t>(texts), static_cast<int64_t>(tokens.size() / texts)};
      return read_output(evaluate(tokens, shape), shape);
    });
  }

 private:
  using Shape = std::span<const int64_t, 2>;
  static constexpr const char* kInputs[] = {"input_ids", "attention_mask", "token_type_ids"};

  Ort::Value evaluate(std::span<const int64_t> tokens, Shape shape) const {
    // Nothing is padded, and each text is one segment.
    std::vector<int64_t> columns[] = {{tokens.begin(), tokens.end()},
                                      std::vector<int64_t>(tokens.size(), 1),
                                      std::vector<int64_t>(tokens.size(), 0)};
    const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
    std::vector<Ort::Value> values;
    for (const char* name : inputs_) {
      std::vector<int64_t>& column = columns[std::ranges::find(kInputs, name) - kInputs];
      values.push_back(
          Ort::Value::CreateTensor(memory, column.data(), column.size(), shape.data(), shape.size()));
    }
    const char* output = output_.c_str();
    return std::move(
        session_.Run(Ort::RunOptions(nullptr), inputs_.data(), values.data(), values.size(), &output, 1)[0]);
  }

  Activations read_output(const Ort::Value& value, Shape input) const {
    const Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
    const std::vector<int64_t> shape = info.GetShape();
    const bool has_tokens = shape.size() == 3 && shape[1] == input[1];
    if (info.GetElementType() != ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT || (!has_tokens && shape.size() != 2) ||
        shape[0] != input[0] || shape.back() == 0)
      fail(ErrorCode::Unsupported, "its output {} is not a float32 vector for each token or text", output_);
    const auto* floats = value.GetTensorData<float>();
    return {{floats, floats + info.GetElementCount()},
            static_cast<size_t>(has_tokens ? shape[1] : 1),
            static_cast<size_t>(shape.back())};
  }

  /// Its Run() is thread-safe, but not const.
  mutable Ort::Session session_;
  std::vector<const char*> inputs_;
  std::string output_;
};

std::unique_ptr<Network> open_network(files::Mailbox& mailbox, std::string_view graph,
                                      GraphForm form) noexcept {
  return mailbox.call_and_post(ErrorCode::InputFile,
                               [&] { return std::make_unique<OnnxNetwork>(graph, form); });
}

void optimize_graph(files::Mailbox& mailbox, std::string_view graph, const char* path) noexcept {
  mailbox.call_and_post(ErrorCode::OutputFile, [&] {
    Ort::SessionOptions options = options_for(GraphForm::Onnx);
    options.AddConfigEntry("session.save_model_format", "ORT");
    options.SetOptimizedModelFilePath(path);
    start_session(graph, options);
  });
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const OnnxEntry skerry_module{
    files::kModuleBuild, Ort::GetVersionString, open_network, optimize_graph};

}  // namespace skerry::embed
