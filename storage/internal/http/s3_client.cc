#include "shapeline/storage/internal/http/s3_client.h"

#include <algorithm>
#include <ctime>

#include "absl/strings/ascii.h"
#include "shapeline/base/errors.h"
#include "shapeline/storage/internal/http/libraries.h"
#include "shapeline/storage/internal/http/s3_config.h"
#include "shapeline/storage/internal/http/s3_xml.h"
#include "shapeline/storage/internal/http/signature.h"

namespace shapeline::internal::http {
namespace {

constexpr size_t kMostS3ErrorBytes = 64 << 10;

bool MeansExpired(const std::string& code) {
  return code == "ExpiredToken" || code == "TokenRefreshRequired";
}

// Some servers forget temporary credentials when they expire.
bool MayMeanExpired(const std::string& code) {
  return MeansExpired(code) || code == "InvalidAccessKeyId" ||
         code == "InvalidToken" || code == "InvalidTokenId";
}

// The code is the server's text, and so might repeat what it was sent.
bool IsSafeToShow(const std::string& code, const S3Credentials& credentials) {
  for (const std::string& secret :
       {credentials.access_key_id, credentials.secret_access_key,
        credentials.session_token}) {
    if (!secret.empty() && code.find(secret) != std::string::npos) return false;
  }
  return !code.empty() && code.size() <= 40 &&
         std::ranges::all_of(code, absl::ascii_isalpha);
}

std::string_view AdviceFor(int status, const std::string& code,
                           bool is_signed) {
  if (!is_signed && (status == 401 || status == 403)) {
    return ". The request had no credentials: set AWS_ACCESS_KEY_ID and "
           "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE to a profile with keys. For "
           "SSO or a role, `aws configure export-credentials` gives them";
  }
  if (MeansExpired(code)) {
    return ". The credentials have expired: renew them in the shared "
           "credentials file, or by refresh_credentials";
  }
  if (MayMeanExpired(code) || code == "SignatureDoesNotMatch") {
    return ". Check the credentials and the endpoint";
  }
  if (code == "RequestTimeTooSkewed") return ". Set this machine's clock";
  if (status / 100 == 3) return ". Check the endpoint and the region";
  return "";
}

}  // namespace

S3Client::S3Client(S3Options options)
    : options_(std::move(options)),
      client_(options_.ca_bundle, options_.stall_timeout),
      credentials_([this] { return FindCredentials(options_); }) {}

std::string S3Client::RegionOf(const std::string& bucket) {
  Regions& regions = regions_.get();
  const std::lock_guard lock(regions.mutex);
  const auto found = regions.by_bucket.find(bucket);
  return found == regions.by_bucket.end() ? options_.region : found->second;
}

void S3Client::SetRegion(const std::string& bucket, const std::string& region) {
  Regions& regions = regions_.get();
  const std::lock_guard lock(regions.mutex);
  regions.by_bucket[bucket] = region;
}

ResponseOr S3Client::Get(const S3Path& path, const std::string& query,
                         const HttpHeaders& headers,
                         const std::stop_token& stop) {
  SL_RETURN_IF_ERROR(LoadExpat().status());
  SL_ASSIGN_OR_RETURN(auto credentials, credentials_.Get(stop));
  bool moved = false;
  bool refreshed = false;
  while (true) {
    const std::string region = RegionOf(path.bucket);
    SL_ASSIGN_OR_RETURN(Url url,
                        ObjectUrl(options_, region, path.bucket, path.key));
    if (!query.empty()) url.text += '?' + query;
    const bool is_signed = !credentials->access_key_id.empty();
    HttpHeaders sent = headers;
    if (is_signed) {
      SL_ASSIGN_OR_RETURN(
          sent, Sign({url.Authority(), url.path, query, headers}, *credentials,
                     region, std::time(nullptr)));
    }
    SL_ASSIGN_OR_RETURN(auto response, client_.Get(url, sent, stop));
    const int status = response->status();
    if (HasContent(status)) return response;

    SL_ASSIGN_OR_RETURN(const std::string body,
                        response->Text(kMostS3ErrorBytes, stop));
    S3Error error = ParseS3Error(body);
    // A redirect's Location is never followed: it could name any host.
    if (error.region.empty()) {
      error.region = response->Header("x-amz-bucket-region");
    }
    if (status < 404 && error.region != region && IsHostLabel(error.region) &&
        !std::exchange(moved, true)) {
      SetRegion(path.bucket, error.region);
      continue;
    }
    if (MayMeanExpired(error.code) && !std::exchange(refreshed, true)) {
      const auto refused = credentials;
      SL_ASSIGN_OR_RETURN(credentials, credentials_.Get(stop, refused));
      if (*credentials != *refused) continue;
    }
    const absl::Status failure = ErrorOfStatus(
        status,
        Cat(IsSafeToShow(error.code, *credentials) ? ": " + error.code : "",
            AdviceFor(status, error.code, is_signed)));
    // Whatever renews the credentials may be about to.
    const bool passes =
        error.code == "RequestTimeout" ||
        (MeansExpired(error.code) && !options_.credentials.has_value());
    return passes ? absl::UnavailableError(failure.message()) : failure;
  }
}

}  // namespace shapeline::internal::http
