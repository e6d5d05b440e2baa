#include "scale/session.h"

#include <fmt/format.h>

#include "harness/system.h"
#include "publish/files.h"
#include "scale/cached_model.h"
#include "scale/shelf.h"

namespace skerry::bench::scale {
namespace {

Site site_with(const Fixture& fixture, const Setting& setting, uint64_t memory_bytes) {
  const Engine& engine = fixture.engine();
  return {*setting.corpus, setting.corpus->home / engine.name, memory_bytes,
          memory_bytes < setting.allowance_bytes,
          engine.settings({fixture.options().cores, memory_bytes, Durability::Normal})};
}

}  // namespace

Session::Session(Fixture& fixture, Setting setting)
    : fixture_(fixture),
      setting_(std::move(setting)),
      site_(site_with(fixture, setting_, fixture.job().memory_bytes)) {}

std::filesystem::path Session::stamp_file() const {
  return corpus().home / (fixture_.engine().name + ".built");
}

void Session::require_whole_product() const {
  if (!offer().is_whole_product) throw NotApplicable("it is only an index");
}

Elapsed Session::build() {
  close();
  const Site roomy = site_with(fixture_, setting_, setting_.allowance_bytes);
  std::filesystem::remove(stamp_file());
  for (const std::filesystem::path& folder : offer().index_folders(roomy))
    std::filesystem::remove_all(folder);
  const auto cached = model() ? std::make_shared<CachedModel>(model(), scale_folder()) : nullptr;
  const double cpu_before_ns = family_cpu_ns();
  const Clock::time_point start = Clock::now();
  offer().index(roomy, cached);
  const Elapsed elapsed{elapsed_ns(start), family_cpu_ns() - cpu_before_ns};
  // Skerry calibrates itself on a few sentences of its own.
  constexpr size_t kMostMisses = 16;
  if (cached && cached->misses() > kMostMisses)
    throw std::runtime_error(fmt::format("its time includes embedding {} texts", cached->misses()));
  if (offer().tune) offer().tune(roomy, model());
  publish::replace_whole(stamp_file(), setting_.run_name);
  return elapsed;
}

void Session::require_index() {
  if (!offer().index) return;
  if (std::filesystem::exists(stamp_file()) && publish::read_whole(stamp_file()) == setting_.run_name) return;
  run_apart([&] { build(); });
}

notes::Method Session::tuned(notes::Method method) const {
  method.fusion_constant = offer().fusion_constant;
  return method;
}

const Offer::Model& Session::model() {
  if (!model_) model_ = load_model(corpus().embedding);
  return model_;
}

Contender& Session::contender() {
  if (!contender_) {
    require_index();
    contender_ = offer().open(site_, model());
  }
  return *contender_;
}

const std::vector<Reply>& Session::replies(const notes::Method& method) {
  constexpr size_t kHits = 20;
  const auto& [text, vector, links] = method.rankers;
  const std::string key = fmt::format("{} {} {} {} {} {}", text, vector, links, method.has_exact_vectors,
                                      method.fusion_constant, method.abstains);
  if (!replies_.contains(key)) {
    std::vector<Reply> all;
    for (const Query& query : corpus().queries) {
      all.push_back(contender().ask({.words = query.words, .limit = kHits, .method = method}));
      contender().add_passages(all.back());
    }
    replies_[key] = std::move(all);
  }
  return replies_[key];
}

void expect(Outcome& outcome, bool holds, const std::string& shortfall) {
  if (!holds) outcome.message += (outcome.message.empty() ? "" : "; ") + shortfall;
}

}  // namespace skerry::bench::scale
