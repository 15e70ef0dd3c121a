#include "tests/storage/test_server.h"

#include <pthread.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/storage/test_server_socket.h"

namespace shapeline::testing {
namespace {

constexpr std::string_view kFilesPath = "/files/";
constexpr std::string_view kBucketPath = "/corpus/";

using TextPair = std::pair<std::string, std::string>;

std::string Unescape(const std::string& text) {
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      bytes += text[i];
    } else {
      bytes += static_cast<char>(
          std::strtol(text.substr(i + 1, 2).c_str(), nullptr, 16));
      i += 2;
    }
  }
  return bytes;
}

ServerRequest ParseRequest(const std::string& head) {
  const std::vector<std::string> lines = absl::StrSplit(head, "\r\n");
  const TextPair first = absl::StrSplit(lines[0], ' ');
  const TextPair target = absl::StrSplit(first.second, absl::MaxSplits('?', 1));
  ServerRequest request = {.method = first.first,
                           .target = first.second,
                           .path = Unescape(target.first)};
  for (const auto piece :
       absl::StrSplit(target.second, '&', absl::SkipEmpty())) {
    const TextPair parameter = absl::StrSplit(piece, absl::MaxSplits('=', 1));
    request.query[Unescape(parameter.first)] = Unescape(parameter.second);
  }
  for (size_t i = 1; i < lines.size(); ++i) {
    const TextPair header = absl::StrSplit(lines[i], absl::MaxSplits(": ", 1));
    request.headers[absl::AsciiStrToLower(header.first)] = header.second;
  }
  return request;
}

}  // namespace

std::string ServerRequest::Header(const std::string& name) const {
  return headers.contains(name) ? headers.at(name) : "";
}

std::string ServerRequest::Parameter(const std::string& name) const {
  return query.contains(name) ? query.at(name) : "";
}

TestServer::TestServer(std::string folder, TestServerOptions options)
    : folder_(std::move(folder)),
      options_(std::move(options)),
      listener_(std::make_unique<Listener>(options_.certificate_for)),
      acceptor_([this] { Accept(); }) {}

TestServer::~TestServer() {
  listener_->Shutdown();
  acceptor_.join();
  std::unique_lock lock(mutex_);
  for (const auto& [socket, thread] : serving_) socket->Shutdown();
  changed_.wait(lock, [this] { return serving_.empty(); });
  lock.unlock();
  for (std::thread& thread : finished_) thread.join();
}

std::string TestServer::origin() const {
  return absl::StrCat(options_.certificate_for.empty() ? "http" : "https",
                      "://127.0.0.1:", listener_->port());
}

std::string TestServer::Url(std::string_view name) const {
  return origin().append(kFilesPath).append(name);
}

std::string TestServer::S3Path(std::string_view name) {
  return std::string("s3:/").append(kBucketPath).append(name);
}

S3Options TestServer::s3_options() {
  return {.endpoint = origin(),
          .region = options_.region,
          .addressing = S3Addressing::kPath,
          .refresh_credentials = [this] { return IssueCredentials(); }};
}

S3Credentials TestServer::IssueCredentials() const {
  return {std::string(kAccessKeyId), std::string(kSecretKey),
          std::string(kTokenPrefix) + std::to_string(token_number_)};
}

std::string TestServer::certificate() const { return listener_->certificate(); }

void TestServer::Put(const std::string& key, std::string bytes) {
  const auto shared = std::make_shared<const std::string>(std::move(bytes));
  const std::lock_guard lock(mutex_);
  objects_[key] = {std::ssize(*shared), absl::StrCat("put-", ++puts_), shared};
}

void TestServer::SetSchedule(Schedule schedule) {
  const std::lock_guard lock(mutex_);
  schedule_ =
      schedule ? std::make_shared<Schedule>(std::move(schedule)) : nullptr;
}

void TestServer::SetHandler(Handler handler) {
  const std::lock_guard lock(mutex_);
  handler_ = handler ? std::make_shared<Handler>(std::move(handler)) : nullptr;
}

void TestServer::FailEvery(int period, Fault fault) {
  SetSchedule([=, first = counts().requests](const ServerRequest& request) {
    return (request.number - first + 1) % period == 0 ? fault : Fault::kNone;
  });
}

ServerCounts TestServer::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

void TestServer::WaitForStalls(int count) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return stalls_ >= count; });
}

void TestServer::Accept() {
  // The threads that this one starts inherit its mask.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  while (std::unique_ptr<Socket> accepted = listener_->Accept()) {
    Socket* const key = accepted.get();
    std::unique_lock lock(mutex_);
    ++counts_.connections;
    serving_[key] = std::thread([this, socket = std::move(accepted)] {
      Serve(*socket);
      const std::lock_guard ending(mutex_);
      finished_.push_back(std::move(serving_.extract(socket.get()).mapped()));
      changed_.notify_all();
    });
    std::vector<std::thread> finished = std::exchange(finished_, {});
    lock.unlock();
    for (std::thread& thread : finished) thread.join();
  }
}

void TestServer::Serve(Socket& socket) {
  std::string input;
  while (socket.Read(input)) {
    const size_t end = input.find("\r\n\r\n");
    if (end == std::string::npos) continue;
    ServerRequest request = ParseRequest(input.substr(0, end));
    input.erase(0, end + 4);
    if (!Respond(request, socket)) return;
  }
}

// Returns whether the connection goes on.
bool TestServer::Respond(ServerRequest& request, Socket& socket) {
  using enum Fault;
  std::unique_lock lock(mutex_);
  request.number = counts_.requests++;
  const std::shared_ptr<Schedule> schedule = schedule_;
  const std::shared_ptr<Handler> handler = handler_;
  lock.unlock();
  const Fault fault = schedule ? (*schedule)(request) : kNone;
  lock.lock();
  counts_.faults += fault != kNone ? 1 : 0;
  lock.unlock();
  std::this_thread::sleep_for(options_.latency);

  if (fault == kDrop) return false;
  if (fault == kExpireCredentials) ++token_number_;
  if (fault != kStall) {
    std::optional<ServerReply> reply;
    if (handler) reply = (*handler)(request);
    if (fault == kBusy) reply = S3Error(503, "SlowDown");
    if (!reply && (request.path + '/').starts_with(kBucketPath)) {
      reply = CheckSignature(request);
    }
    if (fault == kIgnoreRange) request.headers.erase("range");
    const bool half = fault == kCutBody || fault == kStallInBody;
    const bool sent =
        Send(reply ? Answer{*reply} : Route(request), half, socket);
    if (fault != kStallInBody) return sent && !half;
  }
  lock.lock();
  ++stalls_;
  changed_.notify_all();
  lock.unlock();
  for (std::string ignored; socket.Read(ignored);) ignored.clear();
  lock.lock();
  --stalls_;
  return false;
}

TestServer::Answer TestServer::Route(const ServerRequest& request) const {
  // Like a URL that is signed for GET.
  if (request.method != "GET") return {S3Error(403, "AccessDenied")};
  if (request.path + '/' == kBucketPath) return {ListObjects(request)};
  for (const std::string_view root : {kFilesPath, kBucketPath}) {
    if (request.path.starts_with(root)) {
      return GetObject(request, request.path.substr(root.size()));
    }
  }
  return {S3Error(404, "NoSuchBucket")};
}

std::optional<TestServer::Object> TestServer::Find(
    const std::string& key) const {
  {
    const std::lock_guard lock(mutex_);
    if (objects_.contains(key)) return objects_.at(key);
  }
  const std::string path = '/' + key;
  struct stat info = {};
  if (folder_.empty() || path.find("/../") != std::string::npos ||
      stat((folder_ + path).c_str(), &info) != 0 || !S_ISREG(info.st_mode)) {
    return std::nullopt;
  }
  return Object{info.st_size,
                absl::StrCat(info.st_size, "-", info.st_mtim.tv_sec, "-",
                             info.st_mtim.tv_nsec)};
}

TestServer::Answer TestServer::GetObject(const ServerRequest& request,
                                         const std::string& key) const {
  const std::optional<Object> object = Find(key);
  if (!object) return {S3Error(404, "NoSuchKey")};
  Answer answer = {.reply = {200, {{"ETag", '"' + object->etag + '"'}}},
                   .object = object,
                   .key = key,
                   .length = object->size};
  const std::string range = request.Header("range");  // "bytes=10-19"
  if (range.empty()) return answer;
  const TextPair ends = absl::StrSplit(range.substr(6), '-');
  answer.offset = std::stoll(ends.first);
  if (answer.offset >= object->size) return {S3Error(416, "InvalidRange")};
  int64_t last = object->size - 1;
  if (!ends.second.empty())
    last = std::min<int64_t>(last, std::stoll(ends.second));
  answer.length = last + 1 - answer.offset;
  answer.reply.status = 206;
  answer.reply.headers["Content-Range"] =
      absl::StrCat("bytes ", answer.offset, "-", last, "/", object->size);
  return answer;
}

bool TestServer::Send(const Answer& answer, bool half, Socket& socket) {
  const ServerReply& reply = answer.reply;
  int64_t left = answer.object ? answer.length : std::ssize(reply.body);
  std::string out = absl::StrCat("HTTP/1.1 ", reply.status, " Status\r\n");
  for (const auto& [name, value] : reply.headers) {
    absl::StrAppend(&out, name, ": ", value, "\r\n");
  }
  if (!reply.headers.contains("Transfer-Encoding")) {
    absl::StrAppend(&out, "Content-Length: ", left, "\r\n");
  }
  out += "\r\n";
  if (half) left /= 2;

  const std::string* const bytes =
      answer.object ? answer.object->bytes.get() : &reply.body;
  std::ifstream file;
  if (bytes == nullptr) {
    file.open(folder_ + '/' + answer.key, std::ios::binary);
    file.seekg(answer.offset);
  }
  int64_t offset = answer.offset;
  do {
    const int64_t size = std::min<int64_t>(left, 256 << 10);
    if (bytes != nullptr) {
      out.append(*bytes, offset, size);
    } else {
      out.resize(out.size() + size);
      if (!file.read(out.data() + out.size() - size, size)) return false;
    }
    {  // Before the client can see them.
      const std::lock_guard lock(mutex_);
      counts_.bytes += size;
    }
    if (!socket.Write(out)) return false;
    out.clear();
    offset += size;
    left -= size;
  } while (left > 0);
  return true;
}

}  // namespace shapeline::testing
