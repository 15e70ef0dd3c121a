#include <atomic>
#include <mutex>

#include "tests/storage/remote_test_util.h"

namespace shapeline::testing {
namespace {

using Code = absl::StatusCode;

// Answers each request with what `echo` takes from it.
template <typename Echo>
TestServer::Handler Echoing(Echo echo) {
  return [echo](const ServerRequest& request) {
    return ServerReply{200, {}, echo(request)};
  };
}

TestServer::Handler RedirectFrom(const std::string& path,
                                 const std::string& to) {
  return [=](const ServerRequest& request) -> std::optional<ServerReply> {
    if (request.path != path) return std::nullopt;
    return ServerReply{302, {{"Location", to}}, "Moved"};
  };
}

TEST(HttpTest, ServesAFolder) {
  const TempFolder folder;
  folder.Write("take 1/C#4 \u00E9 100%.txt", "note");
  const TestServer server(folder.path());
  EXPECT_EQ(Unwrap(Fetch(*HttpFileSystem(),
                         server.Url("take 1/C#4 \u00E9 100%.txt"), 1)),
            "ote");
}

TEST(HttpTest, EscapesThePathAndSendsTheQueryUnchanged) {
  TestServer server("");
  server.SetHandler(
      Echoing([](const auto& request) { return request.target; }));
  const auto files = HttpFileSystem();
  for (const auto& [name, target] : std::map<std::string, std::string>{
           {"a b/\u00E9.wav", "a%20b/%C3%A9.wav"},
           {"a%20b%2fc+d=e", "a%20b%2fc+d=e"},
           {"a\r\nX: y", "a%0D%0AX:%20y"},
           {"x/../a", "a"},
           {"a?z=%2f%2B+/..//~&a=b=&{c}", "a?z=%2f%2B+/..//~&a=b=&{c}"}}) {
    EXPECT_EQ(Unwrap(Fetch(*files, server.Url(name))), "/files/" + target);
  }
}

TEST(HttpTest, RefusesOtherUrlsWithoutQuotingThem) {
  const TempFolder folder;
  for (const std::string& url :
       {"file://" + folder.Write("secret", "x"), std::string("http://"),
        std::string("http://me:secret@127.0.0.1:port/a")}) {
    EXPECT_THAT(
        Fetch(*HttpFileSystem(), url),
        AllOf(HasCode(Code::kInvalidArgument), Not(FailsWith("secret"))));
  }
}

TEST(HttpTest, HasNoListings) {
  const TestServer server("");
  EXPECT_THAT(
      HttpFileSystem()->List(server.Url(""), {}),
      AllOf(HasCode(Code::kUnimplemented), FailsWith("braces", "manifest")));
}

TEST(HttpTest, TheVersionIsTheEtagOrElseTheDate) {
  TestServer server("");
  const auto version = [&](const std::map<std::string, std::string>& headers) {
    server.SetHandler(Always({200, headers, "abc"}));
    return Unwrap(HttpFileSystem()->Stat(server.Url("a"), {})).version;
  };
  const std::string date = "Fri, 24 May 2013 00:00:00 GMT";
  EXPECT_EQ(version({{"etag", "W/\"x\""}, {"Last-Modified", date}}), "x");
  EXPECT_EQ(version({{"Last-Modified", date}}), date);
  EXPECT_EQ(version({}), "");
}

TEST(HttpTest, ReadsAFileOfUnstatedLength) {
  TestServer server("");
  server.SetHandler(Always({200,
                            {{"Transfer-Encoding", "chunked"}},
                            "3\r\nabc\r\n2\r\nde\r\n0\r\n\r\n"}));
  const auto files = HttpFileSystem();
  EXPECT_EQ(Unwrap(files->Stat(server.Url("a"), {})).size, 5);
  EXPECT_EQ(Unwrap(Fetch(*files, server.Url("a"), 2)), "cde");
  EXPECT_EQ(Unwrap(Fetch(*files, server.Url("a"), 9)), "");
}

TEST(HttpTest, AContentEncodingIsNotUndone) {
  TestServer server("");
  server.SetHandler([](const ServerRequest& request) {
    return ServerReply{200,
                       {{"Content-Encoding", "gzip"}},
                       "\x1F\x8B" + request.Header("accept-encoding")};
  });
  EXPECT_EQ(Unwrap(Fetch(*HttpFileSystem(), server.Url("a"))),
            "\x1F\x8Bidentity");
}

TEST(HttpTest, FollowsRedirectsButNotAnywhere) {
  const TempFolder folder;
  TestServer server("");
  server.Put("b c", "abcdef");
  const auto files = HttpFileSystem();
  const auto through = [&](const std::string& location) {
    server.SetHandler(RedirectFrom("/files/a", location));
    return Fetch(*files, server.Url("a?sig=1"), 2, 3);
  };
  for (const std::string& location :
       Strings{"b c", "/files/b%20c#top", "../files/b%20c?x=http://y",
               server.Url("b c")}) {
    EXPECT_EQ(Unwrap(through(location)), "cde");
  }
  EXPECT_EQ(server.counts().connections, 1);
  EXPECT_THAT(through("a"), FailsWith("more than 10 times"));
  EXPECT_THAT(through("file://" + folder.Write("local", "abcdef")),
              FailsWith("other than an http or https URL"));
}

TEST(HttpTest, RefusesARedirectFromHttpsToHttp) {
  const TempFolder folder;
  const TestServer plain("");
  TestServer secure("", {.certificate_for = "IP:127.0.0.1"});
  secure.SetHandler(RedirectFrom("/files/a", plain.Url("a")));
  const auto files = HttpFileSystem(
      {.ca_bundle = folder.Write("ca.pem", secure.certificate())});
  EXPECT_THAT(Fetch(*files, secure.Url("a")), FailsWith("from https to http"));
  EXPECT_EQ(plain.counts().connections, 0);
}

TEST(HttpTest, HeadersAndPasswordsGoToOneOriginOnly) {
  TestServer ours("");
  TestServer other("");
  const auto secrets = Echoing([](const ServerRequest& request) {
    return '[' + request.Header("authorization") + request.Header("x-key") +
           ']';
  });
  ours.SetHandler(secrets);
  other.SetHandler(secrets);
  const auto files = HttpFileSystem(
      {.origin = ours.origin() + '/', .headers = {{"X-Key", "k"}}});
  const std::string with_password = ours.Url("a").insert(7, "me:pw@");
  EXPECT_EQ(Unwrap(Fetch(*files, with_password)), "[Basic bWU6cHc=k]");
  EXPECT_EQ(Unwrap(Fetch(*files, ours.Url("a"))), "[k]");
  EXPECT_EQ(Unwrap(Fetch(*files, other.Url("a"))), "[]");
  // Our origin is only this URL's user and password.
  EXPECT_THAT(
      Unwrap(Fetch(*files, ours.origin() + '@' + other.Url("a").substr(7))),
      Not(HasSubstr("k]")));
  for (const std::string& location :
       {other.Url("a"), other.Url("a").substr(5)}) {
    ours.SetHandler(RedirectFrom("/files/a", location));
    EXPECT_EQ(Unwrap(Fetch(*files, with_password)), "[]");
  }
}

TEST(HttpTest, RefusesBadHeadersWithoutShowingThem) {
  const TestServer server("");
  const auto with = [&](const HttpOptions& options) {
    return Fetch(*HttpFileSystem(options), server.Url("a"));
  };
  EXPECT_THAT(
      with({server.origin(), {{"X-Key", "secret\r\nHost: b"}}}),
      AllOf(FailsWith("X-Key", "line break"), Not(FailsWith("secret"))));
  EXPECT_THAT(with({server.origin(), {{"X-Key: secret", ""}}}),
              AllOf(FailsWith("header's name"), Not(FailsWith("secret"))));
  EXPECT_THAT(with({"", {{"X-Key", "k"}}}), FailsWith("origin"));
  EXPECT_THAT(with({server.Url(""), {{"X-Key", "k"}}}), FailsWith("no path"));
  EXPECT_EQ(server.counts().requests, 0);
}

TEST(HttpTest, RefreshesATokenOnceForAllThreads) {
  TestServer server("");
  server.Put("a", "abc");
  std::atomic<int> valid = 1;
  std::atomic<int> issued = 0;
  server.SetHandler(
      [&](const ServerRequest& request) -> std::optional<ServerReply> {
        if (request.Header("authorization") == std::to_string(valid)) return {};
        return ServerReply{401};
      });
  const auto files = HttpFileSystem(
      {.origin = server.origin(), .refresh_headers = [&] {
         return HttpHeaders{{"Authorization", std::to_string(++issued)}};
       }});
  for (; valid <= 2; ++valid) {
    OnThreads(
        16, [&](int) { EXPECT_THAT(Fetch(*files, server.Url("a")), IsOk()); });
    EXPECT_EQ(issued, valid);
  }
  valid = 0;
  EXPECT_THAT(Fetch(*files, server.Url("a")), HasCode(Code::kUnauthenticated));
}

TEST(HttpTest, ErrorsShowNeitherTheQueryNorTheBody) {
  TestServer server("");
  server.SetHandler([](const ServerRequest& request) {
    return ServerReply{403, {}, request.target};
  });
  const std::string url = server.Url("a?sig=secret").insert(7, "me:secret@");
  EXPECT_THAT(Fetch(*HttpFileSystem(), url),
              AllOf(FailsWith("403", "signature"), Not(FailsWith("secret"))));
  server.FailEvery(1, Fault::kDrop);
  EXPECT_THAT(Fetch(*HttpFileSystem(), url),
              AllOf(FailsWith("broke"), Not(FailsWith("secret"))));
}

}  // namespace
}  // namespace shapeline::testing
