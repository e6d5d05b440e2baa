#include "scale/cost_cases.h"

#include <malloc.h>

#include "drivers/search_loop.h"
#include "harness/system.h"
#include "notes/passage_vectors.h"
#include "scale/generator.h"
#include "scale/shelf.h"

namespace skerry::bench::scale {
namespace {

double resident_bytes() { return static_cast<double>(rss_bytes()); }

void ask_all(Contender& contender, const Corpus& corpus) {
  for (const Query& query : corpus.queries) contender.ask({.words = query.words});
}

/// Ordinary ones, since the planted notes are short.
std::vector<notes::ModelTexts> sample_passages(size_t count, uint64_t seed) {
  const Generator generator(kLeastNotes + count, seed);
  std::vector<notes::ModelTexts> texts;
  for (size_t note = kLeastNotes; texts.size() < count; ++note) {
    const notes::Note parsed = notes::parse_note(generator.path(note), generator.markdown(note));
    for (size_t i = 0; i < parsed.passages.size(); ++i) texts.push_back(notes::model_texts(parsed, i));
  }
  return texts;
}

}  // namespace

Outcome measure_indexing(Session& session) {
  reset_peak_rss();
  const Elapsed elapsed = session.build();
  const auto notes = static_cast<double>(session.corpus().notes);
  Outcome outcome{.samples_ns = {elapsed.wall_ns / notes},
                  .details = {{"wall_ns", elapsed.wall_ns}, {"cpu_ns", elapsed.cpu_ns}}};
  outcome.figures.operations = session.corpus().notes;
  outcome.figures.cpu_ns_per_operation = elapsed.cpu_ns / notes;
  outcome.figures.build_ns = elapsed.wall_ns;
  outcome.figures.peak_rss_bytes = peak_rss_bytes();
  return outcome;
}

Outcome measure_index_size(Session& session, Layout layout) {
  session.require_index();
  Outcome outcome;
  outcome.figures.disk_bytes = session.offer().stored_bytes(session.site(), layout);
  return outcome;
}

Outcome measure_memory(Session& session) {
  session.require_index();
  const Corpus& corpus = session.corpus();
  const Offer& offer = session.offer();
  const std::filesystem::path home = session.fixture().folder();
  const Corpus empty{home, {home / "notes"}, 0, Embedding::StandIn, corpus.queries};
  std::filesystem::create_directories(empty.folders.front());
  const Site& site = session.site();
  const Site empty_site{empty, home / "index", site.memory_bytes, false, site.settings};
  const Offer::Model stand_in = load_model(Embedding::StandIn);
  run_apart([&] { offer.index(empty_site, stand_in); });

  // What the harness has freed would otherwise be used again unseen.
  malloc_trim(0);
  const double harness_bytes = resident_bytes();
  ask_all(*offer.open(empty_site, stand_in), empty);
  const double empty_bytes = resident_bytes() - harness_bytes;
  for (const Query& query : corpus.queries) session.model()->embed(std::array{query.words});
  const double with_model_bytes = resident_bytes() - harness_bytes;
  ask_all(session.contender(), corpus);
  const double total_bytes = resident_bytes() - harness_bytes;
  const double notes_bytes = total_bytes - with_model_bytes;
  return {.details = {{"empty_bytes", empty_bytes},
                      {"with_model_bytes", with_model_bytes},
                      {"total_bytes", total_bytes},
                      {"for_the_notes_bytes", notes_bytes},
                      {"per_10k_notes_bytes", notes_bytes * 1e4 / static_cast<double>(corpus.notes)}}};
}

Outcome measure_model(Session& session) {
  const Embedding embedding = session.corpus().embedding;
  session.require_whole_product();
  const RunOptions& options = session.fixture().options();
  const std::vector<notes::ModelTexts> texts = sample_passages(options.is_quick ? 32 : 512, options.seed);
  const std::vector<Query>& queries = session.corpus().queries;
  Offer::Model model;
  const double load_ns = search::time_ns([&] { model = load_model(embedding); });
  // No text comes twice, since the model remembers the latest.
  std::vector<double> questions_ns;
  for (const Query& query : queries)
    questions_ns.push_back(search::time_ns([&] { model->embed(std::array{query.words}); }));
  const Latencies question = summarize_latencies(std::move(questions_ns), false);
  const double passages_ns = search::time_ns([&] { notes::embed_passages(*model, texts); });
  return {.details = {{"load_ns", load_ns},
                      {"question_p50_ns", question.p50},
                      {"question_p95_ns", question.p95},
                      {"passages_a_second", static_cast<double>(texts.size()) * 1e9 / passages_ns}},
          .settings = {model_name(embedding)}};
}

void require_larger_index(Session& session) {
  session.require_index();
  const Site& site = session.site();
  if (folder_bytes(session.offer().index_folders(site).front()) <= site.memory_bytes)
    throw NotApplicable("its index fits the memory allowed");
}

}  // namespace skerry::bench::scale
