#include "files/module.h"

#include <map>
#include <mutex>

#include "base/fail.h"
#include "files/module_boundary.h"
#include "io/file_system.h"
#include "io/module_file.h"

namespace skerry::files {
namespace {

Mailbox& mailbox() {
  static thread_local Mailbox own;
  return own;
}

class OutputInModule final : public Output {
 public:
  explicit OutputInModule(Output& inner) : inner_(inner) {}
  void write(std::string_view bytes) override {
    mailbox().call_and_throw([&] { inner_.write(bytes); });
  }

 private:
  Output& inner_;
};

constexpr ModuleHost kHost{
    mailbox,
    [](const Interruption& interruption) {
      mailbox().call_and_post(ErrorCode::Interrupted, [&] { interruption.check(); });
    },
    [](Output& output, std::string_view bytes) {
      mailbox().call_and_post(ErrorCode::OutputFile, [&] { output.write(bytes); });
    },
    [](Output& output, Output& to) {
      OutputInModule throwing(to);
      mailbox().call_and_post(ErrorCode::OutputFile, [&] { output.take_back(throwing); });
    },
};

struct IntoModule {
  struct Surroundings {
    explicit Surroundings(const catalog::Workspace& own) : work(own) {}
    static Output& output_for(Output& output) { return output; }
    catalog::Workspace work;
  };
  template <typename Action>
  static auto call(const Action& action) {
    return mailbox().call_and_throw(action);
  }
};

const ModuleEntry& entry_of(std::string_view name) {
  static std::mutex mutex;
  static std::map<std::string, const ModuleEntry*> loaded;
  const std::lock_guard lock(mutex);
  const ModuleEntry*& entry = loaded[std::string(name)];
  if (entry == nullptr) {
    entry = &module_entry<ModuleEntry>(name);
    entry->connect(kHost);
  }
  return *entry;
}

}  // namespace

const void* load_module_entry(std::string_view name) {
  const std::string path = io::module_path(name);
  if (io::native_file_system()->identity(path).empty()) {
    fail(ErrorCode::Unsupported,
         "the {} module is not installed: there is no {}. A build leaves it out when its library is missing",
         name, path);
  }
  std::string problem;
  const void* entry = io::load_symbol(path, "skerry_module", problem);
  if (entry == nullptr) fail(ErrorCode::Unsupported, "cannot load the {} module: {}", name, problem);
  if (const std::string_view build = *static_cast<const char* const*>(entry); build != kModuleBuild) {
    fail(ErrorCode::Unsupported, "{} is of another build of Skerry ({}, and this is {})", path, build,
         kModuleBuild);
  }
  return entry;
}

std::shared_ptr<const catalog::Source> open_in_module(std::string_view module, std::string_view format,
                                                      const std::string& path, Compression compression,
                                                      Options options, const catalog::Workspace& work) {
  const ModuleEntry& entry = entry_of(module);
  return std::make_shared<CrossingSource<IntoModule>>(work, [&](const catalog::Workspace& own) {
    return IntoModule::call([&] { return entry.open(format, path, compression, options, own); });
  });
}

std::unique_ptr<catalog::Sink> create_in_module(std::string_view module, std::string_view format,
                                                Output& output, Compression compression,
                                                std::span<const OutputColumn> columns, Options options,
                                                const catalog::Workspace& work) {
  const ModuleEntry& entry = entry_of(module);
  return std::make_unique<CrossingSink<IntoModule>>(
      output, work, [&](Output& to, const catalog::Workspace& own) {
        return IntoModule::call([&] { return entry.create(format, to, compression, columns, options, own); });
      });
}

}  // namespace skerry::files
