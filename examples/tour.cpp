// A tour of the C++ API, on a database in a temporary folder. Run it with `./dev run`.

#include <skerry/skerry.h>

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string>

namespace {

constexpr int kReadings = 300'000;

void create_schema(skerry::Connection& connection) {
  connection.execute(R"(
    CREATE TABLE stations(id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
    CREATE TABLE readings(id INTEGER PRIMARY KEY, station INTEGER REFERENCES stations, knots INTEGER);
  )");
}

// Prepare once and run many times. Leaving the scope without commit() would roll the rows back.
void add_stations(skerry::Connection& connection) {
  skerry::Transaction transaction(connection);
  skerry::Statement insert = connection.prepare("INSERT INTO stations(name) VALUES (?)");
  for (const char* name : {"Bell Rock", "Muckle Flugga", "Skerryvore"}) insert.run(name);
  transaction.commit();
}

// The appender loads many rows in one transaction, and still checks every constraint.
void load_readings(skerry::Connection& connection) {
  skerry::Appender appender(connection, "readings", {"station", "knots"});
  for (int i = 0; i < kReadings; ++i) {
    const int station = 1 + i % 3;
    appender.append(station, i * 7 % (19 + 12 * station));
  }
  appender.finish();
  std::cout << "Loaded " << kReadings << " readings.\n";
}

// step() gives one row at a time.
void print_gales(skerry::Connection& connection) {
  skerry::Statement gales = connection.prepare(R"(
    SELECT name, count(*), max(knots) FROM readings JOIN stations ON stations.id = station
    WHERE knots >= :force GROUP BY name
  )");
  gales.bind(":force", 34);
  while (gales.step()) {
    std::cout << gales.column(0).bytes() << " saw " << gales.column(1).integer() << " gales, of up to "
              << gales.column(2).integer() << " knots.\n";
  }
}

// next_batch() gives many rows at a time, by column.
void print_mean(skerry::Connection& connection) {
  skerry::Statement scan = connection.prepare("SELECT knots FROM readings");
  int64_t total = 0;
  while (const skerry::Batch batch = scan.next_batch()) {
    const skerry::ColumnView& knots = batch.column(0);
    for (size_t row = 0; row < batch.size(); ++row) total += knots[row].integer();
  }
  std::cout << "The mean wind was " << total / kReadings << " knots.\n";
}

// Every failure is a skerry::Error, and a failed statement changes nothing.
void show_error(skerry::Connection& connection) {
  try {
    connection.execute("INSERT INTO stations(name) VALUES (?)", "Bell Rock");
  } catch (const skerry::Error& error) {
    if (error.code() != skerry::ErrorCode::Constraint) throw;
    std::cout << "A second Bell Rock was refused: " << error.what() << '\n';
  }
}

void tour(const std::string& path) {
  std::cout << "Skerry " << skerry::version() << '\n';
  {
    skerry::Connection connection = skerry::Database(path).connect();
    create_schema(connection);
    add_stations(connection);
    load_readings(connection);
    show_error(connection);
  }
  // The file closed with its last connection. What was committed is there on reopening.
  const skerry::Database database(path, {.read_only = true});
  skerry::Connection connection = database.connect();
  print_gales(connection);
  print_mean(connection);
}

}  // namespace

int main() {
  std::string folder = std::filesystem::temp_directory_path() / "skerry-tour-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    std::cerr << "cannot create " << folder << '\n';
    return EXIT_FAILURE;
  }
  int status = EXIT_SUCCESS;
  try {
    tour(folder + "/weather.db");
  } catch (const skerry::Error& error) {
    std::cerr << "error: " << error.what() << '\n';
    status = EXIT_FAILURE;
  }
  std::filesystem::remove_all(folder);
  return status;
}
