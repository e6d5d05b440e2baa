#include "scale/shelf.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>

#include "harness/driver.h"
#include "harness/system.h"
#include "notes/passage_vectors.h"
#include "scale/cached_model.h"
#include "search/cache.h"

namespace skerry::bench::scale {
namespace {

constexpr int kExitFailed = 1;
constexpr int kExitUnavailable = 3;

[[noreturn]] void work_and_exit(const std::function<void()>& work, int errors) noexcept {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    work();
    _exit(0);
  } catch (const std::exception& error) {
    dprintf(errors, "%s", error.what());
    _exit(dynamic_cast<const search::Unavailable*>(&error) != nullptr ? kExitUnavailable : kExitFailed);
  }
}

}  // namespace

void run_apart(const std::function<void()>& work) {
  Pipe errors;
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) work_and_exit(work, errors.writer.get());
  errors.writer = {};
  std::string message;
  for (char letter = 0; TEMP_FAILURE_RETRY(read(errors.reader.get(), &letter, 1)) == 1;) message += letter;
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (status == 0) return;
  if (WIFEXITED(status) && WEXITSTATUS(status) == kExitUnavailable) throw search::Unavailable(message);
  throw std::runtime_error(message.empty() ? "the preparation " + describe_exit(status) : message);
}

void cache_vectors(const Corpus& corpus) {
  using std::chrono_literals::operator""s;
  constexpr size_t kBatchTexts = 512;
  if (corpus.embedding == Embedding::None) return;
  CachedModel model(load_model(corpus.embedding), scale_folder());
  std::vector<std::string> texts;
  size_t done = 0;
  Clock::time_point told = Clock::now();
  for (const std::filesystem::path& folder : corpus.folders) {
    for_each_note(folder, [&](const std::string& /*path*/, const notes::Note& note) {
      for (size_t i = 0; i < note.passages.size(); ++i)
        std::ranges::move(notes::model_texts(note, i), std::back_inserter(texts));
      ++done;
      if (texts.size() < kBatchTexts) return;
      model.store(std::exchange(texts, {}));
      if (model.misses() == 0 || Clock::now() - told < 30s) return;
      told = Clock::now();
      std::cerr << fmt::format("Embedded {} of {} notes ({}).\n", done, corpus.notes,
                               name_of(corpus.embedding));
    });
  }
  model.store(texts);
}

void Shelf::lock() {
  if (!run_name_.empty()) return;
  const std::string folder = scale_folder();
  lock_ = Descriptor(open(folder.c_str(), O_RDONLY | O_CLOEXEC), "cannot open " + folder);
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw std::runtime_error("another run is using " + folder);
  run_name_ = fmt::format("{} {}", getpid(), std::chrono::system_clock::now().time_since_epoch().count());
}

const Corpus& Shelf::stock(Corpus corpus, const std::function<void(const Corpus&)>& write) {
  const std::filesystem::path home = corpus.home;
  if (!corpora_.contains(home)) {
    run_apart([&] {
      write(corpus);
      cache_vectors(corpus);
    });
  }
  return corpora_.try_emplace(home, std::move(corpus)).first->second;
}

const Corpus& Shelf::generated(size_t notes, size_t parts, Embedding embedding, uint64_t seed) {
  lock();
  return stock(generated_corpus(notes, parts, embedding, seed),
               [&](const Corpus& corpus) { write_generated(corpus, seed); });
}

const Corpus& Shelf::judged(const std::filesystem::path& set_folder, Embedding embedding) {
  lock();
  return stock(judged_corpus(set_folder, embedding), [](const Corpus& /*written*/) {});
}

}  // namespace skerry::bench::scale
