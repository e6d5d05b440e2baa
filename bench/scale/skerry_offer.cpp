// Skerry's notes library, and the `skerry notes` program.

#include <fmt/format.h>

#include "harness/system.h"
#include "scale/offer.h"

namespace skerry::bench::scale {
namespace {

notes::CollectionOptions collection_options(const Site& site, const Offer::Model& model, bool watches) {
  return {.watches = watches,
          .memory_limit = fmt::format("{}MB", site.memory_bytes / kMebibyte),
          .load_model = [model](const std::string&, const notes::DownloadNotice&) { return model; }};
}

class SkerryContender final : public Contender {
 public:
  SkerryContender(const Site& site, const Offer::Model& model) {
    for (const std::filesystem::path& folder : site.corpus.folders) {
      owned_.push_back(std::make_unique<notes::Collection>(folder, collection_options(site, model, true)));
      collections_.push_back(owned_.back().get());
    }
  }

  Reply ask(const notes::Question& question) override {
    const Clock::time_point start = Clock::now();
    notes::Answer answer = notes::search(collections_, question);
    const double total_ns = elapsed_ns(start);
    return {std::move(answer.hits), total_ns - static_cast<double>(answer.embedding_time.count())};
  }

  std::string recipe(const notes::Method& method) const override {
    return fmt::format("notes::search() on watched folders, k = {:g}, {}", method.fusion_constant,
                       method.abstains ? "abstaining" : "never abstaining");
  }

 private:
  std::vector<std::unique_ptr<notes::Collection>> owned_;
  std::vector<notes::Collection*> collections_;
};

std::vector<std::filesystem::path> state_folders(const Site& site) {
  std::vector<std::filesystem::path> folders = site.corpus.folders;
  for (std::filesystem::path& folder : folders) folder /= notes::kStateFolder;
  return folders;
}

void index_collections(const Site& site, const Offer::Model& model) {
  for (const std::filesystem::path& folder : site.corpus.folders) {
    notes::Collection collection(folder, collection_options(site, model, false));
    const notes::IndexReport report = collection.index({.model = model_name(site.corpus.embedding)});
    if (report.problems.empty()) continue;
    throw std::runtime_error(report.problems.front().path + ": " + report.problems.front().message);
  }
}

}  // namespace

std::shared_ptr<const Offer> skerry_offer(const std::string& shell) {
  return std::make_shared<Offer>(Offer{
      .index_folders = state_folders,
      .index = index_collections,
      .stored_bytes = [](const Site& site, Layout) { return folder_bytes(state_folders(site).front()); },
      .open = [](const Site& site,
                 const Offer::Model& model) { return std::make_unique<SkerryContender>(site, model); },
      .command =
          [shell](const std::string& folder, const std::string& question, const std::string& /*word*/) {
            return std::vector<std::string>{shell, "notes", "search", folder, question, "--json"};
          },
      .is_whole_product = true});
}

}  // namespace skerry::bench::scale
