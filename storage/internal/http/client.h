// Single GET requests, over connections that are kept alive. Errors have the
// codes of storage/file_system.h, and show no more of a URL than its host.
#pragma once

#include <chrono>
#include <initializer_list>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "shapeline/base/fork.h"
#include "shapeline/storage/http.h"
#include "shapeline/storage/internal/http/per_process.h"
#include "shapeline/storage/internal/http/url.h"

namespace shapeline::internal::http {

class EventLoop;
struct Transfer;

// An answer whose headers have come. It must not outlive its Client.
class Response {
 public:
  Response(const Response&) = delete;
  Response& operator=(const Response&) = delete;
  ~Response();

  int status() const;
  // Empty if there is none. `name` is in lower case.
  std::string Header(const std::string& name) const;
  // In the child of a fork() it can only be destroyed.
  bool forked() const { return process_.forked(); }

  // Up to `most` of the body's next bytes, valid until the next call, and none
  // at its end. An error comes only after all bytes that arrived.
  absl::StatusOr<std::string_view> Next(size_t most,
                                        const std::stop_token& stop);
  // The rest of the body, or its next `most` bytes.
  absl::StatusOr<std::string> Text(size_t most, const std::stop_token& stop);

 private:
  friend class Client;

  Response(EventLoop& loop, std::shared_ptr<Transfer> transfer,
           std::string host, std::chrono::milliseconds stall_timeout);

  // Until the headers and `bytes` of the body are there, or the transfer ends.
  absl::Status Wait(size_t bytes, const std::stop_token& stop);
  absl::Status TransferError() const;

  EventLoop& loop_;
  std::shared_ptr<Transfer> transfer_;
  std::string host_;
  std::chrono::milliseconds stall_timeout_;
  ForkDetector process_;
  std::string taken_;
  std::string_view unread_;  // Of `taken_`.
  absl::Status error_;
};

using ResponseOr = absl::StatusOr<std::unique_ptr<Response>>;

// Any number of threads may use it.
class Client {
 public:
  Client(std::string ca_bundle, std::chrono::milliseconds stall_timeout);
  ~Client();

  // Sends `url.text` as it is, and follows no redirect. Any status is a result.
  ResponseOr Get(const Url& url, const HttpHeaders& headers,
                 const std::stop_token& stop);

 private:
  struct Pool;

  absl::Status Configure(const Url& url, const HttpHeaders& headers,
                         Transfer& transfer) const;

  std::string ca_bundle_;
  std::chrono::milliseconds stall_timeout_;
  PerProcess<Pool> pool_;
};

// Whether it answers a request for bytes, if only to say that there are none.
inline bool HasContent(int status) {
  return status == 200 || status == 206 || status == 416;
}

// For any other status. `detail` follows it in the message.
absl::Status ErrorOfStatus(int status, std::string_view detail = {});

// The first of these environment variables that is not empty.
std::string FirstVariable(std::initializer_list<const char*> names);

}  // namespace shapeline::internal::http
