#include "scale/timed_cases.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "harness/page_cache.h"
#include "harness/system.h"
#include "publish/files.h"
#include "scale/generator.h"
#include "scale/keywords.h"
#include "scale/rankers.h"
#include "scale/scores.h"

namespace skerry::bench::scale {
namespace {

/// Of the questions that share words with their answer. A search that finds fewer is broken, and gets no
/// time.
constexpr double kLeastFoundShare = 0.25;

/// Calls `ask` for each question, which returns the time to count. If all together would overrun the budget,
/// each repetition takes its share of them, so that a slow engine is still asked every one.
Outcome time_questions(const RunOptions& options, size_t count, const std::function<double(size_t)>& ask) {
  const Clock::time_point start = Clock::now();
  // The first may open the index.
  ask(0);
  const Clock::time_point opened = Clock::now();
  size_t warmed = 1;
  while (warmed < count && Clock::now() - opened < 2 * options.repetition_budget) ask(warmed++);
  const auto repetitions = static_cast<size_t>(options.repetitions);
  const size_t stride = warmed == count ? 1 : std::min(repetitions, count);

  Outcome outcome;
  std::vector<double> latencies_ns;
  reset_peak_rss();
  const double cpu_before_ns = family_cpu_ns();
  for (size_t repetition = 0; repetition < repetitions; ++repetition) {
    const auto first = std::ssize(latencies_ns);
    for (size_t question = repetition % stride; question < count; question += stride)
      latencies_ns.push_back(ask(question));
    outcome.samples_ns.push_back(std::accumulate(latencies_ns.begin() + first, latencies_ns.end(), 0.0) /
                                 static_cast<double>(std::ssize(latencies_ns) - first));
  }
  Figures& figures = outcome.figures;
  figures.operations = latencies_ns.size() / repetitions;
  figures.cpu_ns_per_operation = (family_cpu_ns() - cpu_before_ns) / static_cast<double>(latencies_ns.size());
  figures.peak_rss_bytes = peak_rss_bytes();
  figures.latency_ns = summarize_latencies(std::move(latencies_ns), false);
  outcome.details = {{"p50_ns", figures.latency_ns.p50},
                     {"p95_ns", figures.latency_ns.p95},
                     {"first_ns", elapsed_ns(start, opened)}};
  return outcome;
}

/// The harness sees only its own folder for evidence.
Cache cache_state_of(const std::filesystem::path& folder) {
  return cached_share(folder).value_or(0) >= kLeastWarmShare ? Cache::Warm : Cache::Uncontrolled;
}

void require_found(double found, double asked) {
  if (found >= kLeastFoundShare * asked) return;
  throw WrongAnswer(
      fmt::format("it found the answer to {} of {} questions that share its words", found, asked));
}

/// The longest keyword that the answer has, as someone who remembers the note would choose.
std::string telling_word(const std::filesystem::path& folder, const Query& query) {
  const std::string answer = search::plain_words(publish::read_whole(folder / query.answer_path));
  std::string best;
  for (const std::string& word : keywords_of(query.words)) {
    if (word.size() > best.size() && answer.find(word) != std::string::npos) best = word;
  }
  return best;
}

}  // namespace

Outcome measure_search(Session& session, const notes::Method& method) {
  const Corpus& corpus = session.corpus();
  // How near is near enough depends on the model.
  const bool is_real = corpus.embedding != Embedding::StandIn;
  const notes::Method used = abstaining(session.tuned(method), method.abstains && is_real);
  Contender& contender = session.contender();
  std::vector<Reply> replies(corpus.queries.size());
  Outcome outcome = time_questions(session.fixture().options(), replies.size(), [&](size_t query) {
    const std::string& words = corpus.queries[query].words;
    // The model remembers a question that is repeated. A new one runs it, which clears the processor's
    // caches.
    if (used.rankers.vector || !used.rankers.text)
      session.model()->embed(std::array{fmt::format("{} {}", words, session.new_number())});
    replies[query] = contender.ask({.words = words, .method = used});
    return replies[query].search_ns;
  });
  outcome.settings = {contender.recipe(used)};
  const Scores scores = score(corpus.queries, replies);
  if (used.rankers.text || (used.rankers.vector && is_real)) {
    const auto asked =
        static_cast<double>(std::ranges::count(corpus.queries, PlantedQuestion::Kind::Words, &Query::kind));
    require_found(std::round(scores.recall_by_kind.at(PlantedQuestion::Kind::Words) * asked), asked);
  } else if (scores.wrong_abstentions > 1 - kLeastFoundShare) {
    throw WrongAnswer("it gave no hits for most questions");
  }
  if (is_real) outcome.figures.recall = scores.recall_at_10();
  // Reading the evidence would drop the locks of an open index.
  session.close();
  outcome.figures.cache = cache_state_of(session.offer().index_folders(session.site()).front());
  return outcome;
}

Outcome check_tail(Session& session, double most_p95_ns) {
  const Outcome timing =
      session.fused_timing ? *session.fused_timing : measure_search(session, kHybrid.method);
  Outcome outcome{.details = timing.details, .settings = timing.settings};
  expect(outcome, timing.figures.latency_ns.p95 < most_p95_ns,
         fmt::format("p95 is over {:g} ms", most_p95_ns / 1e6));
  return outcome;
}

Outcome measure_program(Session& session) {
  session.require_index();
  const std::filesystem::path& folder = session.corpus().folders.front();
  std::vector<Query> queries = session.corpus().queries;
  std::erase_if(queries, [](const Query& query) { return query.kind != PlantedQuestion::Kind::Words; });
  std::vector<std::vector<std::string>> commands;
  for (const Query& query : queries)
    commands.push_back(session.offer().command(folder, query.words, telling_word(folder, query)));
  std::vector<double> found(queries.size());
  uint64_t peak_bytes = 0;
  Outcome outcome = time_questions(session.fixture().options(), queries.size(), [&](size_t query) {
    const ProgramRun run = run_program(commands[query], true);
    found[query] = run.output.find(queries[query].answer_path) != std::string::npos ? 1 : 0;
    peak_bytes = std::max(peak_bytes, run.peak_rss_bytes);
    return run.wall_ns;
  });
  require_found(std::accumulate(found.begin(), found.end(), 0.0), static_cast<double>(found.size()));
  outcome.figures.peak_rss_bytes = peak_bytes;
  outcome.figures.cache = cache_state_of(folder);
  outcome.settings = {fmt::format("{}", fmt::join(commands.front(), " "))};
  return outcome;
}

Outcome check_edit(Session& session, Searcher searcher) {
  constexpr double kMostNs = 1e9;
  session.require_whole_product();
  session.require_index();
  const std::filesystem::path& folder = session.corpus().folders.front();
  const auto search = [&](const std::string& words) {
    if (searcher == Searcher::Program)
      return run_program(session.offer().command(folder, words, words), true).output;
    std::string paths;
    for (const notes::Hit& hit : session.contender().ask({.words = words}).hits) paths += hit.path + '\n';
    return paths;
  };
  const RunOptions& options = session.fixture().options();
  const Generator generator(kLeastNotes, options.seed);
  std::vector<double> times_ns;
  for (int edit = 0; edit < options.repetitions; ++edit) {
    const size_t note = kLeastNotes - 1 - static_cast<size_t>(edit) % 100;
    const std::string path = generator.path(note);
    const std::string code = fmt::format("zq{}x", edit);
    const std::string words = generator.outline(note).title + " " + code;
    // This opens the index, or takes in that the last edit was undone.
    search(words);
    write_note(folder / path, generator.markdown(note) + "\nThe code is " + code + ".\n");
    const Clock::time_point start = Clock::now();
    const bool is_found = search(code).find(path) != std::string::npos;
    times_ns.push_back(elapsed_ns(start));
    write_note(folder / path, generator.markdown(note));
    if (!is_found) throw WrongAnswer("it did not find the word that was added to " + path);
  }
  session.close();
  const Latencies times = summarize_latencies(std::move(times_ns), false);
  Outcome outcome{.details = {{"p50_ns", times.p50}, {"max_ns", times.max}}};
  expect(outcome, times.max < kMostNs, "an edit took over a second");
  return outcome;
}

}  // namespace skerry::bench::scale
