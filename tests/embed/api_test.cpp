// What only a program sees of embed(): the switch, the hook and interrupts.

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "embed/vector_cache.h"
#include "skerry/skerry.h"

namespace skerry {
namespace {

constexpr const char* kCached = "Xenova/all-MiniLM-L6-v2:int8";

class Embed : public testing::Test {
 protected:
  void SetUp() override {
    const char* cache = std::getenv("SKERRY_MODEL_CACHE");
    ASSERT_NE(cache, nullptr) << "run this through ctest";
    setenv("XDG_CACHE_HOME", cache, 1);
    unsetenv("HF_HUB_OFFLINE");
    // Should a guard fail, no request leaves.
    setenv("HF_ENDPOINT", "none://", 1);
    folder_ = std::string(cache) + "/skerry/models/" + kCached;
    if (!std::filesystem::exists(folder_.substr(0, folder_.rfind(':')) + "/onnx/model_quantized.onnx"))
      GTEST_SKIP() << "needs the model that the test embed.model downloads";
  }

  std::optional<ErrorCode> failure_of(const std::string& model, const char* sql = "SELECT embed(?, 'a')") {
    try {
      connection_.execute(sql, model);
      return std::nullopt;
    } catch (const Error& error) {
      return error.code();
    }
  }

  Connection connection_ = Database(":memory:").connect();
  std::string folder_;
};

TEST_F(Embed, OnlyAFolderNeedsTheSwitchForFiles) {
  EXPECT_EQ(failure_of(kCached), std::nullopt);
  EXPECT_EQ(failure_of(folder_), ErrorCode::Denied);
  EXPECT_EQ(failure_of("./missing"), ErrorCode::Denied);
  connection_.set(Switch::Files, true);
  EXPECT_EQ(failure_of(folder_), std::nullopt);
  connection_.set(Switch::Files, false);
  EXPECT_EQ(failure_of(folder_), ErrorCode::Denied);
}

TEST_F(Embed, AnAuthorizerThatForbidsAttachKeepsSqlFromFolders) {
  connection_.set(Switch::Files, true);
  connection_.set_hooks({.authorize = [](const Request& request) {
    return request.action == Action::Attach ? Verdict::Deny : Verdict::Allow;
  }});
  EXPECT_EQ(failure_of(folder_), ErrorCode::Denied);
  EXPECT_EQ(failure_of(kCached), std::nullopt);
}

TEST_F(Embed, ADownloadNeedsTheHooksLeave) {
  EXPECT_EQ(failure_of("some/model"), ErrorCode::Denied);
  std::vector<std::string> asked;
  connection_.set_hooks({.may_download = [&](const std::string& model) {
    asked.push_back(model);
    return false;
  }});
  EXPECT_EQ(failure_of(kCached), std::nullopt);
  EXPECT_EQ(failure_of("some/model:int8"), ErrorCode::Denied);
  EXPECT_EQ(asked, std::vector<std::string>{"some/model:int8"});
}

TEST_F(Embed, StopsWithinABatchAndWithinAText) {
  int checks = 0;
  connection_.set_hooks({.may_continue = [&] { return ++checks < 20; }});
  for (const char* sql : {"SELECT max(embed(?, value)) FROM generate_series(1, 100)",
                          "SELECT embed(?, printf('%.*c', 10000000, ' '))"}) {
    checks = 0;
    EXPECT_EQ(failure_of(kCached, sql), ErrorCode::Interrupted) << sql;
  }
  checks = 0;
  EXPECT_EQ(failure_of(kCached), std::nullopt);
}

TEST_F(Embed, StopsWhileTheHubIsSilent) {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  ASSERT_TRUE(bind(listener, generic, size) == 0 && listen(listener, 1) == 0 &&
              getsockname(listener, generic, &size) == 0);
  setenv("HF_ENDPOINT", ("http://127.0.0.1:" + std::to_string(ntohs(address.sin_port))).c_str(), 1);
  setenv("no_proxy", "*", 1);
  unsetenv("HF_TOKEN");

  pollfd arrival{listener, POLLIN, 0};
  connection_.set_hooks({.may_continue = [&] { return poll(&arrival, 1, 0) == 0; },
                         .may_download = [](const std::string&) { return true; }});
  EXPECT_EQ(failure_of("some/model"), ErrorCode::Interrupted);
  close(listener);
}

TEST(VectorCache, ForgetsWhatWasUsedLongestAgo) {
  std::vector<float> vector(1000);
  embed::VectorCache cache(vector.size() * sizeof(float) * 5 / 2);
  for (const embed::Token token : {1, 2, 3}) {
    vector.back() = static_cast<float>(token);
    cache.add({token}, vector);
    ASSERT_TRUE(cache.find({1}, vector.data()));
    EXPECT_EQ(vector.back(), 1);
  }
  EXPECT_FALSE(cache.find({2}, vector.data()));
  EXPECT_TRUE(cache.find({3}, vector.data()));
}

}  // namespace
}  // namespace skerry
