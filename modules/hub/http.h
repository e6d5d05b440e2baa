#pragma once

#include <memory>
#include <string>

#include "base/function_ref.h"

namespace skerry::hub {

/// Whether two URLs have one scheme, host and port.
bool is_same_origin(const std::string& left, const std::string& right);

/// Makes HTTP requests one at a time, and follows no redirect. Failures throw ErrorCode::InputFile.
class HttpClient {
 public:
  using Receiver = FunctionRef<void(std::string_view)>;

  /// `may_continue` is asked at least once a second, and false fails with ErrorCode::Interrupted.
  explicit HttpClient(FunctionRef<bool()> may_continue);

  /// Returns the status. Without `receive`, it asks for the headers alone. Only the body of a 200 is
  /// received.
  long request(const std::string& url, const std::string& bearer_token, const Receiver* receive);
  /// These two are about the latest answer, and empty if it has none.
  std::string header(const char* name) const;
  std::string redirect() const;

 private:
  FunctionRef<bool()> may_continue_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

}  // namespace skerry::hub
