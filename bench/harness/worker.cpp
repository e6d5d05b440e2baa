#include "harness/worker.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <system_error>

#include "harness/fixture.h"
#include "harness/outcome_bytes.h"
#include "harness/page_cache.h"
#include "harness/process_tree.h"
#include "harness/system.h"

namespace skerry::bench {
namespace {

constexpr int kInspectionIntervalMs = 50;
/// How long a worker gets to close its database, which for a server may mean to tidy up in it.
constexpr int kFarewellMs = 5000;
constexpr int kStopSignals[] = {SIGINT, SIGTERM, SIGHUP};

volatile std::sig_atomic_t is_interrupted = 0;

Outcome run_guarded(const Case& one, Fixture& fixture) try {
  Outcome outcome = one.run(fixture);
  if (fixture.build_ns()) outcome.figures.build_ns = fixture.build_ns();
  return outcome;
} catch (const WrongAnswer& wrong) {
  return {Status::Wrong, wrong.what()};
} catch (const NotApplicable& reason) {
  return {Status::NotApplicable, reason.what()};
} catch (const std::exception& error) {
  return {Status::Failed, error.what()};
}

/// The child's whole life. It never returns or unwinds into the code that forked it. Each request and each
/// outcome is one datagram, which arrives whole or not at all.
[[noreturn]] void serve(int socket, const Engine& engine, const Job& job, const RunOptions& options,
                        const std::filesystem::path& folder) noexcept {
  for (const int signal : kStopSignals) std::signal(signal, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // What the engine starts stays below this process, even as a daemon.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  // Temporary files go to the same disk for every engine.
  for (const char* variable : {"TMPDIR", "SQLITE_TMPDIR"})
    setenv(variable, (folder / kSpillFolder).c_str(), 1);
  {
    Fixture fixture(engine, job, options, folder / kDataFolder);
    for (size_t position = 0; recv(socket, &position, sizeof position, 0) == sizeof position;) {
      const std::string bytes = to_bytes(run_guarded(job.cases[position], fixture));
      if (send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL) < 0) break;
    }
  }
  _exit(0);
}

bool has_input(int socket, int timeout_ms) {
  pollfd request{socket, POLLIN, 0};
  return poll(&request, 1, timeout_ms) > 0;
}

}  // namespace

void stop_on_signals() {
  for (const int signal : kStopSignals) {
    // One that the caller ignores, as nohup does, stays ignored.
    if (std::signal(signal, [](int) { is_interrupted = 1; }) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

Worker::Worker(const Engine& engine, const Job& job, const RunOptions& options, std::filesystem::path folder)
    : engine_(engine),
      folder_(std::move(folder)),
      timeout_(options.timeout + job.extra_time),
      outlives_errors_(job.is_analytic) {
  std::filesystem::create_directories(folder_ / kSpillFolder);
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a socket pair");
  }
  std::fflush(nullptr);
  process_ = fork();
  if (process_ == 0) {
    close(ends[0]);
    serve(ends[1], engine, job, options, folder_);
  }
  const int error = errno;
  close(ends[1]);
  socket_ = ends[0];
  if (process_ < 0) {
    close(socket_);
    throw std::system_error(error, std::generic_category(), "cannot start a process");
  }
  // The terminal's signals are for the harness alone.
  setpgid(process_, process_);
  envelope_.emplace(process_, job, options, folder_);
}

Worker::~Worker() {
  // Other engines leave nothing outside the folder.
  if (process_ > 0 && (engine_.serve || engine_.is_unconstrained)) {
    signal_all(SIGCONT);
    shutdown(socket_, SHUT_WR);
    has_input(socket_, kFarewellMs);
  }
  end_process();
  close(socket_);
  envelope_.reset();
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void Worker::signal_all(int signal) const {
  for (const pid_t process : tree_of(process_)) kill(process, signal);
}

int Worker::end_process() {
  int status = 0;
  if (process_ > 0) {
    // Stopped first, so that none starts another meanwhile.
    signal_all(SIGSTOP);
    signal_all(SIGKILL);
    kill(-process_, SIGKILL);
    waitpid(process_, &status, 0);
    process_ = -1;
  }
  return status;
}

Outcome Worker::await_outcome(bool& is_reported) {
  const Clock::time_point start = Clock::now();
  while (!has_input(socket_, kInspectionIntervalMs)) {
    if (is_interrupted != 0) throw Interrupted();
    if (const auto breach = envelope_->inspect(false)) return {Status::Failed, *breach};
    if (Clock::now() - start > timeout_)
      return {Status::Failed, fmt::format("timed out after {:g} s", timeout_.count())};
  }
  std::string buffer(kMostOutcomeBytes, '\0');
  std::string_view bytes(buffer.data(), std::max<ssize_t>(recv(socket_, buffer.data(), buffer.size(), 0), 0));
  std::optional<Outcome> outcome = take_outcome(bytes);
  if (outcome) signal_all(SIGSTOP);
  if (const auto breach = envelope_->inspect(true)) return {Status::Failed, *breach};
  is_reported = outcome.has_value();
  return outcome ? std::move(*outcome) : Outcome{Status::Failed, describe_exit(end_process())};
}

Outcome Worker::run_case(size_t position) {
  if (is_interrupted != 0) throw Interrupted();
  Outcome outcome{Status::Failed, "not run, after an earlier failure: " + failure_};
  if (process_ > 0) {
    signal_all(SIGCONT);
    send(socket_, &position, sizeof position, MSG_NOSIGNAL);
    bool is_reported = false;
    outcome = await_outcome(is_reported);
    if (outcome.status == Status::Failed && !(is_reported && outlives_errors_)) {
      failure_ = outcome.message;
      end_process();
    }
  }
  Figures& figures = outcome.figures;
  figures.enforcement = engine_.is_unconstrained ? Enforcement::Unconstrained : envelope_->enforcement();
  if (outcome.status != Status::Ok || engine_.is_unconstrained) return outcome;
  figures.spill_bytes = envelope_->take_spill_bytes();
  if (figures.disk_bytes == 0) figures.disk_bytes = folder_bytes(folder_ / kDataFolder);
  if (figures.cache != Cache::Cold && cached_share(folder_ / kDataFolder).value_or(0) >= kLeastWarmShare)
    figures.cache = Cache::Warm;
  return outcome;
}

}  // namespace skerry::bench
