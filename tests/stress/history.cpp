// Races clients on one real file, as threads for an even seed and as processes for an odd one, and judges
// what they saw.

#include <future>
#include <sstream>

#include "runner/scratch_folder.h"
#include "stress/history_client.h"
#include "support/child.h"
#include "support/sql.h"

namespace skerry::stress {
namespace {

using History = std::vector<Committed>;

void write_object(std::ostream& out, const Object& object) {
  out << ' ' << static_cast<int>(object.kind) << ' ' << object.number;
}

std::string to_text(const History& history) {
  std::ostringstream out;
  for (const Committed& transaction : history) {
    out << ' ' << transaction.id << ' ' << transaction.reads.size() << ' ' << transaction.writes.size();
    for (const auto& [object, seen] : transaction.reads) {
      write_object(out, object);
      out << ' ' << seen.size();
      for (const int64_t writer : seen) out << ' ' << writer;
    }
    for (const Object& object : transaction.writes) write_object(out, object);
  }
  return out.str();
}

History from_text(const std::string& text) {
  std::istringstream in(text);
  const auto next = [&] {
    int64_t number = 0;
    if (!(in >> number)) throw std::runtime_error("a client's history is cut short");
    return number;
  };
  History history;
  for (int64_t id = 0; in >> id;) {
    Committed& transaction = history.emplace_back();
    transaction.id = id;
    transaction.reads.resize(next());
    transaction.writes.resize(next());
    for (auto& [object, seen] : transaction.reads) {
      object = {static_cast<Object::Kind>(next()), next()};
      seen.resize(next());
      for (int64_t& writer : seen) writer = next();
    }
    for (Object& object : transaction.writes) object = {static_cast<Object::Kind>(next()), next()};
  }
  return history;
}

template <typename Work>
History race_threads(const Work& work) {
  std::vector<std::future<History>> clients;
  for (int64_t client = 0; client < kClients; ++client)
    clients.push_back(std::async(std::launch::async, work, client));
  History history;
  for (auto& client : clients) std::ranges::move(client.get(), std::back_inserter(history));
  return history;
}

template <typename Work>
History race_processes(const Work& work, const std::filesystem::path& folder) {
  std::vector<std::unique_ptr<test::Child>> clients;
  for (int64_t client = 0; client < kClients; ++client) {
    clients.push_back(std::make_unique<test::Child>([&](test::Child& /*self*/) {
      runner::write_file(folder / std::to_string(client), to_text(work(client)));
    }));
  }
  std::string text;
  for (int64_t client = 0; client < kClients; ++client) {
    if (!clients[client]->succeeds()) throw std::runtime_error("a client's process failed");
    text += runner::read_file(folder / std::to_string(client));
  }
  return from_text(text);
}

}  // namespace

void check_history(const Run& run, Tally& tally) {
  Random random(run.seed);
  const txn::EngineOptions options = small_sizes(random);
  const runner::ScratchFolder folder;
  const std::string path = folder.path() / "db";
  {
    Connection connection = connect_shared(path, options, false);
    create_history_tables(connection, run.control);
  }
  const int64_t full_clients = random.below(3);
  const auto work = [&](int64_t client) {
    Connection connection = connect_shared(path, options, client < full_clients);
    return run_client(connection, client, run);
  };
  const bool has_threads = run.seed % 2 == 0;
  const History history = has_threads ? race_threads(work) : race_processes(work, folder.path());

  Connection connection = connect_shared(path, options, false);
  require_serializable(history, read_final_contents(connection));
  require_no_orphans(connection);
  test::require_rows(connection, "PRAGMA integrity_check", "ok");
  constexpr size_t kSteps = kClients * kStepsPerClient;
  // Refusing every transaction would be serializable too.
  if (history.size() < kSteps / 3) throw std::runtime_error("most transactions were refused");
  ++tally.passed;
  ++tally.counts[has_threads ? "runs on threads" : "runs on processes"];
  tally.counts["transactions committed"] += history.size();
  tally.counts["transactions refused"] += kSteps - history.size();
}

}  // namespace skerry::stress
