#pragma once

#include <string>

namespace skerry::runner {

/// The RFC 1321 digest in lower-case hex. sqllogictest files give long results in this form.
std::string md5_hex(std::string message);

}  // namespace skerry::runner
