#pragma once

#include "files/format.h"

// Formats that need a heavy library lie in modules: shared libraries that are loaded on first use. See
// modules/CMakeLists.txt for adding one.
namespace skerry::files {

/// Format::open and Format::create of one of a module's formats. They throw ErrorCode::Unsupported if the
/// module is missing or of another build.
std::shared_ptr<const catalog::Source> open_in_module(std::string_view module, std::string_view format,
                                                      const std::string& path, Compression compression,
                                                      Options options, const catalog::Workspace& work);
std::unique_ptr<catalog::Sink> create_in_module(std::string_view module, std::string_view format,
                                                Output& output, Compression compression,
                                                std::span<const OutputColumn> columns, Options options,
                                                const catalog::Workspace& work);

/// Loads a module, and gives its `skerry_module`: a struct whose first member is its kModuleBuild. Throws as
/// those do.
const void* load_module_entry(std::string_view module);

template <typename Entry>
const Entry& module_entry(std::string_view module) {
  return *static_cast<const Entry*>(load_module_entry(module));
}

/// Each module of formats defines this. Its code throws and catches as any other, but has its own copy of
/// whatever it uses of the library, statics included. So it must not use the thread pool or open a database.
std::span<const Format> module_formats();

}  // namespace skerry::files
