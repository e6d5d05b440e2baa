#include "harness/crew.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "harness/fixture.h"
#include "harness/system.h"

namespace skerry::bench {
namespace {

/// Seldom enough that watching takes no time to speak of from the members.
constexpr std::chrono::milliseconds kPollInterval{2};

}  // namespace

std::shared_ptr<void> map_shared(size_t bytes) {
  void* memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot map memory");
  return {memory, [bytes](void* start) { munmap(start, bytes); }};
}

Crew::Crew(Kind kind, size_t size, const Work& work) : size_(size) {
  try {
    for (size_t member = 0; member < size; ++member) {
      if (kind == Kind::Threads) {
        threads_.emplace_back([this, member, work] { serve(member, work); });
        continue;
      }
      const pid_t process = fork();
      if (process < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
      if (process == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        serve(member, work);
        _exit(0);
      }
      processes_.push_back(process);
    }
    wait_until([&] { return control_[0].ready == size; });
  } catch (...) {
    disband();
    throw;
  }
}

void Crew::serve(size_t member, const Work& work) noexcept {
  try {
    work(member, *this);
  } catch (const WrongAnswer& wrong) {
    fail(wrong.what(), true);
  } catch (const std::exception& error) {
    fail(error.what(), false);
  }
}

void Crew::fail(std::string_view message, bool is_wrong) {
  Control& control = control_[0];
  if (control.has_failure.exchange(true)) return;
  control.is_wrong = is_wrong;
  message.copy(control.failure, sizeof control.failure - 1);
  control.is_stopping = true;
}

void Crew::start() {
  ++control_[0].ready;
  while (control_[0].ready != size_ && !is_stopping()) std::this_thread::sleep_for(kPollInterval);
}

void Crew::wait(std::chrono::duration<double> time) {
  const Clock::time_point start = Clock::now();
  wait_until([&] { return Clock::now() - start >= time; });
}

void Crew::wait_until(const std::function<bool()>& condition) {
  while (!condition()) {
    std::this_thread::sleep_for(kPollInterval);
    reap(WNOHANG);
    if (control_[0].has_failure) finish();
  }
}

void Crew::reap(int wait_options) {
  std::erase_if(processes_, [&](pid_t process) {
    int status = 0;
    if (waitpid(process, &status, wait_options) != process) return false;
    const bool is_our_kill = is_killed_ && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    if (status != 0 && !is_our_kill) fail("a process " + describe_exit(status), false);
    return true;
  });
}

void Crew::disband() {
  control_[0].is_stopping = true;
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
  while (!processes_.empty()) reap(0);
}

void Crew::finish() {
  disband();
  const Control& control = control_[0];
  if (!control.has_failure) return;
  if (control.is_wrong) throw WrongAnswer(control.failure);
  throw std::runtime_error(control.failure);
}

void Crew::kill() {
  is_killed_ = true;
  for (const pid_t process : processes_) ::kill(process, SIGKILL);
  finish();
}

}  // namespace skerry::bench
