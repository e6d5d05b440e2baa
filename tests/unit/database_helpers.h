#pragma once

// What the tests of storage, transactions and the API share.

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <string>

#include "skerry/skerry.h"
#include "support/sql.h"

namespace skerry::test {

/// A new folder for one database, removed with all that is in it.
class DatabaseFolder {
 public:
  DatabaseFolder() : folder_(testing::TempDir() + "skerry-XXXXXX") {
    if (::mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot create " + folder_);
  }
  DatabaseFolder(const DatabaseFolder&) = delete;
  DatabaseFolder& operator=(const DatabaseFolder&) = delete;
  ~DatabaseFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  std::string path(const std::string& name = "db") const { return folder_ + "/" + name; }

  /// Contents by name.
  using Files = std::map<std::string, std::string>;
  Files files() const {
    Files all;
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      std::string& bytes = all[entry.path().filename()];
      bytes.resize(entry.file_size());
      std::ifstream(entry.path(), std::ios::binary).read(bytes.data(), std::ssize(bytes));
    }
    return all;
  }
  void write(const std::string& name, const std::string& bytes) const {
    std::ofstream(path(name), std::ios::binary) << bytes;
  }

 private:
  std::string folder_;
};

template <typename Work>
testing::AssertionResult fails_with(ErrorCode code, const Work& work, std::string_view message_part = {}) {
  const std::optional<Error> error = error_from(work);
  if (!error) return testing::AssertionFailure() << "it succeeded";
  if (error->code() == code && std::string_view(error->what()).find(message_part) != std::string_view::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "code " << static_cast<int>(error->code()) << ": " << error->what();
}

inline testing::AssertionResult fails_with(ErrorCode code, Connection& connection, std::string_view sql) {
  return fails_with(code, [&] { connection.execute(sql); });
}

}  // namespace skerry::test
