// Single flipped bits in a closed database.

#include <fmt/format.h>

#include "stress/model.h"
#include "support/simulated_disk.h"
#include "support/sql.h"

namespace skerry::stress {
namespace {

constexpr const char* kFile = "db";

void flip(io::File& file, uint64_t bit) {
  char byte = 0;
  file.read(bit / 8, {&byte, 1});
  byte = static_cast<char>(byte ^ 1 << bit % 8);
  file.write(bit / 8, {&byte, 1});
}

/// Whether the work reported damage. Throws if it failed in any other way, or did not name the place.
template <typename Work>
bool reports_damage(const Work& work) {
  const std::optional<Error> error = test::error_from(work);
  if (error && (error->code() != ErrorCode::Corrupt ||
                std::string_view(error->what()).find("at byte") == std::string_view::npos))
    throw std::runtime_error(std::string("the error does not name the damage: ") + error->what());
  return error.has_value();
}

/// How the damage showed. Throws if it changed an answer.
const char* examine(const std::shared_ptr<io::FileSystem>& disk, const Model& model) {
  std::optional<Connection> connection;
  if (reports_damage([&] { connection = connect(disk, kFile, {}); })) return "reported by opening";
  const bool fails_query = reports_damage([&] {
    if (read_model(*connection) != model) throw std::runtime_error("a query gave wrong rows");
  });
  bool passes_check = false;
  reports_damage([&] { passes_check = test::rows_of(*connection, "PRAGMA integrity_check") == "ok"; });
  if (fails_query && passes_check) throw std::runtime_error("integrity_check missed damage that a query met");
  return fails_query    ? "reported by a query"
         : passes_check ? "harmless"
                        : "reported by integrity_check alone";
}

}  // namespace

void check_bits(const Run& run, Tally& tally) {
  Random random(run.seed);
  const auto whole = std::make_shared<test::SimulatedDisk>();
  Model model;
  {
    txn::EngineOptions options = small_sizes(random);
    options.has_background_thread = false;
    Connection connection = connect(whole, kFile, options);
    for (int i = 0; i < 60 || !model.tables.contains("a") || model.tables["a"].empty(); ++i)
      connection.execute(random_transaction(model, random));
    if (!run.control.empty()) connection.execute("UPDATE a SET n = n + 1 WHERE id = (SELECT min(id) FROM a)");
  }
  if (examine(whole->after_process_crash(), model) != std::string_view("harmless"))
    throw std::runtime_error("the file is damaged before any flip");

  for (size_t i = 0; i < run.trials; ++i) {
    const auto disk = whole->after_process_crash();
    const auto file = disk->open(kFile, io::OpenMode::Existing);
    const uint64_t bit = random.below(file->size() * 8);
    flip(*file, bit);
    try {
      ++tally.counts[examine(disk, model)];
    } catch (const std::exception& error) {
      throw std::runtime_error(fmt::format("bit {} of byte {}: {}", bit % 8, bit / 8, error.what()));
    }
    ++tally.passed;
  }
}

}  // namespace skerry::stress
