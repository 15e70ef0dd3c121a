// A server on loopback for tests and benchmarks. It serves a folder both over
// plain HTTP and as an S3 bucket, and fails on a schedule. Any thread may call
// it. A failure to start throws.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "shapeline/storage/s3.h"

namespace shapeline::testing {

class Listener;
class Socket;

enum class Fault : uint8_t {
  kNone,
  kDrop,         // Closes the connection with no answer.
  kStall,        // Sends nothing, until the client leaves.
  kCutBody,      // Closes after half of the body.
  kStallInBody,  // Stalls after half of the body.
  kBusy,         // Answers 503.
  kIgnoreRange,  // Answers 200, with the whole file.
  // All credentials that were issued so far expire.
  kExpireCredentials,
};

struct ServerRequest {
  int64_t number = 0;  // From 0, in order of arrival.
  std::string method = {};
  std::string target = {};                          // As it was sent.
  std::string path = {};                            // Decoded.
  std::map<std::string, std::string> query = {};    // Decoded.
  std::map<std::string, std::string> headers = {};  // By names in lower case.

  // Empty if there is none.
  std::string Header(const std::string& name) const;
  std::string Parameter(const std::string& name) const;
};

struct ServerReply {
  int status = 200;
  // Content-Length is added, unless there is a Transfer-Encoding.
  std::map<std::string, std::string> headers = {};
  std::string body = {};
};

struct TestServerOptions {
  std::chrono::microseconds latency = {};  // Before each answer.
  // If not empty, it speaks https, with a self-signed certificate for this
  // subject, as "IP:127.0.0.1".
  std::string certificate_for = {};
  std::string region = "us-east-1";
  int keys_in_page = 1000;
  bool public_bucket = false;  // It takes requests with no signature.
};

struct ServerCounts {
  int64_t connections = 0;
  int64_t requests = 0;
  int64_t bytes = 0;  // Of bodies.
  int64_t faults = 0;
};

class TestServer {
 public:
  using Schedule = std::function<Fault(const ServerRequest&)>;
  using Handler =
      std::function<std::optional<ServerReply>(const ServerRequest&)>;

  static constexpr std::string_view kAccessKeyId = "AKIDOFTHETESTSERVER";
  static constexpr std::string_view kSecretKey =
      "secret/key+of-the-test-server";
  // A session token is this and a number.
  static constexpr std::string_view kTokenPrefix = "session+token/";

  // An empty `folder` serves only what Put adds.
  explicit TestServer(std::string folder, TestServerOptions options = {});
  TestServer(const TestServer&) = delete;
  TestServer& operator=(const TestServer&) = delete;
  ~TestServer();

  // As "http://127.0.0.1:PORT".
  std::string origin() const;
  // The two paths of the file `name`.
  std::string Url(std::string_view name) const;
  static std::string S3Path(std::string_view name);
  // With the endpoint, the region, and a callback that calls IssueCredentials.
  S3Options s3_options();
  S3Credentials IssueCredentials() const;
  std::string certificate() const;  // As PEM.

  // Adds or replaces an object in memory. Its key need not be a file's name.
  void Put(const std::string& key, std::string bytes);
  // Many threads call these at once, for each request. A handler's reply is
  // sent in place of the server's own.
  void SetSchedule(Schedule schedule);
  void SetHandler(Handler handler);
  // Every `period`th request from now has the fault.
  void FailEvery(int period, Fault fault);

  ServerCounts counts() const;
  // Returns once `count` requests are stalled at the same time.
  void WaitForStalls(int count);

 private:
  struct Object {
    int64_t size = 0;
    std::string etag = {};
    std::shared_ptr<const std::string> bytes = {};  // Or else in the folder.
  };

  // A reply whose body may be a range of an object, which is read as it is
  // sent.
  struct Answer {
    ServerReply reply = {};
    std::optional<Object> object = {};
    std::string key = {};
    int64_t offset = 0;
    int64_t length = 0;
  };

  void Accept();
  void Serve(Socket& socket);
  bool Respond(ServerRequest& request, Socket& socket);
  Answer Route(const ServerRequest& request) const;
  Answer GetObject(const ServerRequest& request, const std::string& key) const;
  bool Send(const Answer& answer, bool half, Socket& socket);
  std::optional<Object> Find(const std::string& key) const;

  static ServerReply S3Error(int status, std::string_view code,
                             std::string_view more = {});
  std::optional<ServerReply> CheckSignature(const ServerRequest& request) const;
  ServerReply ListObjects(const ServerRequest& request) const;

  std::string folder_;
  TestServerOptions options_;
  std::unique_ptr<Listener> listener_;
  std::atomic<int64_t> token_number_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, Object> objects_;
  int64_t puts_ = 0;
  std::shared_ptr<Schedule> schedule_;
  std::shared_ptr<Handler> handler_;
  ServerCounts counts_;
  int stalls_ = 0;
  std::map<Socket*, std::thread> serving_;
  std::vector<std::thread> finished_;
  std::thread acceptor_;
};

}  // namespace shapeline::testing
