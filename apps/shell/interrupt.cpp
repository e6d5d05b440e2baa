#include "interrupt.h"

#include <atomic>
#include <csignal>

namespace skerry::shell {
namespace {

std::atomic<bool> interrupted = false;
std::atomic<Connection*> target = nullptr;

void note_interrupt(int /*signal*/) {
  interrupted = true;
  if (Connection* connection = target.load()) connection->interrupt();
}

}  // namespace

void catch_interrupts(Activity activity) {
  interrupted = false;
  struct sigaction action{};
  action.sa_handler = note_interrupt;
  if (activity == Activity::Working) action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
  sigaction(SIGINT, &action, nullptr);
}

void direct_interrupts_to(Connection* connection) { target = connection; }

bool was_interrupted() { return interrupted; }

}  // namespace skerry::shell
