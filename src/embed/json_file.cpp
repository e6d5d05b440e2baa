#include "embed/json_file.h"

#include "base/convert.h"
#include "base/fail.h"
#include "embed/file_bytes.h"
#include "io/folder.h"
#include "storage/checksum.h"

namespace skerry::embed {

namespace json = functions::json;

Json Json::operator[](std::string_view label) const {
  if (element_.kind != json::Kind::Object) return Json(*arena_);
  const json::Destination member = json::find_member(element_, {label});
  return member.is == json::Destination::Is::Found ? Json(*arena_, member.value) : Json(*arena_);
}

std::vector<Json> Json::items() const {
  std::vector<Json> all;
  if (element_.kind != json::Kind::Array) return all;
  for (const char* at = element_.payload_start; at != element_.end(); at = all.back().element_.end())
    all.emplace_back(*arena_, json::read_element(at, element_.end()));
  return all;
}

void Json::for_each_member(FunctionRef<void(std::string_view, Json)> visit) const {
  if (element_.kind != json::Kind::Object) return;
  for (const char* at = element_.payload_start; at != element_.end();) {
    const json::Member member = json::read_member(at, element_.end());
    visit(*Json(*arena_, member.label).text(), Json(*arena_, member.value));
    at = member.value.end();
  }
}

std::optional<bool> Json::truth() const {
  if (element_.kind != json::Kind::True && element_.kind != json::Kind::False) return std::nullopt;
  return element_.kind == json::Kind::True;
}

std::optional<double> Json::number() const {
  if (element_.kind != json::Kind::Integer && element_.kind != json::Kind::Real) return std::nullopt;
  const std::optional<ValueView> value = parse_number(element_.payload());
  if (!value) return std::nullopt;
  return value->type() == Type::Integer ? static_cast<double>(value->integer()) : value->real();
}

std::optional<std::string_view> Json::text() const {
  if (!element_.is_text()) return std::nullopt;
  return element_.has_escapes() ? json::unescape(element_.payload(), *arena_) : element_.payload();
}

JsonFile::JsonFile(std::string path) : path_(std::move(path)) {
  if (io::status_of(path_).kind == io::PathStatus::Kind::Missing) return;
  constexpr size_t kMostBytes = size_t{64} << 20;
  const FileBytes file(path_, kMostBytes);
  std::string_view text = file.view();
  checksum_ = storage::checksum(text);
  if (constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF"; text.starts_with(kByteOrderMark))
    text.remove_prefix(kByteOrderMark.size());
  try {
    root_ = Json(arena_, reader_.read(ValueView(text), arena_));
  } catch (const Error&) {
    fail(ErrorCode::InputFile, "{} is not valid JSON", path_);
  }
}

}  // namespace skerry::embed
