#include "http.h"

#include <curl/curl.h>

#include <array>
#include <exception>

#include "base/compare.h"
#include "base/fail.h"
#include "base/on_exit.h"
#include "io/environment.h"

namespace skerry::hub {
namespace {

constexpr long kPatienceSeconds = 60;

/// Empty for what is no URL.
std::string origin_of(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parts(curl_url(), curl_url_cleanup);
  if (curl_url_set(parts.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return {};
  std::string origin;
  for (const CURLUPart which : {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT}) {
    char* part = nullptr;
    if (curl_url_get(parts.get(), which, &part, CURLU_DEFAULT_PORT) != CURLUE_OK) return {};
    const OnExit release([part] { curl_free(part); });
    origin += ascii_lower(part) + ' ';
  }
  return origin;
}

long status_of(CURL* handle) {
  long status = 0;
  curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
  return status;
}

struct Transfer {
  CURL* handle;
  const HttpClient::Receiver* receive;
  /// No exception may pass through libcurl.
  std::exception_ptr failure{};
  size_t ignored_bytes = 0;
};

size_t on_body(char* bytes, size_t /*one*/, size_t size, void* own) {
  auto& transfer = *static_cast<Transfer*>(own);
  if (transfer.receive == nullptr || status_of(transfer.handle) != 200) {
    // libcurl tells where a redirect leads only once its body has been read.
    constexpr size_t kMostIgnoredBytes = size_t{1} << 20;
    return (transfer.ignored_bytes += size) <= kMostIgnoredBytes ? size : 0;
  }
  try {
    (*transfer.receive)({bytes, size});
    return size;
  } catch (...) {
    transfer.failure = std::current_exception();
    return 0;
  }
}

int on_progress(void* may_continue, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return (*static_cast<FunctionRef<bool()>*>(may_continue))() ? 0 : 1;
}

}  // namespace

bool is_same_origin(const std::string& left, const std::string& right) {
  const std::string origin = origin_of(left);
  return !origin.empty() && origin == origin_of(right);
}

HttpClient::HttpClient(FunctionRef<bool()> may_continue)
    : may_continue_(may_continue), handle_(curl_easy_init(), curl_easy_cleanup) {
  CURL* handle = handle_.get();
  if (handle == nullptr) fail(ErrorCode::InputFile, "libcurl cannot start");
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "skerry");
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, kPatienceSeconds);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, kPatienceSeconds);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
  curl_easy_setopt(handle, CURLOPT_XFERINFODATA, &may_continue_);
  curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
  for (const char* name : {"CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (const std::string path = io::environment_variable(name); !path.empty())
      curl_easy_setopt(handle, CURLOPT_CAINFO, path.c_str());
  }
}

long HttpClient::request(const std::string& url, const std::string& bearer_token, const Receiver* receive) {
  CURL* handle = handle_.get();
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      bearer_token.empty() ? nullptr
                           : curl_slist_append(nullptr, ("Authorization: Bearer " + bearer_token).c_str()),
      curl_slist_free_all);
  Transfer transfer{handle, receive};
  std::array<char, CURL_ERROR_SIZE> details{};
  curl_easy_setopt(handle, CURLOPT_URL, url.c_str());
  curl_easy_setopt(handle, receive != nullptr ? CURLOPT_HTTPGET : CURLOPT_NOBODY, 1L);
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, details.data());
  const CURLcode result = curl_easy_perform(handle);
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, nullptr);
  if (transfer.failure) std::rethrow_exception(transfer.failure);
  if (result == CURLE_ABORTED_BY_CALLBACK) fail(ErrorCode::Interrupted, "interrupted");
  if (result != CURLE_OK && transfer.ignored_bytes == 0)
    fail(ErrorCode::InputFile, "{}", details[0] != 0 ? details.data() : curl_easy_strerror(result));
  return status_of(handle);
}

std::string HttpClient::header(const char* name) const {
  curl_header* found = nullptr;
  return curl_easy_header(handle_.get(), name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value : "";
}

std::string HttpClient::redirect() const {
  const char* url = nullptr;
  curl_easy_getinfo(handle_.get(), CURLINFO_REDIRECT_URL, &url);
  return url != nullptr ? url : "";
}

}  // namespace skerry::hub
