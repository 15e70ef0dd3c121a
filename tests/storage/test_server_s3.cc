// The test server's signatures and listings. They share no code with the
// client.
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "tests/storage/test_server.h"

namespace shapeline::testing {
namespace {

std::string UriEncode(const std::string& text, bool keep_slashes) {
  std::string encoded;
  for (const char letter : text) {
    if (absl::ascii_isalnum(letter) || (keep_slashes && letter == '/') ||
        std::string_view("-._~").find(letter) != std::string_view::npos) {
      encoded += letter;
    } else {
      encoded +=
          '%' + absl::AsciiStrToUpper(absl::BytesToHexString({&letter, 1}));
    }
  }
  return encoded;
}

// As AWS writes a key under encoding-type=url.
std::string ListedKey(const std::string& key) {
  return absl::StrReplaceAll(UriEncode(key, true), {{"%20", "+"}});
}

unsigned char* Unsigned(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

std::string Digest(std::string text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(Unsigned(text), text.size(), Unsigned(digest));
  return absl::BytesToHexString(digest);
}

std::string Mac(const std::string& key, std::string text) {
  std::string mac(SHA256_DIGEST_LENGTH, '\0');
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), Unsigned(text),
       text.size(), Unsigned(mac), nullptr);
  return mac;
}

std::string CanonicalRequest(const ServerRequest& request,
                             const std::string& names) {
  std::string query;
  for (const auto& [name, value] : request.query) {
    absl::StrAppend(&query, query.empty() ? "" : "&", UriEncode(name, false),
                    "=", UriEncode(value, false));
  }
  std::string headers;
  for (const auto name : absl::StrSplit(names, ';')) {
    absl::StrAppend(&headers, name, ":", request.Header(std::string(name)),
                    "\n");
  }
  return absl::StrCat(request.method, "\n", UriEncode(request.path, true), "\n",
                      query, "\n", headers, "\n", names, "\n", Digest(""));
}

}  // namespace

ServerReply TestServer::S3Error(int status, std::string_view code,
                                std::string_view more) {
  return {
      status,
      {},
      absl::StrCat("<?xml version=\"1.0\"?>\n<Error><Code>", std::string(code),
                   "</Code>", std::string(more), "</Error>")};
}

// Like AWS's, its errors repeat the access key and the token.
std::optional<ServerReply> TestServer::CheckSignature(
    const ServerRequest& request) const {
  // "ALGORITHM Credential=KEY/DATE/REGION/s3/END,SignedHeaders=..,Signature=.."
  const std::vector<std::string> words =
      absl::StrSplit(request.Header("authorization"), absl::ByAnyChar(" =/,"),
                     absl::SkipEmpty());
  if (words.empty() && options_.public_bucket) return std::nullopt;
  if (words.size() != 11) return S3Error(403, "AccessDenied");
  const std::string token = request.Header("x-amz-security-token");
  const std::string echo = absl::StrCat("<Message>Refused ", words[2], " with ",
                                        token, "</Message>");
  if (words[2] != kAccessKeyId) return S3Error(403, "InvalidAccessKeyId", echo);
  if (words[4] != options_.region) {
    return S3Error(400, "AuthorizationHeaderMalformed",
                   absl::StrCat("<Region>", options_.region, "</Region>"));
  }

  const std::string scope =
      absl::StrCat(words[3], "/", words[4], "/s3/aws4_request");
  std::string key = "AWS4" + std::string(kSecretKey);
  for (const auto part : absl::StrSplit(scope, '/'))
    key = Mac(key, std::string(part));
  const std::string signature = absl::BytesToHexString(Mac(
      key,
      absl::StrCat("AWS4-HMAC-SHA256\n", request.Header("x-amz-date"), "\n",
                   scope, "\n", Digest(CanonicalRequest(request, words[8])))));
  const std::set<std::string> names = absl::StrSplit(words[8], ';');
  const bool all_signed =
      std::ranges::all_of(request.headers, [&](const auto& header) {
        return names.contains(header.first) ||
               !(header.first == "host" || header.first.starts_with("x-amz-"));
      });
  if (words[10] != signature || !all_signed ||
      request.Header("x-amz-content-sha256") != Digest("")) {
    return S3Error(403, "SignatureDoesNotMatch", echo);
  }
  // Keys without a token never expire.
  if (!token.empty() && token != IssueCredentials().session_token) {
    return S3Error(400, "ExpiredToken", echo);
  }
  return std::nullopt;
}

// It lists as for delimiter=/ and encoding-type=url.
ServerReply TestServer::ListObjects(const ServerRequest& request) const {
  if (request.Parameter("list-type") != "2" ||
      request.Parameter("delimiter") != "/" ||
      request.Parameter("encoding-type") != "url") {
    return S3Error(400, "InvalidArgument");
  }
  const std::string prefix = request.Parameter("prefix");
  std::string after;
  absl::Base64Unescape(request.Parameter("continuation-token"), &after);

  // A common prefix is a name that ends in a slash, and is not `prefix`.
  std::set<std::string> names;
  const auto add = [&](const std::string& key) {
    if (!key.starts_with(prefix)) return;
    const size_t slash = key.find('/', prefix.size());
    std::string name =
        slash == std::string::npos ? key : key.substr(0, slash + 1);
    if (name > after) names.insert(std::move(name));
  };
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [key, object] : objects_) add(key);
  }
  const std::string parent = prefix.substr(0, prefix.rfind('/') + 1);
  if (!folder_.empty() && ('/' + parent).find("/../") == std::string::npos) {
    std::error_code none;
    for (const auto& entry :
         std::filesystem::directory_iterator(folder_ + '/' + parent, none)) {
      add(parent + entry.path().filename().string() +
          (entry.is_directory() ? "/" : ""));
    }
  }

  int room = options_.keys_in_page;
  if (request.query.contains("max-keys")) {
    room = std::min(room, std::stoi(request.Parameter("max-keys")));
  }
  std::string xml = absl::StrCat(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<ListBucketResult><Prefix>",
      ListedKey(prefix), "</Prefix>");
  auto name = names.begin();
  for (; name != names.end() && room > 0; ++name, --room) {
    if (name->ends_with('/') && *name != prefix) {
      absl::StrAppend(&xml, "<CommonPrefixes><Prefix>", ListedKey(*name),
                      "</Prefix></CommonPrefixes>");
    } else if (const std::optional<Object> object = Find(*name)) {
      absl::StrAppend(&xml, "<Contents><Key>", ListedKey(*name),
                      "</Key><ETag>&quot;", object->etag, "&quot;</ETag><Size>",
                      object->size, "</Size></Contents>");
    }
  }
  const bool more = name != names.end();
  if (more) {
    absl::StrAppend(&xml, "<NextContinuationToken>",
                    absl::Base64Escape(*std::prev(name)),
                    "</NextContinuationToken>");
  }
  absl::StrAppend(&xml, "<IsTruncated>", more ? "true" : "false",
                  "</IsTruncated><EncodingType>url</EncodingType>"
                  "</ListBucketResult>");
  return {200, {}, xml};
}

}  // namespace shapeline::testing
