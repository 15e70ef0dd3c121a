// What HTTP and S3 have in common.
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <barrier>

#include "tests/storage/remote_test_util.h"

namespace shapeline::testing {
namespace {

using Code = absl::StatusCode;

class RemoteFileTest : public ::testing::TestWithParam<std::string> {
 protected:
  RemoteFileTest() {
    Start({});
    Connect();
  }

  void Start(const TestServerOptions& options) {
    server = std::make_unique<TestServer>("", options);
    server->Put("a", bytes);
    origin = server->origin();
  }

  void Connect(const HttpOptions& options = {}) {
    S3Options s3 = server->s3_options();
    s3.endpoint = origin;
    s3.ca_bundle = options.ca_bundle;
    s3.stall_timeout = options.stall_timeout;
    files = GetParam() == "S3" ? S3FileSystem(s3) : HttpFileSystem(options);
  }

  std::string Path(const std::string& name) const {
    return GetParam() == "S3" ? TestServer::S3Path(name)
                              : origin + "/files/" + name;
  }

  // NOLINTBEGIN(readability-identifier-naming)
  CleanEnvironment environment;
  const std::string bytes = NoiseText(1000);
  std::unique_ptr<TestServer> server;
  std::string origin;
  std::shared_ptr<FileSystem> files;
  // NOLINTEND(readability-identifier-naming)
};

INSTANTIATE_TEST_SUITE_P(, RemoteFileTest, ::testing::Values("Http", "S3"),
                         [](const auto& test) { return test.param; });

TEST_P(RemoteFileTest, ReadsRangesOverOneConnection) {
  const auto file = Unwrap(files->Open(Path("a")));
  EXPECT_EQ(server->counts().requests, 0);
  EXPECT_EQ(Unwrap(ReadOnce(*file, 10, 20)), bytes.substr(10, 20));
  EXPECT_EQ(Unwrap(ReadOnce(*file, 990, 50)), bytes.substr(990));
  EXPECT_EQ(server->counts().bytes, 30);
  EXPECT_EQ(Unwrap(ReadOnce(*file, 1000, 50)), "");
  EXPECT_EQ(Unwrap(files->Stat(Path("a"), {})).size, 1000);
  EXPECT_THAT(Fetch(*files, Path("none")), HasCode(Code::kNotFound));
  EXPECT_EQ(Unwrap(Fetch(*files, Path("a"))), bytes);
  EXPECT_EQ(server->counts().requests, 7);
  EXPECT_EQ(server->counts().connections, 1);
}

TEST_P(RemoteFileTest, ReadsMoreThanItBuffers) {
  const std::string large = NoiseText(5 << 20);
  server->Put("large", large);
  EXPECT_TRUE(Unwrap(Fetch(*files, Path("large"), 7, 6 << 20)) ==
              large.substr(7));
}

TEST_P(RemoteFileTest, AFileOutlivesItsFileSystem) {
  const auto file = Unwrap(files->Open(Path("a")));
  files = nullptr;
  EXPECT_EQ(Unwrap(ReadOnce(*file, 0, 1000)), bytes);
}

TEST_P(RemoteFileTest, StatAndReadAgreeOnAVersionThatFollowsTheContents) {
  const FileInfo before = Unwrap(files->Stat(Path("a"), {}));
  std::byte out[5];
  const FileInfo read = Unwrap(Unwrap(files->Open(Path("a")))->Read(3, out, {}))
                            .info.value_or(FileInfo{});
  EXPECT_EQ(read.size, 1000);
  EXPECT_EQ(read.version, before.version);
  server->Put("a", NoiseText(1000, 2));
  EXPECT_NE(Unwrap(files->Stat(Path("a"), {})).version, before.version);
  EXPECT_THAT(files->Stat(Path("none"), {}), HasCode(Code::kNotFound));
}

TEST_P(RemoteFileTest, AReadPastTheEndShowsThatTheFileWasReplaced) {
  const FileInfo before = Unwrap(files->Stat(Path("a"), {}));
  const auto file = Unwrap(files->Open(Path("a")));
  for (const int size : {10, 0}) {
    server->Put("a", NoiseText(size));
    std::byte out[5];
    const ReadResult result = Unwrap(file->Read(500, out, {}));
    const FileInfo now = result.info.value_or(before);
    EXPECT_EQ(result.bytes, 0);
    EXPECT_EQ(now.size, size);
    EXPECT_NE(now.version, before.version);
  }
}

TEST_P(RemoteFileTest, AReadShowsTheVersionOfAFileOfUnstatedSize) {
  for (const ServerReply& reply : std::vector<ServerReply>{
           {206, {{"ETag", "v2"}, {"Content-Range", "bytes 0-2/*"}}, "abc"},
           {200,
            {{"ETag", "v2"}, {"Transfer-Encoding", "chunked"}},
            "3\r\nabc\r\n0\r\n\r\n"}}) {
    server->SetHandler(Always(reply));
    std::byte out[3];
    const FileInfo info =
        Unwrap(Unwrap(files->Open(Path("a")))->Read(0, out, {}))
            .info.value_or(FileInfo{});
    EXPECT_EQ(info.size, -1);
    EXPECT_EQ(info.version, "v2");
  }
}

TEST_P(RemoteFileTest, ARefusedRangeWithinTheFileIsNotItsEnd) {
  server->SetHandler([](const ServerRequest& request) {
    return request.Header("range").empty() ? std::optional<ServerReply>()
                                           : ServerReply{416};
  });
  EXPECT_THAT(Fetch(*files, Path("a"), 5), FailsWith("refuses a range"));
}

TEST_P(RemoteFileTest, AnEmptyFileHasASizeAndAVersion) {
  server->Put("empty", "");
  const FileInfo info = Unwrap(files->Stat(Path("empty"), {}));
  EXPECT_EQ(info.type, FileType::kFile);
  EXPECT_EQ(info.size, 0);
  EXPECT_NE(info.version, "");
  EXPECT_EQ(Unwrap(Fetch(*files, Path("empty"))), "");
}

TEST_P(RemoteFileTest, GoesOnInTheAnswerOfAServerThatIgnoresRanges) {
  const std::string large = NoiseText(3'000'000);
  server->Put("large", large);
  server->FailEvery(1, Fault::kIgnoreRange);
  const auto file = Unwrap(files->Open(Path("large")));
  for (int offset = 5; offset < 3'000'000; offset += 100'000) {
    ASSERT_TRUE(Unwrap(ReadOnce(*file, offset, 70'000)) ==
                large.substr(offset, 70'000));
  }
  EXPECT_EQ(server->counts().requests, 1);
  EXPECT_EQ(Unwrap(ReadOnce(*file, 2, 9)), large.substr(2, 9));
  EXPECT_EQ(Unwrap(ReadOnce(*file, 2'999'990, 99)), large.substr(2'999'990));
  EXPECT_EQ(Unwrap(ReadOnce(*file, 3'000'000, 99)), "");
  EXPECT_EQ(Unwrap(files->Stat(Path("large"), {})).size, 3'000'000);
}

TEST_P(RemoteFileTest, ACutBodyGivesWhatCameAndNeverTheEndOfTheFile) {
  server->FailEvery(1, Fault::kCutBody);
  EXPECT_EQ(Unwrap(Fetch(*files, Path("a"), 100, 200)), bytes.substr(100, 100));
  EXPECT_THAT(Fetch(*files, Path("a"), 100, 1), HasCode(Code::kUnavailable));
  server->SetHandler(Always({200, {}, bytes}));
  EXPECT_THAT(Fetch(*files, Path("a"), 700, 9), HasCode(Code::kUnavailable));
}

TEST_P(RemoteFileTest, TheCodeSaysWhetherToTryAgain) {
  for (const Fault fault : {Fault::kDrop, Fault::kBusy}) {
    server->FailEvery(1, fault);
    EXPECT_THAT(Fetch(*files, Path("a")), HasCode(Code::kUnavailable));
    EXPECT_THAT(files->Stat(Path("a"), {}), HasCode(Code::kUnavailable));
  }
  server->SetSchedule(nullptr);
  for (const auto& [status, code] :
       std::map<int, Code>{{204, Code::kFailedPrecondition},
                           {400, Code::kFailedPrecondition},
                           {401, Code::kUnauthenticated},
                           {403, Code::kPermissionDenied},
                           {410, Code::kNotFound},
                           {429, Code::kUnavailable},
                           {502, Code::kUnavailable}}) {
    server->SetHandler(Always({status}));
    EXPECT_THAT(Fetch(*files, Path("a")),
                AllOf(HasCode(code), FailsWith(std::to_string(status))));
  }
}

TEST_P(RemoteFileTest, RefusesAnotherRangeThanItAskedFor) {
  for (const char* const range : {"bytes 6-8/10", "bytes 0-2/10", "junk", ""}) {
    server->SetHandler(Always({206, {{"Content-Range", range}}, "abc"}));
    EXPECT_THAT(Fetch(*files, Path("a"), 5, 3),
                HasCode(Code::kFailedPrecondition));
  }
  server->SetHandler(Always({206, {{"Content-Range", "bytes 4-6/10"}}, "abc"}));
  EXPECT_EQ(Unwrap(Fetch(*files, Path("a"), 5, 3)), "bc");
}

TEST_P(RemoteFileTest, GivesUpOnAStall) {
  Connect({.stall_timeout = std::chrono::milliseconds(50)});
  server->FailEvery(1, Fault::kStall);
  EXPECT_THAT(Fetch(*files, Path("a")), AllOf(HasCode(Code::kDeadlineExceeded),
                                              FailsWith("nothing for 0.05 s")));
  server->FailEvery(1, Fault::kStallInBody);
  absl::StatusOr<std::string> half;
  do {  // On a busy machine, even the first half may be late.
    half = Fetch(*files, Path("a"));
  } while (absl::IsDeadlineExceeded(half.status()));
  EXPECT_EQ(Unwrap(half), bytes.substr(0, 500));
}

TEST_P(RemoteFileTest, AStopRequestEndsAStall) {
  for (const Fault fault : {Fault::kStall, Fault::kStallInBody}) {
    Start({});
    Connect({.stall_timeout = std::chrono::milliseconds::max()});
    server->FailEvery(1, fault);
    const std::jthread reader([&](const std::stop_token& stop) {
      EXPECT_THAT(Fetch(*files, Path("a"), 0, 99, stop),
                  HasCode(Code::kCancelled));
    });
    server->WaitForStalls(1);
  }
}

// A port of our own that refuses connections, until it listens.
class SilentPort {
 public:
  SilentPort() {
    address_.sin_family = AF_INET;
    address_.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof(address_);
    auto* const generic = reinterpret_cast<sockaddr*>(&address_);
    EXPECT_EQ(bind(socket_, generic, size), 0);
    EXPECT_EQ(getsockname(socket_, generic, &size), 0);
  }
  ~SilentPort() { close(socket_); }

  int descriptor() const { return socket_; }
  std::string Origin(const std::string& scheme) const {
    return scheme + "://127.0.0.1:" + std::to_string(ntohs(address_.sin_port));
  }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address_ = {};
};

TEST_P(RemoteFileTest, AStopRequestEndsAHandshake) {
  const SilentPort port;
  ASSERT_EQ(listen(port.descriptor(), 1), 0);
  origin = port.Origin("https");
  Connect({.stall_timeout = std::chrono::hours(1)});
  std::jthread reader([&](const std::stop_token& stop) {
    EXPECT_THAT(files->Stat(Path("a"), stop), HasCode(Code::kCancelled));
  });
  const int accepted = accept(port.descriptor(), nullptr, nullptr);
  reader.request_stop();
  reader.join();
  close(accepted);
}

TEST_P(RemoteFileTest, TriesAgainOnlyAHostThatHasAnswered) {
  const SilentPort port;
  origin = port.Origin("http");
  Connect();
  EXPECT_THAT(Fetch(*files, Path("a")),
              AllOf(HasCode(Code::kFailedPrecondition),
                    FailsWith("cannot reach 127.0.0.1:", "refused")));

  ASSERT_EQ(listen(port.descriptor(), 1), 0);
  std::jthread once([&] {
    const int accepted = accept(port.descriptor(), nullptr, nullptr);
    const std::string reply =
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nhi";
    char request[4096];
    EXPECT_GT(read(accepted, request, sizeof(request)), 0);
    EXPECT_GT(write(accepted, reply.data(), reply.size()), 0);
    close(accepted);
    shutdown(port.descriptor(), SHUT_RDWR);
  });
  EXPECT_EQ(Unwrap(Fetch(*files, Path("a"))), "hi");
  once.join();
  EXPECT_THAT(Fetch(*files, Path("a")), HasCode(Code::kUnavailable));
}

TEST_P(RemoteFileTest, ChecksCertificates) {
  const auto is_refused =
      AllOf(HasCode(Code::kFailedPrecondition),
            FailsWith("cannot verify the certificate", "ca_bundle"));
  Start({.certificate_for = "IP:127.0.0.1"});
  Connect();
  EXPECT_THAT(Fetch(*files, Path("a")), is_refused);
  Connect({.ca_bundle = environment.home() / "none.pem"});
  EXPECT_THAT(Fetch(*files, Path("a")), is_refused);
  EXPECT_EQ(server->counts().requests, 0);

  const std::string bundle =
      environment.home().Write("ca.pem", server->certificate());
  Connect({.ca_bundle = bundle});
  EXPECT_EQ(Unwrap(Fetch(*files, Path("a"))), bytes);
  for (const char* const name :
       {"CURL_CA_BUNDLE", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"}) {
    environment.Set(name, bundle);
    Connect();
    EXPECT_EQ(Unwrap(Fetch(*files, Path("a"))), bytes);
    environment.Set(name, "");
  }

  Start({.certificate_for = "DNS:another.test"});
  Connect(
      {.ca_bundle = environment.home().Write("ca.pem", server->certificate())});
  EXPECT_THAT(Fetch(*files, Path("a")), is_refused);
  EXPECT_EQ(server->counts().requests, 0);
}

TEST_P(RemoteFileTest, LoopbackUsesNoProxy) {
  const TestServer proxy("");
  environment.Set("http_proxy", proxy.origin());
  environment.Set("no_proxy", "");
  environment.Set("NO_PROXY", "");
  EXPECT_EQ(Unwrap(Fetch(*files, Path("a"))), bytes);
  EXPECT_EQ(proxy.counts().connections, 0);
}

TEST_P(RemoteFileTest, ManyThreadsShareItsConnections) {
  constexpr int kThreads = 256;
  // Each answer waits for all requests of its round.
  std::barrier all_asked(kThreads);
  server->SetSchedule([&](const ServerRequest&) {
    all_asked.arrive_and_wait();
    return Fault::kNone;
  });
  for (int round = 0; round < 2; ++round) {
    OnThreads(kThreads, [&](int i) {
      EXPECT_EQ(Unwrap(Fetch(*files, Path("a"), i, 9)), bytes.substr(i, 9));
    });
  }
  EXPECT_EQ(server->counts().connections, kThreads);
}

TEST_P(RemoteFileTest, AForkedChildMakesItsOwnConnections) {
#if defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "The thread sanitizer allows no thread after a fork.";
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
  GTEST_SKIP() << "The thread sanitizer allows no thread after a fork.";
#endif
#endif
  server->FailEvery(1, Fault::kIgnoreRange);
  auto file = Unwrap(files->Open(Path("a")));
  EXPECT_EQ(Unwrap(ReadOnce(*file, 0, 10)), bytes.substr(0, 10));
  const pid_t child = fork();
  if (child == 0) {
    const bool right =
        ReadOnce(*file, 10, 10).value_or("") == bytes.substr(10, 10);
    file = nullptr;
    files = nullptr;
    _exit(right ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(server->counts().connections, 2);
  EXPECT_EQ(Unwrap(Fetch(*files, Path("a"))), bytes);
  EXPECT_EQ(server->counts().connections, 2);
}

}  // namespace
}  // namespace shapeline::testing
