#pragma once

namespace skerry::shell {

/// Sets up the heap, the signals and the standard streams. A program calls it before it opens any file.
void prepare_process();

}  // namespace skerry::shell
