#include "mcp/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "mcp/message.h"

namespace skerry::mcp {
namespace {

constexpr size_t kReadBytes = size_t{64} << 10;

/// After a failed read or write. A client may hand over descriptors that do not block.
bool wait_to_retry(int descriptor, short event) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd awaited{descriptor, event, 0};
  return poll(&awaited, 1, -1) >= 0 || errno == EINTR;
}

}  // namespace

Channel::Channel() : buffer_(kReadBytes, '\0'), output_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) {
  if (output_ < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
    throw std::system_error(errno, std::generic_category(), "cannot take over standard output");
}

bool Channel::fill() {
  ssize_t size = 0;
  while ((size = read(STDIN_FILENO, buffer_.data(), buffer_.size())) < 0) {
    if (!wait_to_retry(STDIN_FILENO, POLLIN)) return false;
  }
  unread_ = {buffer_.data(), static_cast<size_t>(size)};
  return size > 0;
}

std::optional<std::string> Channel::receive() {
  std::string line;
  while (!unread_.empty() || fill()) {
    const size_t end = unread_.find('\n');
    if (line.size() <= kMostMessageBytes) line += unread_.substr(0, end);
    if (end != std::string_view::npos) {
      unread_.remove_prefix(end + 1);
      return line;
    }
    unread_ = {};
  }
  return line.empty() ? std::nullopt : std::optional(std::move(line));
}

void Channel::send(std::string line) {
  line += '\n';
  const std::lock_guard lock(output_mutex_);
  for (std::string_view rest = line; !rest.empty() && !is_broken_;) {
    const ssize_t size = write(output_, rest.data(), rest.size());
    if (size < 0 && !wait_to_retry(output_, POLLOUT)) is_broken_ = true;
    rest.remove_prefix(static_cast<size_t>(std::max<ssize_t>(size, 0)));
  }
}

}  // namespace skerry::mcp
