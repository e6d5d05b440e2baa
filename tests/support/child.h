#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <stdexcept>
#include <utility>

namespace skerry::test {

/// A forked process that can report numbers to its parent. It fails by throwing, and dies with the thread
/// that started it.
class Child {
 public:
  template <typename Work>
  explicit Child(const Work& work) {
    if (::pipe(pipe_) != 0 || (pid_ = ::fork()) < 0) throw std::runtime_error("cannot start a process");
    ::close(pipe_[pid_ == 0 ? 0 : 1]);
    if (pid_ != 0) return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      work(*this);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "in the child: %s\n", error.what());
      ::_exit(1);
    }
    ::_exit(0);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    kill();
    ::close(pipe_[0]);
  }

  void report(int64_t number) const {
    if (::write(pipe_[1], &number, sizeof number) != sizeof number) ::_exit(1);
  }
  [[noreturn]] void report_and_wait_to_be_killed() const {
    report(0);
    for (;;) ::pause();
  }

  /// Nothing once the child has ended.
  std::optional<int64_t> next_report() const {
    int64_t number = 0;
    return ::read(pipe_[0], &number, sizeof number) == sizeof number ? std::optional(number) : std::nullopt;
  }
  bool succeeds() { return wait() == 0; }
  bool has_ended() const {
    siginfo_t info{};
    return ::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
  }
  /// Waits until it stops or ends.
  bool stops() const {
    siginfo_t info{};
    return ::waitid(P_PID, pid_, &info, WEXITED | WSTOPPED | WNOWAIT) == 0 && info.si_code == CLD_STOPPED;
  }
  void resume() const { ::kill(pid_, SIGCONT); }
  /// False if it had ended by itself.
  bool kill() {
    if (pid_ == 0) return false;
    ::kill(pid_, SIGKILL);
    const int status = wait();
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
  }

 private:
  int wait() {
    int status = -1;
    ::waitpid(std::exchange(pid_, 0), &status, 0);
    return status;
  }

  int pipe_[2] = {};
  pid_t pid_ = 0;
};

}  // namespace skerry::test
