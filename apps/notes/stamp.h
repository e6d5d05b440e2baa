#pragma once

#include <sys/stat.h>

#include "notes/folder.h"

namespace skerry::notes {

Stamp stamp_of(std::string_view path, const struct stat& status);

}  // namespace skerry::notes
