#include "embed/hugging_face.h"

#include <algorithm>

#include "base/compare.h"
#include "embed/file_bytes.h"
#include "functions/ascii.h"
#include "io/environment.h"
#include "io/folder.h"

namespace skerry::embed {
namespace {

std::string hugging_face_cache() {
  for (const char* name : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}) {
    if (std::string folder = io::environment_variable(name); !folder.empty()) return folder;
  }
  if (const std::string home = io::environment_variable("HF_HOME"); !home.empty()) return home + "/hub";
  const std::string caches = io::cache_home();
  return caches.empty() ? caches : caches + "/huggingface/hub";
}

}  // namespace

bool is_hub_offline() {
  const std::string value = ascii_lower(io::environment_variable("HF_HUB_OFFLINE"));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

std::string hub_endpoint() {
  std::string endpoint = io::environment_variable("HF_ENDPOINT");
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return endpoint.empty() ? "https://huggingface.co" : endpoint;
}

std::string hub_token() {
  std::string token = io::environment_variable("HF_TOKEN");
  // A line break would start another header.
  std::erase_if(token, [](char c) { return c == ' ' || functions::is_control(c); });
  return token;
}

std::string hugging_face_snapshot(std::string repository) {
  const std::string cache = hugging_face_cache();
  const std::string folder = cache + "/models--" + repository.replace(repository.find('/'), 1, "--");
  const std::string branch = folder + "/refs/main";
  if (cache.empty() || io::status_of(branch).kind != io::PathStatus::Kind::File) return {};
  const FileBytes file(branch, size_t{1} << 20);
  const std::string_view text = file.view();
  return folder + "/snapshots/" +
         std::string(text.begin(), std::ranges::find_if_not(text, functions::is_hex_digit));
}

}  // namespace skerry::embed
