#include "shapeline/storage/internal/http/signature.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "shapeline/base/errors.h"
#include "shapeline/storage/internal/http/libraries.h"

namespace shapeline::internal::http {
namespace {

constexpr size_t kSha256Bytes = 32;

std::string HexSha256(const Crypto& crypto, const std::string& text) {
  std::string digest(kSha256Bytes, '\0');
  crypto.EVP_Digest(text.data(), text.size(),
                    reinterpret_cast<unsigned char*>(digest.data()), nullptr,
                    crypto.EVP_sha256(), nullptr);
  return absl::BytesToHexString(digest);
}

std::string HmacSha256(const Crypto& crypto, const std::string& key,
                       const std::string& text) {
  std::string digest(kSha256Bytes, '\0');
  crypto.HMAC(crypto.EVP_sha256(), key.data(), static_cast<int>(key.size()),
              reinterpret_cast<const unsigned char*>(text.data()), text.size(),
              reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return digest;
}

}  // namespace

absl::StatusOr<HttpHeaders> Sign(const S3Request& request,
                                 const S3Credentials& credentials,
                                 const std::string& region, std::time_t time) {
  SL_ASSIGN_OR_RETURN(const Crypto* const crypto, LoadCrypto());
  std::tm utc = {};
  char stamp[32] = {};
  std::strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ", gmtime_r(&time, &utc));
  const std::string date(stamp, 8);
  const std::string no_payload = HexSha256(*crypto, "");

  HttpHeaders headers = {{"host", request.authority},
                         {"x-amz-content-sha256", no_payload},
                         {"x-amz-date", stamp}};
  if (!credentials.session_token.empty()) {
    headers["x-amz-security-token"] = credentials.session_token;
  }
  for (const auto& [name, value] : request.headers) {
    headers[absl::AsciiStrToLower(name)] = value;
  }
  std::string lines;
  std::string names;
  for (const auto& [name, value] : headers) {
    absl::StrAppend(&lines, name, ":", value, "\n");
    absl::StrAppend(&names, names.empty() ? "" : ";", name);
  }
  const std::string canonical_request =
      absl::StrCat("GET\n", request.path, "\n", request.query, "\n", lines,
                   "\n", names, "\n", no_payload);
  const std::string scope = absl::StrCat(date, "/", region, "/s3/aws4_request");
  const std::string string_to_sign =
      absl::StrCat("AWS4-HMAC-SHA256\n", stamp, "\n", scope, "\n",
                   HexSha256(*crypto, canonical_request));
  std::string signature = "AWS4" + credentials.secret_access_key;
  for (const std::string& text : std::initializer_list<std::string>{
           date, region, "s3", "aws4_request", string_to_sign}) {
    signature = HmacSha256(*crypto, signature, text);
  }
  headers["authorization"] =
      absl::StrCat("AWS4-HMAC-SHA256 Credential=", credentials.access_key_id,
                   "/", scope, ",SignedHeaders=", names,
                   ",Signature=", absl::BytesToHexString(signature));
  return headers;
}

}  // namespace shapeline::internal::http
