#include "scale/suite.h"

#include <fmt/format.h>

#include "scale/cost_cases.h"
#include "scale/job_plan.h"
#include "scale/outlines.h"
#include "scale/quality_cases.h"
#include "scale/rankers.h"
#include "scale/timed_cases.h"
#include "search/cache.h"

namespace skerry::bench::scale {
namespace {

using Jobs = std::vector<Job>;
using Needs = Workload::Needs;
using Metric = Variant::Metric;

/// The size that the targets are set for, and the largest that is really embedded.
constexpr size_t kTargetNotes = 100'000;
constexpr bool kJudged = true;
constexpr bool kMeasured = false;

void append(Jobs& jobs, Jobs more) { std::ranges::move(more, std::back_inserter(jobs)); }

std::vector<size_t> sizes_of(const RunOptions& options) {
  if (!options.sizes.empty()) return {options.sizes.begin(), options.sizes.end()};
  if (options.is_quick) return {kLeastNotes};
  std::vector<size_t> sizes = {kLeastNotes, 5'000, 20'000, kTargetNotes};
  if (options.is_full) sizes.push_back(1'000'000);
  return sizes;
}

Embedding embedding_at(size_t notes) { return notes > kTargetNotes ? Embedding::StandIn : Embedding::Int8; }

std::optional<double> target_at(size_t notes, double target) {
  return notes == kTargetNotes ? std::optional(target) : std::nullopt;
}

Jobs at_each_size(const RunOptions& options, Shelf& shelf, const std::function<Embedding(size_t)>& embedding,
                  const std::function<void(JobPlan&, size_t notes)>& add_cases) {
  Jobs jobs;
  for (const size_t notes : sizes_of(options)) {
    JobPlan plan(options, shelf, embedding(notes), "notes", notes);
    add_cases(plan, notes);
    append(jobs, plan.finish(notes));
  }
  return jobs;
}

Embedding no_embedding(size_t /*notes*/) { return Embedding::None; }

void add_search(JobPlan& plan, const Ranker& ranker, std::vector<CurvePoint> curves = {}) {
  plan.add({.name = ranker.name, .curves = std::move(curves)},
           [=](Session& session) { return measure_search(session, ranker.method); });
}

void add_relevance(JobPlan& plan, const Ranker& ranker, Bar bar = {}) {
  plan.add_scenario(ranker.name + std::string("/relevance"), bar.recall_at_10 > 0,
                    {plan.charted("recall@10", "recall@10_share", ranker.name),
                     plan.charted("nDCG@10", "ndcg@10_share", ranker.name)},
                    [=](Session& session) { return check_relevance(session, ranker.method, bar); });
}

Jobs plan_index(const RunOptions& options, Shelf& shelf) {
  return at_each_size(options, shelf, embedding_at, [](JobPlan& plan, size_t notes) {
    plan.add({.name = "build", .note = "for each note, without the model's time"}, measure_indexing);
    const auto add_size = [&](const char* name, const char* note, Layout layout,
                              std::optional<double> target) {
      plan.add({.name = name, .target = target, .metric = Metric::Size, .note = note},
               [=](Session& session) { return measure_index_size(session, layout); });
    };
    add_size("size", "the peer keeps no text, and float32 vectors", Layout::Plain, target_at(notes, 2));
    add_size("size/with-text", "the peer keeps a copy of the text", Layout::WithText, {});
    add_size("size/byte-vectors", "the peer keeps no text, and int8 vectors", Layout::ByteVectors, {});
  });
}

Jobs plan_latency(const RunOptions& options, Shelf& shelf) {
  return at_each_size(options, shelf, embedding_at, [](JobPlan& plan, size_t notes) {
    for (const Ranker& ranker : kSingleRankers)
      add_search(plan, ranker, {plan.charted("p95", "p95_ns", ranker.name)});
    plan.add(
        {.name = kHybrid.name,
         .target = target_at(notes, 10),
         .curves = {plan.charted("p95", "p95_ns", kHybrid.name)}},
        [](Session& session) { return *(session.fused_timing = measure_search(session, kHybrid.method)); });
    if (notes <= kTargetNotes)
      plan.add_scenario("hybrid/p95", kJudged, {}, [](Session& session) { return check_tail(session, 5e6); });
  });
}

Jobs plan_quality(const RunOptions& options, Shelf& shelf) {
  return at_each_size(options, shelf, embedding_at, [&](JobPlan& plan, size_t notes) {
    // Stand-in vectors say nothing of quality.
    if (notes > kTargetNotes) return add_relevance(plan, kText);
    for (const Ranker& ranker : kSingleRankers) add_relevance(plan, ranker);
    add_relevance(plan, kHybrid, {.recall_at_10 = target_at(notes, 0.95).value_or(0)});
    plan.add_scenario("fusion", kJudged, {}, check_fusion);
    plan.add_scenario("abstention", kJudged,
                      {plan.charted("abstentions", "right_abstentions_share", "right"),
                       plan.charted("abstentions", "wrong_abstentions_share", "wrong")},
                      check_abstention);
    plan.add_scenario("superseded", kJudged, {}, check_successors);
    if (!options.sweeps) return;
    std::vector<CurvePoint> sweep;
    for (const int k : kFusionConstants)
      sweep.push_back(
          {"nDCG@10", "k", static_cast<double>(k), ndcg_detail_at(k), fmt::format("{} notes", notes)});
    plan.add_scenario("k", kMeasured, sweep, sweep_fusion_constant);
  });
}

Jobs plan_memory(const RunOptions& options, Shelf& shelf) {
  return at_each_size(options, shelf, embedding_at, [](JobPlan& plan, size_t /*notes*/) {
    plan.add_scenario("resident", kMeasured,
                      {plan.charted("resident", "total_bytes", "in all"),
                       plan.charted("resident", "for_the_notes_bytes", "for the notes")},
                      measure_memory);
  });
}

Jobs plan_limited(const RunOptions& options, Shelf& shelf) {
  // The least that Skerry takes.
  constexpr size_t kMebibytes = 16;
  const size_t notes = std::min(sizes_of(options).back(), kTargetNotes);
  JobPlan plan(options, shelf, Embedding::Int8, "notes", notes);
  plan.limit_memory(kMebibytes * kMebibyte);
  plan.add({.name = kHybrid.name, .note = fmt::format("in {} MB", kMebibytes), .shows_memory = true},
           [](Session& session) {
             require_larger_index(session);
             return measure_search(session, kHybrid.method);
           });
  return plan.finish(notes);
}

Jobs plan_collections(const RunOptions& options, Shelf& shelf) {
  const size_t notes = std::min<size_t>(sizes_of(options).back(), 20'000);
  Jobs jobs;
  for (size_t parts = 1; parts <= (options.is_quick ? 2 : 16); parts *= 2) {
    JobPlan plan(options, shelf, Embedding::Int8, "collections", parts);
    plan.add({.name = kHybrid.name, .note = fmt::format("{} notes in all", notes)}, [](Session& session) {
      session.require_whole_product();
      return measure_search(session, kHybrid.method);
    });
    append(jobs, plan.finish(notes, parts));
  }
  return jobs;
}

Jobs plan_process(const RunOptions& options, Shelf& shelf) {
  return at_each_size(options, shelf, no_embedding, [](JobPlan& plan, size_t notes) {
    plan.add({.name = "search", .target = target_at(notes, 1), .note = "ripgrep has no index or ranking"},
             measure_program);
  });
}

Jobs plan_edit(const RunOptions& options, Shelf& shelf) {
  const auto add_edit = [](JobPlan& plan, const char* name, Searcher searcher) {
    plan.add_scenario(name, kJudged, {plan.charted("median", "p50_ns", name)},
                      [=](Session& session) { return check_edit(session, searcher); });
  };
  Jobs jobs = at_each_size(options, shelf, embedding_at, [&](JobPlan& plan, size_t notes) {
    add_edit(plan, "library", Searcher::Library);
    if (notes <= kTargetNotes) add_edit(plan, "program", Searcher::Program);
  });
  append(jobs, at_each_size(options, shelf, no_embedding, [&](JobPlan& plan, size_t /*notes*/) {
           add_edit(plan, "program/no-model", Searcher::Program);
         }));
  return jobs;
}

Jobs plan_float32(const RunOptions& options, Shelf& shelf) {
  const size_t most_notes = options.is_quick ? 0 : options.is_full ? kTargetNotes : 5'000;
  return at_each_size(
      options, shelf, [](size_t) { return Embedding::Float32; },
      [&](JobPlan& plan, size_t notes) {
        if (notes > most_notes) return;
        add_search(plan, kHybrid);
        for (const Ranker& ranker : {kExactVector, kHybrid}) add_relevance(plan, ranker);
      });
}

Jobs plan_model(const RunOptions& options, Shelf& shelf) {
  Jobs jobs;
  for (const Embedding embedding : {Embedding::Int8, Embedding::Float32}) {
    if (options.is_quick && embedding == Embedding::Float32) break;
    JobPlan plan(options, shelf, embedding);
    plan.add_scenario(name_of(embedding), kMeasured, {}, measure_model);
    append(jobs, plan.finish(kLeastNotes));
  }
  return jobs;
}

Jobs plan_judged(const RunOptions& options, Shelf& shelf,
                 const std::function<std::filesystem::path()>& locate, double least_ndcg) {
  Jobs jobs;
  // Embedding takes minutes, so a quick run does it only when asked.
  if (options.is_quick && options.variants.empty() && options.workloads.empty()) return jobs;
  for (const Embedding embedding : {Embedding::Int8, Embedding::Float32}) {
    JobPlan plan(options, shelf, embedding);
    for (const bool abstains : {false, true}) {
      for (const Ranker& ranker : {kText, kVector, kHybrid}) {
        const notes::Method method = abstaining(ranker.method, abstains);
        const Bar bar{.ndcg = method.rankers.text && method.rankers.vector ? least_ndcg : 0};
        plan.add_scenario(
            fmt::format("{}/{}{}", name_of(embedding), ranker.name, abstains ? "/abstaining" : ""),
            bar.ndcg > 0, {}, [=](Session& session) {
              if (abstains) session.require_whole_product();
              return check_relevance(session, method, bar);
            });
      }
    }
    append(jobs, plan.finish([&]() -> const Corpus& { return shelf.judged(locate(), embedding); }));
  }
  return jobs;
}

}  // namespace

Suite scale_suite(const std::string& dataset) {
  const auto shelf = std::make_shared<Shelf>();
  const auto workload = [&](const std::string& name, const char* summary,
                            const std::function<Jobs(const RunOptions&, Shelf&)>& plan,
                            Needs needs = Needs::NoteSearch) {
    return Workload{name, 1, summary, needs,
                    [=](const RunOptions& options) { return plan(options, *shelf); }};
  };
  const auto judged = [&](const std::string& name, const char* summary,
                          const std::function<std::filesystem::path()>& locate) {
    return workload(name, summary, [=](const RunOptions& options, Shelf& own) {
      return plan_judged(options, own, locate, name == "scifact" ? 0.71 : 0);
    });
  };
  if (!dataset.empty()) {
    return {"scale",
            {judged(search::workload_name_for(dataset), "relevance on the collection in --dataset, as notes",
                    [=] { return search::path_or_download("text", dataset); })}};
  }
  return {
      "scale",
      {workload("index", "the time to index a folder of notes, and the index's size", plan_index),
       workload("latency", "the top 10 notes for a question, besides embedding it", plan_latency),
       workload("quality", "how well the planted questions are answered", plan_quality),
       workload("memory", "resident memory: empty, with the model, and with the notes", plan_memory),
       workload("limited", "hybrid search with less memory than the index takes", plan_limited),
       workload("collections", "hybrid search of the same notes in 1 to 16 collections", plan_collections),
       workload("process", "a whole process that searches the folder, with no model", plan_process,
                Needs::NoteProgram),
       workload("edit", "from an edit of one note until a search finds it", plan_edit),
       workload("float32", "hybrid search with the float32 model in place of int8", plan_float32),
       workload("model", "loading the model, and embedding questions and passages", plan_model),
       judged("scifact", "relevance of 5k abstracts, as notes, to 300 claims",
              [] { return search::test_data("ir/scifact"); })}};
}

}  // namespace skerry::bench::scale
