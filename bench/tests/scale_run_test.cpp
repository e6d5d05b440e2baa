// Runs of the `scale` suite, and its charts.

#include "publish_fixture.h"
#include "run_fixture.h"
#include "scale/suite.h"

namespace skerry::bench {
namespace {

class ScaleRun : public RunTest {
 protected:
  ScaleRun() {
    suite_ = scale::scale_suite();
    options_.workloads = {};
    options_.sizes = {};
    options_.is_quick = true;
    options_.sweeps = false;
    options_.engines = {"skerry", "sqlite-vec", "ripgrep"};
  }

  Json find(const std::string& engine, const std::string& workload, const std::string& variant) const {
    for (const char* list : {"results", "sizes"}) {
      for (const Json& one : json_.at(list)) {
        if (one.at("engine") == engine && one.at("workload") == workload &&
            one.at("variant") == variant + "/notes=500")
          return one;
      }
    }
    throw std::runtime_error("no record of " + variant + " for " + engine);
  }
};

TEST_F(ScaleRun, MeasuresEveryEngineWhenQuick) {
  ASSERT_TRUE(run(registered_engines({.wanted = options_.engines}))) << table_.str();
  EXPECT_GT(find("skerry", "process", "search").at("ops_per_s"), 0);
  for (const Json& one : json_.at("results")) {
    if (one.at("status") != "unavailable") continue;
    ASSERT_EQ(std::getenv("SKERRY_REQUIRE_TOOLS"), nullptr) << one.at("reason");
    GTEST_SKIP() << one.at("reason");
  }
  EXPECT_GT(find("ripgrep", "process", "search").at("ops_per_s"), 0);
  for (const char* engine : {"skerry", "sqlite-vec"}) {
    SCOPED_TRACE(engine);
    EXPECT_GT(find(engine, "index", "size").at("disk_bytes"), 100'000);
    EXPECT_GE(find(engine, "latency", "hybrid").at("latency_ns").at("p95"), 1000);
    EXPECT_GT(find(engine, "quality", "hybrid/relevance").at("details").at("recall@10_share"), 0.7);
    const Json text = find(engine, "quality", "text/relevance").at("details");
    EXPECT_GT(text.at("recall@10_words_share"), 0.9);
    EXPECT_LT(text.at("recall@10_paraphrase_share"), 0.3);
    EXPECT_GT(find(engine, "memory", "resident").at("details").at("with_model_bytes"), 10'000'000);
  }
  // The model is the same, and so must be the vectors.
  EXPECT_NEAR(
      find("skerry", "quality", "exact-vector/relevance").at("details").at("recall@10_paraphrase_share"),
      find("sqlite-vec", "quality", "exact-vector/relevance").at("details").at("recall@10_paraphrase_share"),
      0.1);
  EXPECT_GT(find("sqlite-vec", "index", "size/with-text").at("disk_bytes"),
            find("sqlite-vec", "index", "size").at("disk_bytes"));
  EXPECT_GT(find("skerry", "quality", "superseded").at("details").at("superseded_hits"), 0);
  EXPECT_EQ(find("skerry", "memory", "resident").at("comparison").at("verdict"), "no_target");
  EXPECT_EQ(find("skerry", "edit", "library").at("status"), "ok");
}

using DetailCharts = publish::Publishing;

TEST_F(DetailCharts, HaveALineForEachSeriesAndTellOfOtherTerms) {
  using publish::has;
  const auto point = [](const std::string& series, const std::string& x, const std::string& recall,
                        const std::string& remark) {
    return publish::record("skerry", series + x, 1,
                           R"("passed":true,"details":{"recall_share":)" + recall +
                               R"(},"curves":[{"name":"recall","axis":"notes","detail":"recall_share","x":)" +
                               x + R"(,"series":")" + series + R"(","remark":")" + remark + R"("}])");
  };
  report({.inputs = {save({point("text", "500", "0.5", ""), point("text", "1000000", "0", "stand-in vectors"),
                           point("hybrid", "500", "0.975", "")})}});
  const std::string chart = read("oltp-w1-recall-by-notes.svg");
  EXPECT_TRUE(has(chart, "skerry text, notes 500: 0.500"));
  EXPECT_TRUE(has(chart, "skerry text, notes 1M: 0.000"));
  EXPECT_TRUE(has(chart, "skerry hybrid, notes 500: 0.975"));
  EXPECT_TRUE(has(chart, "At 1M notes: stand-in vectors."));
}

}  // namespace
}  // namespace skerry::bench
