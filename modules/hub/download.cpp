// Fetches a model's files from a Hugging Face hub. Each appears whole and verified, or not at all.

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "base/compare.h"
#include "base/fail.h"
#include "embed/file_bytes.h"
#include "embed/hugging_face.h"
#include "embed/module_entries.h"
#include "functions/ascii.h"
#include "http.h"
#include "io/folder.h"
#include "io/output_file.h"
#include "sha256.h"

namespace skerry::hub {
namespace {

constexpr uint64_t kMostFileBytes = uint64_t{2} << 30;
constexpr size_t kCommitDigits = 40;
/// Names the commit of a folder's files, so that those fetched later belong with them.
constexpr std::string_view kCommitFile = "commit";

bool is_hex(std::string_view text, size_t digits) {
  return text.size() == digits && std::ranges::all_of(text, functions::is_hex_digit);
}

/// What the hub says of a file before it is fetched.
struct Promise {
  std::optional<uint64_t> size;
  /// Only large files have one.
  std::string sha256;
};

class Downloader {
 public:
  explicit Downloader(const embed::Download& download) : download_(download), http_(download.may_continue) {
    if (!has(kCommitFile)) return;
    const embed::FileBytes file(path_of(kCommitFile), kMostFileBytes);
    if (is_hex(file.view(), kCommitDigits)) commit_ = file.view();
  }

  void run() {
    for (const std::string_view file : download_.required) {
      if (!fetch(file)) fail(ErrorCode::InputFile, "the hub has no such model, or it has no {}", file);
    }
    for (const std::string_view file : download_.optional) fetch(file);
    if (std::ranges::none_of(download_.weights, [&](std::string_view file) { return fetch(file); }))
      fail(ErrorCode::InputFile, "it has no {}, so look for an ONNX export of it", download_.weights.front());
  }

 private:
  std::string path_of(std::string_view file) const { return download_.folder + '/' + std::string(file); }
  bool has(std::string_view file) const {
    return io::status_of(path_of(file)).kind == io::PathStatus::Kind::File;
  }
  std::string url_of(std::string_view file) const {
    return endpoint_ + '/' + download_.repository + "/resolve/" + (commit_.empty() ? "main" : commit_) + '/' +
           std::string(file);
  }

  /// Follows redirects. Without `receive` it stays on the hub, since a store's headers promise nothing.
  long request(std::string url, const HttpClient::Receiver* receive) {
    constexpr int kMostRedirects = 10;
    for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
      const long status = http_.request(url, is_same_origin(url, endpoint_) ? token_ : "", receive);
      std::string next = http_.redirect();
      if (next.empty()) return status;
      const auto is_secure = [](const std::string& own) { return ascii_lower(own).starts_with("https:"); };
      if (is_secure(url) && !is_secure(next))
        fail(ErrorCode::InputFile, "the hub redirects to an address without TLS");
      if (receive == nullptr && (!http_.header("X-Linked-Etag").empty() || !is_same_origin(next, endpoint_)))
        return 200;
      url = std::move(next);
    }
    fail(ErrorCode::InputFile, "the hub redirects without end");
  }

  static void check_status(long status, std::string_view file) {
    if (status == 401 || status == 403)
      fail(ErrorCode::InputFile,
           "the hub refuses {} (HTTP {}): check the model's name, and set HF_TOKEN if it is private", file,
           status);
    if (status != 200) fail(ErrorCode::InputFile, "the hub answers HTTP {} for {}", status, file);
  }

  Promise read_promise() const {
    const bool is_elsewhere = !http_.redirect().empty();
    Promise promise;
    const std::string size = http_.header(is_elsewhere ? "X-Linked-Size" : "Content-Length");
    if (uint64_t number = 0;
        std::from_chars(size.data(), size.data() + size.size(), number).ec == std::errc())
      promise.size = number;
    std::string tag = http_.header("X-Linked-Etag");
    if (tag.empty() && !is_elsewhere) tag = http_.header("ETag");
    if (tag.starts_with("W/")) tag.erase(0, 2);
    std::erase(tag, '"');
    if (is_hex(tag, Sha256::kDigits)) promise.sha256 = ascii_lower(tag);
    return promise;
  }

  void write_file(std::string_view file, FunctionRef<void(io::OutputFile&)> fill) const {
    const std::filesystem::path path = path_of(file);
    if (std::error_code error; !std::filesystem::create_directories(path.parent_path(), error) && error)
      fail(ErrorCode::OutputFile, "cannot create {}: {}", path.parent_path().string(), error.message());
    io::OutputFile output(path, true);
    fill(output);
    output.sync();
    output.publish();
  }

  void receive_verified(std::string_view file, const Promise& promise, io::OutputFile& output) {
    Sha256 hash;
    uint64_t size = 0;
    const uint64_t most_bytes = std::min(promise.size.value_or(kMostFileBytes), kMostFileBytes);
    const auto take = [&](std::string_view bytes) {
      size += bytes.size();
      if (size > most_bytes) fail(ErrorCode::InputFile, "{} is longer than {} bytes", file, most_bytes);
      hash.add(bytes);
      output.write(bytes);
    };
    const HttpClient::Receiver receive(take);
    check_status(request(url_of(file), &receive), file);
    if (promise.size && size != *promise.size)
      fail(ErrorCode::InputFile, "{} ended after {} of {} bytes", file, size, *promise.size);
    if (!promise.sha256.empty() && hash.finish() != promise.sha256)
      fail(ErrorCode::InputFile, "{} does not have the SHA-256 that the hub states", file);
  }

  /// False if the repository has no such file.
  bool fetch(std::string_view file) {
    if (has(file)) return true;
    const long status = request(url_of(file), nullptr);
    if (status == 404) return false;
    check_status(status, file);
    const Promise promise = read_promise();
    if (const std::string commit = http_.header("X-Repo-Commit");
        commit_.empty() && is_hex(commit, kCommitDigits)) {
      commit_ = commit;
      write_file(kCommitFile, [&](io::OutputFile& output) { output.write(commit_); });
    }
    write_file(file, [&](io::OutputFile& output) { receive_verified(file, promise, output); });
    return true;
  }

  const embed::Download& download_;
  const std::string endpoint_ = embed::hub_endpoint();
  const std::string token_ = embed::hub_token();
  HttpClient http_;
  std::string commit_;
};

void download_model(files::Mailbox& mailbox, const embed::Download& download) noexcept {
  mailbox.call_and_post(ErrorCode::InputFile, [&] {
    try {
      Downloader(download).run();
    } catch (const Error& error) {
      fail(error.code(), "cannot download {}: {}", download.repository, error.what());
    }
  });
}

}  // namespace

extern "C"
    [[gnu::visibility("default")]] const embed::HubEntry skerry_module{files::kModuleBuild, download_model};

}  // namespace skerry::hub
