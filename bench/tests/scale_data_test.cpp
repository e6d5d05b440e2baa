// The generated notes of the `scale` suite, its cache of vectors, and its figures of quality.

#include <fstream>
#include <numeric>
#include <set>

#include "publish_fixture.h"
#include "scale/cached_model.h"
#include "scale/generator.h"
#include "scale/keywords.h"
#include "scale/scores.h"

namespace skerry::bench::scale {
namespace {

using QuestionKind = PlantedQuestion::Kind;

notes::Note parsed(const Generator& generator, size_t note) {
  return notes::parse_note(generator.path(note), generator.markdown(note));
}

std::set<std::string> keywords_in(const notes::Note& note) {
  std::set<std::string> words;
  for (size_t i = 0; i < note.passages.size(); ++i) {
    const notes::SearchedText text = notes::searched_text(note, i);
    for (const std::string& word : keywords_of(text.head + " " + text.body)) words.insert(word);
  }
  return words;
}

TEST(GeneratedNotes, BeginEveryLargerCollectionAndFollowTheSeed) {
  const Generator least(kLeastNotes, 1);
  const Generator larger(3000, 1);
  const Generator reseeded(kLeastNotes, 2);
  for (size_t note = 0; note < least.size(); ++note) {
    ASSERT_EQ(least.path(note), larger.path(note));
    ASSERT_EQ(least.markdown(note), larger.markdown(note));
    ASSERT_NE(least.markdown(note), reseeded.markdown(note));
  }
  EXPECT_THROW(Generator(kLeastNotes - 1, 1), std::invalid_argument);
}

TEST(GeneratedNotes, HaveTheStatedShape) {
  const Generator generator(4000, 1);
  std::set<std::string> titles;
  for (size_t note = 0; note < generator.size(); ++note) titles.insert(generator.outline(note).title);
  ASSERT_EQ(titles.size(), generator.size());

  std::vector<double> lengths;
  std::map<std::string, int> backlinks;
  double generated = 0;
  int chained = 0;
  for (size_t place = kLeastNotes; place < generator.size(); ++place) {
    const notes::Note note = parsed(generator, place);
    ASSERT_TRUE(note.problems.empty()) << note.title;
    ASSERT_EQ(note.title, generator.outline(place).title);
    ASSERT_FALSE(note.tags.empty() || note.type.empty() || note.date.empty());
    for (const notes::WrittenLink& link : note.links) {
      ASSERT_TRUE(titles.contains(link.target)) << link.target;
      ++backlinks[link.target];
    }
    const auto links =
        std::ranges::count(note.links, notes::WrittenLink::Kind::Wiki, &notes::WrittenLink::kind);
    ASSERT_TRUE(links >= 4 && links <= 10) << note.title;
    const std::string markdown = generator.markdown(place);
    const std::string words = search::plain_words(markdown.substr(markdown.find("---\n\n")));
    lengths.push_back(static_cast<double>(search::words_of(words).size()));
    generated += note.is_generated ? 1 : 0;
    if (const std::optional<size_t> old = generator.outline(place).predecessor) {
      EXPECT_EQ(std::ssize(note.links), links + 1);
      EXPECT_GT(note.date, parsed(generator, *old).date);
      chained += generator.outline(*old).predecessor ? 1 : 0;
    }
  }
  const auto count = static_cast<double>(lengths.size());
  std::ranges::sort(lengths);
  EXPECT_NEAR(lengths[lengths.size() / 2], 180, 12);
  EXPECT_NEAR(std::accumulate(lengths.begin(), lengths.end(), 0.0) / count, 260, 20);
  EXPECT_GT(lengths.back(), 2000);
  EXPECT_NEAR(generated / count, 1.0 / 3, 0.03);
  EXPECT_GT(chained, 20);
  EXPECT_GT(std::ranges::max_element(backlinks, {}, [](const auto& one) { return one.second; })->second, 150)
      << "a hub has many times the mean of 7";
}

TEST(PlantedQuestions, AreOfTheirKinds) {
  const Generator generator(2000, 1);
  const Planted& planted = generator.planted();
  ASSERT_LE(planted.notes.size(), kLeastNotes);
  std::map<std::string, std::set<size_t>> notes_with;
  for (size_t note = 0; note < generator.size(); ++note) {
    for (const std::string& word : keywords_in(parsed(generator, note))) notes_with[word].insert(note);
  }
  std::map<QuestionKind, int> kinds;
  for (size_t i = 0; i < planted.questions.size(); ++i) {
    const PlantedQuestion& question = planted.questions[i];
    SCOPED_TRACE(question.words);
    ++kinds[question.kind];
    const std::vector<std::string> words = keywords_of(question.words);
    ASSERT_EQ(question.answer.has_value(), question.kind != QuestionKind::None);
    ASSERT_EQ(question.bridge.has_value(), question.kind == QuestionKind::Link);
    if (!question.answer) {
      for (const size_t note : notes_with[words.front()])
        EXPECT_FALSE(std::ranges::all_of(
            words, [&](const std::string& word) { return notes_with[word].contains(note); }));
      continue;
    }
    const auto near_misses =
        std::ranges::count(planted.notes, i, &PlantedNote::question) - (question.bridge ? 2 : 1);
    EXPECT_TRUE(near_misses >= 2 && near_misses <= 5);
    const notes::Note answer = parsed(generator, *question.answer);
    const std::set<std::string> own = keywords_in(answer);
    const bool shares_rare_word = std::ranges::any_of(words, [&](const std::string& word) {
      return own.contains(word) && notes_with[word].size() < generator.size() / 10;
    });
    if (question.bridge) {
      const notes::Note bridge = parsed(generator, *question.bridge);
      EXPECT_EQ(std::ranges::count(bridge.links, answer.title, &notes::WrittenLink::target), 1);
    } else {
      EXPECT_EQ(shares_rare_word, question.kind == QuestionKind::Words);
    }
    if (question.old) {
      EXPECT_EQ(generator.outline(*question.answer).predecessor, question.old);
      EXPECT_GT(answer.date, parsed(generator, *question.old).date);
    }
  }
  EXPECT_EQ(kinds, (std::map<QuestionKind, int>{{QuestionKind::Words, 34},
                                                {QuestionKind::Paraphrase, 34},
                                                {QuestionKind::Link, 34},
                                                {QuestionKind::None, 22}}));
}

using VectorCache = publish::Publishing;

TEST_F(VectorCache, EmbedsEachTextOnceAndOutlivesATornWrite) {
  const std::shared_ptr<notes::Model> model = load_model(Embedding::StandIn);
  const std::vector<std::string> texts = {"red fox", "grey heron", "red fox", "brown hare"};
  CachedModel first(model, folder_);
  EXPECT_EQ(first.embed(std::span(texts).first(3)), model->embed(std::span(texts).first(3)));
  EXPECT_EQ(first.misses(), 2U);

  std::ofstream(std::filesystem::directory_iterator(folder_)->path(), std::ios::app) << "half a record";
  for (const size_t misses : {1, 0}) {
    CachedModel later(model, folder_);
    EXPECT_EQ(later.embed(texts), model->embed(texts));
    EXPECT_EQ(later.misses(), misses);
  }
}

Reply reply_of(const std::vector<std::string>& paths, const std::string& passage = "some words") {
  Reply reply;
  for (const std::string& path : paths) {
    reply.hits.emplace_back().path = path;
    reply.hits.back().passage = passage;
  }
  return reply;
}

Query query_for(QuestionKind kind, const std::string& answer) {
  return {"", kind, {{id_of(answer), 2}}, {{id_of(answer), 2}}};
}

TEST(NoteScores, EqualThoseWorkedOutByHand) {
  std::vector<Query> queries = {query_for(QuestionKind::Words, "a"),
                                query_for(QuestionKind::Words, "b"),
                                query_for(QuestionKind::Link, "c"),
                                {"", QuestionKind::None},
                                {"", QuestionKind::None}};
  queries[2].relevant[id_of("bridge")] = 1;
  const Scores scores =
      score(queries, std::vector{reply_of({"a", "x"}), reply_of({}), reply_of({"bridge", "x", "c"}),
                                 reply_of({}), reply_of({"x"})});
  EXPECT_EQ(scores.recall, (std::array{1.0 / 3, 2.0 / 3, 2.0 / 3, 2.0 / 3}));
  EXPECT_EQ(scores.recall_by_kind,
            (std::map<QuestionKind, double>{{QuestionKind::Words, 0.5}, {QuestionKind::Link, 1}}));
  EXPECT_DOUBLE_EQ(scores.precision, (1.0 / 2 + 0 + 2.0 / 3) / 3);
  EXPECT_DOUBLE_EQ(scores.mrr, (1 + 0 + 1.0 / 3) / 3);
  // The third gains 1 + 2 / 2 of an ideal 2 + 1 / log2(3).
  EXPECT_NEAR(scores.ndcg, (1 + 0 + 0.76019) / 3, 1e-5);
  EXPECT_DOUBLE_EQ(scores.budget_recall, 2.0 / 3);
  EXPECT_DOUBLE_EQ(scores.irrelevant_text, 2.0 / 5);
  EXPECT_DOUBLE_EQ(scores.wrong_abstentions, 1.0 / 3);
  EXPECT_EQ(scores.right_abstentions, 0.5);
}

TEST(NoteScores, LeaveOutWhatIsBeyondTheBudget) {
  std::string passage;
  while (notes::count_tokens(passage) <= kBudgetTokens) passage += "one two three four five six seven eight ";
  const Scores scores = score(std::vector{query_for(QuestionKind::Words, "a")},
                              std::vector{reply_of({"x", "y", "a"}, passage)});
  EXPECT_EQ(scores.recall_at_10(), 1);
  EXPECT_EQ(scores.budget_recall, 0);
  EXPECT_EQ(scores.irrelevant_text, 1);
  EXPECT_FALSE(scores.right_abstentions);
}

TEST(NoteScores, CountASupersededNoteUnlessItsSuccessorIsAbove) {
  const std::map<std::string, std::string> successors = {{"v1", "v2"}, {"v2", "v3"}};
  EXPECT_EQ(count_above_successors(reply_of({"v3", "x", "v2", "v1"}).hits, successors), 0U);
  EXPECT_EQ(count_above_successors(reply_of({"v3", "v1", "v2"}).hits, successors), 1U);
  EXPECT_EQ(count_above_successors(reply_of({"v1", "v2"}).hits, successors), 2U);
}

}  // namespace
}  // namespace skerry::bench::scale
