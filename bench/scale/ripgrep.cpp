// ripgrep, which has no index and no ranking.

#include "harness/system.h"
#include "scale/offer.h"

namespace skerry::bench::scale {
namespace {

std::vector<Engine> find_ripgrep(const EngineChoices& /*choices*/) {
  Engine engine{
      .name = "ripgrep", .language = "its command line", .can = {.sql = false, .note_program = true}};
  engine.settings = [](const Terms&) { return std::vector<std::string>(); };
  const std::optional<std::string> program = find_program("rg");
  if (!program) {
    engine.unavailable = "rg is not on PATH";
    return {engine};
  }
  const std::string banner = run_program({*program, "--version"}).output;
  const size_t start = banner.find(' ') + 1;
  engine.version = banner.substr(start, banner.find_first_of(" \n", start) - start);
  engine.files = {*program};
  // One fixed word, no ignore files, and only the first match in a file: the least work that it can be given.
  const auto command = [rg = *program](const std::string& folder, const std::string& /*question*/,
                                       const std::string& word) {
    return std::vector<std::string>{rg, "--no-config", "--no-ignore", "-liF", word, folder};
  };
  engine.notes = std::make_shared<Offer>(Offer{.command = command});
  return {engine};
}

const EngineRegistration kRipgrepRegistration(find_ripgrep);

}  // namespace
}  // namespace skerry::bench::scale
