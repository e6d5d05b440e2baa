#pragma once

// The settings that Hugging Face's own tools take from the environment.

#include <string>

namespace skerry::embed {

bool is_hub_offline();
/// Without a closing slash.
std::string hub_endpoint();
/// Empty if there is none.
std::string hub_token();
/// The folder of a repository's main branch in their cache. Empty if it has none.
std::string hugging_face_snapshot(std::string repository);

}  // namespace skerry::embed
