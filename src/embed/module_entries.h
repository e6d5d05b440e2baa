#pragma once

// What the engine may call in the modules `onnx` and `hub`. No exception may pass between them, so each call
// posts its failure to the mailbox that it is given. See files/module_boundary.h.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "files/module_boundary.h"

namespace skerry::embed {

/// What a network makes of some texts: for each, `rows` rows of `dimensions` numbers.
struct Activations {
  std::vector<float> values;
  /// One for each token, or one in all if the network pools them itself.
  size_t rows = 0;
  size_t dimensions = 0;
};

/// A loaded ONNX graph. Threads may run it at once, and it starts none of its own.
class Network {
 public:
  virtual ~Network() = default;
  /// `tokens` holds `texts` texts of equal length, one after another.
  virtual Activations run(files::Mailbox& mailbox, std::span<const int64_t> tokens,
                          size_t texts) const noexcept = 0;
};

enum class GraphForm : bool {
  Onnx,
  /// As optimize() writes it. The bytes must outlive the network.
  Optimized,
};

struct OnnxEntry {
  const char* build;
  std::string (*runtime_version)();
  std::unique_ptr<Network> (*open)(files::Mailbox& mailbox, std::string_view graph, GraphForm form) noexcept;
  void (*optimize)(files::Mailbox& mailbox, std::string_view graph, const char* path) noexcept;
};

/// The files to fetch from one repository of the hub, by their paths in it.
struct Download {
  std::string repository;
  std::string folder;
  std::span<const std::string_view> required;
  std::span<const std::string_view> optional;
  /// The first that exists is fetched, and last of all, so that a folder with weights is whole.
  std::span<const std::string_view> weights;
  FunctionRef<bool()> may_continue;
};

struct HubEntry {
  const char* build;
  void (*download)(files::Mailbox& mailbox, const Download& download) noexcept;
};

}  // namespace skerry::embed
