#include "base/fail.h"

#include <fmt/format.h>

#include "skerry/value.h"

namespace skerry {

void throw_formatted(ErrorCode code, std::optional<size_t> offset, fmt::string_view format,
                     fmt::format_args args) {
  throw Error(code, fmt::vformat(format, args), offset);
}

void ValueView::throw_too_big() { fail(ErrorCode::TooBig, "string or blob too big"); }

}  // namespace skerry
