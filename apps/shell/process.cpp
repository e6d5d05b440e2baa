#include "process.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <csignal>

#include "shell_error.h"

namespace skerry::shell {
namespace {

/// Left alone, glibc keeps up to 64 MB of freed memory in each of eight heaps for every core, which
/// `memory_limit` cannot see.
void bound_freed_memory() {
#ifdef __GLIBC__
  constexpr int kMostHeaps = 4;
  constexpr int kMappedBytes = 4 << 20;
  mallopt(M_ARENA_MAX, kMostHeaps);
  mallopt(M_MMAP_THRESHOLD, kMappedBytes);
  mallopt(M_TRIM_THRESHOLD, 2 * kMappedBytes);
#endif
}

}  // namespace

void prepare_process() {
  bound_freed_memory();
  // A closed pipe or a file size limit becomes an error to handle, and the database still closes cleanly.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // If a standard stream is closed, the database would get its descriptor and results would be written into
  // it.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0) throw ShellError(system_reason());
  }
}

}  // namespace skerry::shell
