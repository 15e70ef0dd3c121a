// Objects at s3://bucket/key, on AWS or any server with the S3 protocol. They
// work with the AWS tools' variables and files: make one of these only to give
// options. libcurl, libcrypto and Expat are loaded by the first request.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "shapeline/storage/file_system.h"

namespace shapeline {

struct S3Credentials {
  std::string access_key_id = {};
  std::string secret_access_key = {};
  std::string session_token = {};
  // With it, they are refreshed before a server has to refuse them.
  std::optional<std::chrono::system_clock::time_point> expiration = {};

  bool operator==(const S3Credentials&) const = default;
};

enum class S3Addressing : uint8_t {
  kAuto,         // Virtual-host style on AWS, and path style elsewhere.
  kPath,         // https://endpoint/bucket/key
  kVirtualHost,  // https://bucket.endpoint/key, if the bucket's name allows.
};

// An empty option is taken from the environment, and then from the profile.
struct S3Options {
  // As "https://host:9000". $AWS_ENDPOINT_URL_S3, $AWS_ENDPOINT_URL, or AWS.
  std::string endpoint = {};
  // $AWS_REGION, $AWS_DEFAULT_REGION, or us-east-1. A bucket that is in another
  // region is found there.
  std::string region = {};
  S3Addressing addressing = S3Addressing::kAuto;

  // Credentials come from the first of these four that is set, then from
  // $AWS_ACCESS_KEY_ID and related variables, then from the profile
  // $AWS_PROFILE or "default". If there are none, requests are not signed.
  bool anonymous = false;
  std::optional<S3Credentials> credentials = {};
  // One thread calls it before the first request, and again when they expire.
  std::function<absl::StatusOr<S3Credentials>()> refresh_credentials = {};
  // In ~/.aws/credentials and ~/.aws/config, which are read again on expiry.
  std::string profile = {};

  // As in HttpOptions, but $AWS_CA_BUNDLE and the profile come first.
  std::string ca_bundle = {};
  std::chrono::milliseconds stall_timeout = std::chrono::seconds(30);
};

// A key is taken as it is written: nothing in it is an escape or a query.
std::shared_ptr<FileSystem> S3FileSystem(const S3Options& options = {});

}  // namespace shapeline
