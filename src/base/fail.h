#pragma once

#if __has_include(<fmt/base.h>)
#include <fmt/base.h>
#else
#include <fmt/core.h>
#endif

#include "skerry/error.h"

namespace skerry {

[[noreturn]] void throw_formatted(ErrorCode code, std::optional<size_t> offset, fmt::string_view format,
                                  fmt::format_args args);

template <typename Format>
fmt::string_view format_text(const Format& format) {
#if FMT_VERSION >= 100000
  return format.get();
#else
  return format;
#endif
}

template <typename... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  throw_formatted(code, std::nullopt, format_text(format), fmt::make_format_args(args...));
}

/// Fails at a byte of the SQL text.
template <typename... Args>
[[noreturn]] void fail_at(size_t offset, ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  throw_formatted(code, offset, format_text(format), fmt::make_format_args(args...));
}

}  // namespace skerry
