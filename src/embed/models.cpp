#include "embed/models.h"

#include "base/fail.h"
#include "embed/hugging_face.h"
#include "embed/model.h"
#include "embed/module_entries.h"
#include "files/module.h"
#include "io/folder.h"

namespace skerry::embed {
namespace {

void download(const HubEntry& hub, const ModelName& name, const std::string& folder,
              FunctionRef<void()> check) {
  std::exception_ptr interruption;
  const auto may_continue = [&] {
    try {
      check();
    } catch (...) {
      interruption = std::current_exception();
    }
    return !interruption;
  };
  files::Mailbox mailbox;
  mailbox.call_and_throw([&] {
    hub.download(mailbox, {name.place, folder, kRequiredFiles, kOptionalFiles, weight_files(name.precision),
                           may_continue});
    if (interruption) std::rethrow_exception(interruption);
  });
}

}  // namespace

void Models::ask_authorizer() {
  // The path is not known yet, as in an ATTACH of a parameter.
  const auto& authorize = settings_.hooks.authorize;
  is_authorized_ =
      settings_.is_on(Switch::Files) && (!authorize || authorize({Action::Attach}) == Verdict::Allow);
}

Model& Models::named(std::string_view text, Author author, FunctionRef<void()> check) {
  const std::lock_guard lock(mutex_);
  auto known = by_name_.find(text);
  if (known == by_name_.end()) known = by_name_.emplace(text, load(ModelName(text), author, check)).first;
  // The switch may have been turned off since.
  if (known->second.is_from_folder) check_folder_allowed(text);
  return *known->second.model;
}

Models::Loaded Models::load(const ModelName& name, Author author, FunctionRef<void()> check) const {
  // SQL that may not read files must not learn which folders exist, either.
  const bool may_look = author == Author::Program && may_read_folders();
  if (name.suits_hub() && !(may_look && io::status_of(name.place).kind == io::PathStatus::Kind::Folder)) {
    const std::optional<ModelFiles> cached = find_in_caches(name);
    return {Model::open(cached ? *cached : fetch(name, author, check)), false};
  }
  check_folder_allowed(name.place);
  if (author == Author::Schema) {
    fail(ErrorCode::Denied,
         "access to '{}' is prohibited: a view, trigger or table may use a model's folder only after the "
         "connection has, as by SELECT embed_model(...)",
         name.place);
  }
  return {Model::open(files_in_folder(name)), true};
}

void Models::check_folder_allowed(std::string_view place) const {
  if (!may_read_folders())
    fail(ErrorCode::Denied,
         "access to '{}' is prohibited: SQL here reads no files, so a model must be a hub's owner/name",
         place);
}

ModelFiles Models::fetch(const ModelName& name, Author author, FunctionRef<void()> check) const {
  // A model that cannot be run is not worth fetching.
  files::module_entry<OnnxEntry>("onnx");
  const std::string full_name = name.place + (name.precision == Precision::Int8 ? ":int8" : "");
  if (is_hub_offline())
    fail(ErrorCode::InputFile, "the model {} is not on this machine, and HF_HUB_OFFLINE forbids a download",
         full_name);
  const std::string folder = download_folder(name);
  if (folder.empty())
    fail(ErrorCode::InputFile, "the model {} has no place on this machine: set HOME or XDG_CACHE_HOME",
         full_name);
  const auto& may_download = settings_.hooks.may_download;
  if (author == Author::Schema || !may_download || !may_download(full_name)) {
    fail(ErrorCode::Denied,
         "the model {0} is not on this machine, and {1}. To download it, run: skerry :memory: \"SELECT "
         "embed_model('{0}')\"",
         full_name,
         author == Author::Schema ? "a view, trigger or table may not fetch it"
                                  : "downloads are not allowed here");
  }
  download(files::module_entry<HubEntry>("hub"), name, folder, check);
  if (std::optional<ModelFiles> files = find_in_caches(name)) return *std::move(files);
  fail(ErrorCode::InputFile, "{} was removed during the download", folder);
}

}  // namespace skerry::embed
