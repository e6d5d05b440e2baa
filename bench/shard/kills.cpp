#include "shard/kills.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

namespace skerry::bench::sharding {
namespace {

/// The caller must have no router or connection.
void kill_after(const Bed& bed, std::string_view step, const std::function<void(Admin&)>& work) {
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) {
    try {
      Admin admin(bed.router({.after_step = [&](std::string_view done) {
        if (done == step) raise(SIGKILL);
      }}));
      work(admin);
    } catch (const std::exception&) {
      _exit(1);
    }
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  expect(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL,
         fmt::format("the step {} was not reached", step));
}

/// Routers must go on before anyone runs a recovery. Gives the time until they have.
double use_after_kill(const Bed& bed, int64_t account, int64_t accounts) {
  const Clock::time_point start = Clock::now();
  Router router = bed.router();
  check_account(router, account, 0);
  expect_equal(router.write(account, {kCredit, account}).changes, 1, "the number of rows changed");
  expect_equal(router.query_all("SELECT count(*) FROM accounts").at(0).to_integer(), accounts,
               "the count of accounts");
  const double time_ns = elapsed_ns(start);
  Admin(router).recover();
  check_account(router, account, 1);
  bed.verify();
  return time_ns;
}

void open_account(const Bed& bed, int64_t account) { bed.router().write(account, new_account(account)); }

}  // namespace

Outcome check_kills(Servers& servers, const std::string& backend) {
  Bed bed(servers, {backend});
  bed.config.read_lease = {};
  // Each recovery waits for the dead holder's lease.
  bed.config.lease = std::chrono::milliseconds(100);
  bed.set_up();
  int64_t account = 0;
  double longest_ns = 0;
  for (const std::string_view step :
       {"claim", "copy", "verify", "copy committed", "cut over", "publish", "retire"}) {
    open_account(bed, ++account);
    const size_t source = bed.holder_of(account);
    kill_after(bed, step, [&](Admin& admin) { admin.move(account, bed.name(1 - source)); });
    longest_ns = std::max(longest_ns, use_after_kill(bed, account, account));
    // Recovery completes the move, or undoes and repeats it.
    expect_equal(bed.holder_of(account), 1 - source, fmt::format("the key's shard after a kill at {}", step));
  }
  for (const std::string_view step : {"swap", "fence"}) {
    open_account(bed, ++account);
    const double weight = ++bed.config.shards[0].weight;
    kill_after(bed, step, [](Admin& admin) { admin.init(); });
    longest_ns = std::max(longest_ns, use_after_kill(bed, account, account));
    expect_equal(Admin(bed.router()).status().shards.at(0).weight, weight, "the weight after a kill");
  }
  return {.details = {{"kills", static_cast<double>(account)}, {"longest_wait_ns", longest_ns}}};
}

}  // namespace skerry::bench::sharding
