#pragma once

#include <openssl/evp.h>

#include <array>
#include <memory>
#include <string>

#include "base/fail.h"

namespace skerry::hub {

class Sha256 {
 public:
  static constexpr size_t kDigits = 64;

  Sha256() { check(state_ ? EVP_DigestInit_ex(state_.get(), EVP_sha256(), nullptr) : 0); }

  void add(std::string_view bytes) { check(EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size())); }
  /// In lower-case hexadecimal. The last call.
  std::string finish() {
    std::array<unsigned char, kDigits / 2> digest{};
    check(EVP_DigestFinal_ex(state_.get(), digest.data(), nullptr));
    constexpr std::string_view kHex = "0123456789abcdef";
    std::string text;
    for (const unsigned char byte : digest) text.append({kHex[byte >> 4], kHex[byte & 15]});
    return text;
  }

 private:
  static void check(int result) {
    if (result != 1) fail(ErrorCode::Unsupported, "OpenSSL cannot compute SHA-256");
  }

  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> state_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace skerry::hub
