// What the tests of HTTP and S3 share.
#pragma once

#include <cstdlib>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "shapeline/storage/http.h"
#include "shapeline/storage/s3.h"
#include "tests/data_test_util.h"
#include "tests/storage/test_server.h"

namespace shapeline::testing {

// Hides this machine's AWS settings and certificates while it lives.
class CleanEnvironment {
 public:
  CleanEnvironment() {
    for (const char* const name :
         {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
          "AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_REGION",
          "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3",
          "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CA_BUNDLE",
          "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR",
          "REQUESTS_CA_BUNDLE"}) {
      Set(name, "");
    }
    Set("HOME", home_.path());
  }
  CleanEnvironment(const CleanEnvironment&) = delete;
  CleanEnvironment& operator=(const CleanEnvironment&) = delete;
  ~CleanEnvironment() {
    for (const auto& [name, value] : saved_) Assign(name, value);
  }

  // An empty value unsets it.
  void Set(const std::string& name, const std::string& value) {
    const char* const old = std::getenv(name.c_str());
    saved_.try_emplace(name,
                       old == nullptr ? std::optional<std::string>() : old);
    Assign(name, value.empty() ? std::optional<std::string>() : value);
  }

  const TempFolder& home() const { return home_; }

 private:
  static void Assign(const std::string& name,
                     const std::optional<std::string>& value) {
    if (value) {
      setenv(name.c_str(), value->c_str(), 1);
    } else {
      unsetenv(name.c_str());
    }
  }

  TempFolder home_;
  std::map<std::string, std::optional<std::string>> saved_;
};

MATCHER_P(HasCode, code, "") {
  *result_listener << StatusOf(arg);
  return StatusOf(arg).code() == code;
}

inline std::string NoiseText(size_t size, int seed = 1) {
  std::minstd_rand random(seed);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random() >> 8);
  return bytes;
}

// One call of Read.
inline absl::StatusOr<std::string> ReadOnce(RandomAccessFile& file,
                                            int64_t offset, size_t size,
                                            const std::stop_token& stop = {}) {
  std::string bytes(size, '\0');
  const auto result = file.Read(
      offset, {reinterpret_cast<std::byte*>(bytes.data()), size}, stop);
  if (!result.ok()) return result.status();
  bytes.resize(result->bytes);
  return bytes;
}

inline absl::StatusOr<std::string> Fetch(FileSystem& files,
                                         const std::string& path,
                                         int64_t offset = 0, size_t size = 1000,
                                         const std::stop_token& stop = {}) {
  const auto file = files.Open(path);
  if (!file.ok()) return file.status();
  return ReadOnce(**file, offset, size, stop);
}

// Calls `function(i)` on `count` threads, and joins them.
template <typename Function>
void OnThreads(int count, const Function& function) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back(function, i);
}

inline TestServer::Handler Always(const ServerReply& reply) {
  return [reply](const ServerRequest&) { return reply; };
}

}  // namespace shapeline::testing
