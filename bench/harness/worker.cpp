#include "harness/worker.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "harness/fixture.h"
#include "harness/system.h"

namespace skerry::bench {
namespace {

constexpr size_t kMaxDetails = 48;

/// An outcome as one datagram, which arrives whole or not at all. Both ends are the same program.
struct Packet {
  Status status;
  Figures figures;
  char message[1024];
  char engine_version[64];
  size_t sample_count;
  double samples_ns[kMaxRepetitions];
  size_t detail_count;
  struct {
    char name[56];
    double value;
  } details[kMaxDetails];
};

Packet pack(const Outcome& outcome) {
  Packet packet{};
  packet.status = outcome.status;
  packet.figures = outcome.figures;
  outcome.message.copy(packet.message, sizeof packet.message - 1);
  outcome.engine_version.copy(packet.engine_version, sizeof packet.engine_version - 1);
  packet.sample_count = std::min<size_t>(outcome.samples_ns.size(), kMaxRepetitions);
  std::copy_n(outcome.samples_ns.begin(), packet.sample_count, packet.samples_ns);
  packet.detail_count = std::min(outcome.details.size(), kMaxDetails);
  for (size_t i = 0; i < packet.detail_count; ++i) {
    outcome.details[i].name.copy(packet.details[i].name, sizeof packet.details[i].name - 1);
    packet.details[i].value = outcome.details[i].value;
  }
  return packet;
}

Outcome unpack(const Packet& packet) {
  Outcome outcome{packet.status, packet.message, packet.engine_version,
                  std::vector(packet.samples_ns, packet.samples_ns + packet.sample_count), packet.figures};
  for (const auto& [name, value] : std::span(packet.details, packet.detail_count)) {
    outcome.details.push_back({name, value});
  }
  return outcome;
}

/// The child's whole life. It never returns or unwinds into the code that forked it.
[[noreturn]] void serve(int socket, const Engine& engine, const Job& job, const RunOptions& options,
                        const std::filesystem::path& folder) noexcept {
  Fixture fixture(engine, job, options, folder / "data");
  for (const Case& next : job.cases) {
    char turn = 0;
    if (recv(socket, &turn, 1, 0) != 1) break;
    Outcome outcome;
    try {
      confine_to_cores(options.cores);
      // Temporary files go to the same disk for every engine.
      std::filesystem::create_directories(folder);
      setenv("TMPDIR", folder.c_str(), 1);
      outcome = next.run(fixture);
    } catch (const WrongAnswer& wrong) {
      outcome = {Status::Wrong, wrong.what()};
    } catch (const std::exception& error) {
      outcome = {Status::Failed, error.what()};
    }
    const Packet packet = pack(outcome);
    if (send(socket, &packet, sizeof packet, MSG_NOSIGNAL) < 0) break;
  }
  _exit(0);
}

bool await_input(int socket, std::chrono::duration<double> timeout) {
  const Clock::time_point start = Clock::now();
  while (true) {
    const double left_ms = timeout.count() * 1e3 - elapsed_ns(start) / 1e6;
    if (left_ms <= 0) return false;
    pollfd request{socket, POLLIN, 0};
    if (poll(&request, 1, static_cast<int>(std::min(left_ms + 1, 1e6))) > 0) return true;
  }
}

}  // namespace

Worker::Worker(const Engine& engine, const Job& job, const RunOptions& options, std::filesystem::path folder)
    : folder_(std::move(folder)), timeout_(options.timeout + job.extra_time) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a socket pair");
  }
  std::fflush(nullptr);
  process_ = fork();
  if (process_ == 0) {
    close(ends[0]);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    serve(ends[1], engine, job, options, folder_);
  }
  const int error = errno;
  close(ends[1]);
  socket_ = ends[0];
  if (process_ < 0) {
    close(socket_);
    throw std::system_error(error, std::generic_category(), "cannot start a process");
  }
  // A group of its own lets a time-out also end the programs that it started.
  setpgid(process_, process_);
}

Worker::~Worker() {
  end_process();
  close(socket_);
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

int Worker::end_process() {
  int status = 0;
  if (process_ > 0) {
    kill(-process_, SIGKILL);
    kill(process_, SIGKILL);
    waitpid(process_, &status, 0);
    process_ = -1;
  }
  return status;
}

Outcome Worker::run_next_case() {
  if (process_ < 0) return {Status::Failed, "not run, after an earlier failure: " + failure_};
  kill(process_, SIGCONT);
  send(socket_, "g", 1, MSG_NOSIGNAL);

  Packet packet;
  if (!await_input(socket_, timeout_)) {
    failure_ = fmt::format("timed out after {:g} s", timeout_.count());
  } else if (recv(socket_, &packet, sizeof packet, 0) != sizeof packet) {
    failure_ = describe_exit(end_process());
  } else if (packet.status == Status::Failed) {
    failure_ = packet.message;
  } else {
    kill(process_, SIGSTOP);
    return unpack(packet);
  }
  end_process();
  return {Status::Failed, failure_};
}

}  // namespace skerry::bench
