#include <algorithm>
#include <filesystem>

#include "directory/store.h"
#include "pool.h"
#include "skerry/database.h"

namespace skerry::shard {
namespace {

class DirectoryFile {
 public:
  DirectoryFile(const std::string& path, Config::Duration timeout) : file_(open(path, timeout)) {}

  static bool can_be_kept() { return true; }
  static bool is_alive() { return true; }

  Reply apply(const Request& request) {
    Transaction transaction(
        file_, request.is_read_only() ? Transaction::Mode::Deferred : Transaction::Mode::Immediate);
    Reply reply;
    reply.is_applied = std::ranges::all_of(
        request.expected, [&](const Field& field) { return get(field.name) == field.value; });
    if (reply.is_applied) {
      for (const Field& field : request.writes)
        field.value.empty() ? erase_.run(field.name) : put_.run(field.name, field.value);
      for (const Field& field : request.claims) claim_.run(field.name, field.value);
    }
    for (const std::string& name : request.reads) reply.values.push_back(get(name));
    transaction.commit();
    return reply;
  }

  std::vector<Field> page(const std::string& after, const std::string& prefix) {
    std::vector<Field> fields;
    for (page_.bind_all(after, prefix + '\xFF'); page_.step();)
      fields.push_back({page_.column(0).to_string(), page_.column(1).to_string()});
    return fields;
  }

 private:
  static skerry::Connection open(const std::string& path, Config::Duration timeout) {
    skerry::Connection file = Database(path).connect();
    file.execute("PRAGMA busy_timeout = " + std::to_string(timeout.count()));
    file.execute(
        "CREATE TABLE IF NOT EXISTS directory(name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID");
    return file;
  }

  std::string get(const std::string& name) {
    std::string value = get_.bind_all(name).step() ? get_.column(0).to_string() : "";
    get_.reset();
    return value;
  }

  skerry::Connection file_;
  Statement get_ = file_.prepare("SELECT value FROM directory WHERE name = ?");
  Statement put_ = file_.prepare("INSERT OR REPLACE INTO directory VALUES (?, ?)");
  Statement claim_ = file_.prepare("INSERT OR IGNORE INTO directory VALUES (?, ?)");
  Statement erase_ = file_.prepare("DELETE FROM directory WHERE name = ?");
  Statement page_ =
      file_.prepare("SELECT name, value FROM directory WHERE name > ? AND name < ? ORDER BY name LIMIT 1000");
};

class EmbeddedStore final : public Store {
 public:
  explicit EmbeddedStore(const Config& config)
      : path_(config.directory.path),
        pool_(config.pool_size, config.timeout,
              [this, timeout = config.timeout] { return std::make_unique<DirectoryFile>(path_, timeout); }) {}

  Reply apply(const Request& request) override {
    Reply reply;
    if (is_there() || request.creates)
      reply = with_file([&](DirectoryFile& file) { return file.apply(request); });
    else
      reply.values.resize(request.reads.size());
    reply.now_ms = std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
    return reply;
  }

  void scan(const std::string& prefix, const Page& page) override {
    for (std::string after = prefix; is_there();) {
      std::vector<Field> fields = with_file([&](DirectoryFile& file) { return file.page(after, prefix); });
      if (fields.empty()) return;
      after = fields.back().name;
      page(std::move(fields));
    }
  }

  void reconnect() override { pool_.close_idle(); }

 private:
  /// A connection would go on with a file that has been deleted.
  bool is_there() {
    if (std::error_code error; std::filesystem::exists(path_, error)) return true;
    reconnect();
    return false;
  }

  template <typename Work>
  std::invoke_result_t<Work, DirectoryFile&> with_file(Work work) {
    try {
      const Pool<DirectoryFile>::Loan file = pool_.borrow();
      if (file == nullptr) fail(Fault::Busy, "all connections to the directory stayed in use");
      return work(*file);
    } catch (const Error& error) {
      fail(Fault::Unavailable, "the directory " + path_ + " is unavailable: " + error.what());
    }
  }

  std::string path_;
  Pool<DirectoryFile> pool_;
};

}  // namespace

std::unique_ptr<Store> open_embedded_store(const Config& config) {
  return std::make_unique<EmbeddedStore>(config);
}

}  // namespace skerry::shard
