#include <atomic>

#include "shapeline/storage/internal/http/s3_config.h"
#include "shapeline/storage/internal/http/signature.h"
#include "tests/storage/remote_test_util.h"

namespace shapeline::testing {
namespace {

using Code = absl::StatusCode;

// The names in a folder, with a slash after each folder's.
Strings NamesIn(FileSystem& files, const std::string& folder) {
  Strings names;
  const FolderListing listing =
      Unwrap(files.List(TestServer::S3Path(folder), {}));
  for (const FolderEntry& entry : listing.entries) {
    names.push_back(entry.name +
                    (entry.info.type == FileType::kFolder ? "/" : ""));
  }
  return names;
}

std::string KeysAsProfile(const S3Credentials& keys) {
  return "aws_access_key_id = " + keys.access_key_id +
         "\r\naws_secret_access_key=" + keys.secret_access_key +
         "\r\naws_session_token = " + keys.session_token + "\r\n";
}

class S3Test : public ::testing::Test {
 protected:
  S3Test() { server.Put("a", "abc"); }

  static absl::StatusOr<std::string> FetchA(FileSystem& from) {
    return Fetch(from, TestServer::S3Path("a"));
  }

  // NOLINTBEGIN(readability-identifier-naming)
  CleanEnvironment environment;
  TestServer server{"", {.keys_in_page = 3}};
  std::shared_ptr<FileSystem> files = S3FileSystem(server.s3_options());
  // NOLINTEND(readability-identifier-naming)
};

// The inputs and results are the examples of AWS's S3 API reference.
TEST_F(S3Test, SignsAsAwsDoes) {
  const auto sign = [](const std::string& path, const std::string& query,
                       const HttpHeaders& headers) {
    return Unwrap(internal::http::Sign(
        {"examplebucket.s3.amazonaws.com", path, query, headers},
        {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"},
        "us-east-1", 1369353600))["authorization"];
  };
  EXPECT_EQ(
      sign("/test.txt", "", {{"Range", "bytes=0-9"}}),
      "AWS4-HMAC-SHA256 "
      "Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request,"
      "SignedHeaders=host;range;x-amz-content-sha256;x-amz-date,"
      "Signature="
      "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
  EXPECT_THAT(
      sign("/", "max-keys=2&prefix=J", {}),
      ::testing::EndsWith(
          "=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"));
}

// Only the text is checked: nothing connects to these.
TEST_F(S3Test, AddressesABucketByItsHostOrItsPath) {
  using enum S3Addressing;
  const auto url = [](const S3Options& options, const std::string& region,
                      const std::string& bucket,
                      const std::string& key = "a b") {
    return Unwrap(internal::http::ObjectUrl(options, region, bucket, key)).text;
  };
  EXPECT_EQ(url({}, "eu-west-1", "b"),
            "https://b.s3.eu-west-1.amazonaws.com/a%20b");
  EXPECT_EQ(url({}, "cn-north-1", "b", ""),
            "https://b.s3.cn-north-1.amazonaws.com.cn/");
  EXPECT_EQ(url({}, "us-east-1", "b.c"),
            "https://s3.us-east-1.amazonaws.com/b.c/a%20b");
  EXPECT_EQ(url({.addressing = kPath}, "us-east-1", "b", ""),
            "https://s3.us-east-1.amazonaws.com/b");
  EXPECT_EQ(url({.endpoint = "https://S3.test:443/base/"}, "auto", "b"),
            "https://s3.test/base/b/a%20b");
  EXPECT_EQ(url({.endpoint = "http://s3.test:9000", .addressing = kVirtualHost},
                "auto", "b", "@x.test/?#"),
            "http://b.s3.test:9000/%40x.test/%3F%23");
  for (const char* const bucket : {"", "..", "x.test#", "x.test?", "me@x.test",
                                   "x:80", "x\\y", "x%2F", "a\nb"}) {
    EXPECT_THAT(internal::http::ObjectUrl({}, "us-east-1", bucket, "a"),
                FailsWith("bucket's name"));
  }
  EXPECT_THAT(internal::http::ObjectUrl({}, "x.test/", "b", "a"),
              FailsWith("not an AWS region"));
  EXPECT_THAT(
      internal::http::ObjectUrl({.endpoint = "s3.test:9000"}, "auto", "b", "a"),
      FailsWith("must be a URL"));
}

TEST_F(S3Test, ListsAndReadsOddKeys) {
  const Strings names = {"a b",   "a+b",      "a=b&c",
                         "100%",  "%20",      "<&>\"'",
                         "a?b#c", " ",        "\u00E9\u65E5\U0001F600",
                         "a\\b",  "a\nb\x01", "*[x]{y}",
                         "..",    "."};
  for (const std::string& folder : Strings{"odd +=%/", "x//", "y/../", "/"}) {
    for (const std::string& name : names)
      server.Put(folder + name, folder + name);
    EXPECT_THAT(NamesIn(*files, folder), UnorderedElementsAreArray(names));
    const FolderListing listing =
        Unwrap(files->List(TestServer::S3Path(folder), {}));
    for (const FolderEntry& entry : listing.entries) {
      const std::string path = TestServer::S3Path(folder + entry.name);
      EXPECT_EQ(Unwrap(Fetch(*files, path)), folder + entry.name);
      const FileInfo info = Unwrap(files->Stat(path, {}));
      EXPECT_EQ(info.size, entry.info.size);
      EXPECT_EQ(info.version, entry.info.version);
    }
  }
  EXPECT_THAT(NamesIn(*files, ""),
              ElementsAre("/", "a", "odd +=%/", "x/", "y/"));
  EXPECT_THAT(NamesIn(*files, "x/"), ElementsAre("/"));
  EXPECT_THAT(NamesIn(*files, "y/"), ElementsAre("../"));
}

TEST_F(S3Test, APrefixIsAFolder) {
  server.Put("marked/", "");
  server.Put("full/", "");
  server.Put("full/deep/b", "b");
  for (const char* const path :
       {"s3://corpus", "s3://corpus/marked", "s3://corpus/full/deep"}) {
    EXPECT_EQ(Unwrap(files->Stat(path, {})).type, FileType::kFolder);
  }
  EXPECT_THAT(NamesIn(*files, "marked/"), ElementsAre());
  EXPECT_THAT(NamesIn(*files, "full/"), ElementsAre("deep/"));
  EXPECT_THAT(files->Stat("s3://corpus/ful", {}), HasCode(Code::kNotFound));
  EXPECT_THAT(files->List("s3://corpus/ful/", {}), HasCode(Code::kNotFound));
  EXPECT_THAT(files->Stat("s3://other", {}), FailsWith("NoSuchBucket"));
}

TEST_F(S3Test, ALongListingSurvivesFaultsInItsPages) {
  Strings names;
  for (int i = 10; i < 30; ++i) {
    names.push_back(std::to_string(i));
    server.Put("n/" + names.back(), "");
  }
  for (const Fault fault : {Fault::kBusy, Fault::kCutBody}) {
    server.FailEvery(3, fault);
    EXPECT_EQ(NamesIn(*files, "n/"), names);
  }
}

TEST_F(S3Test, RefusesABrokenListing) {
  const auto list = [&](const std::string& xml) {
    server.SetHandler(Always({200, {}, xml}));
    return files->List("s3://corpus/n/", {});
  };
  const auto page = [](const std::string& inside) {
    return "<ListBucketResult>" + inside + "</ListBucketResult>";
  };
  const std::string more = "<IsTruncated>true</IsTruncated>";
  EXPECT_THAT(list("<html>Sign in</html>"),
              FailsWith("not a valid S3 listing"));
  EXPECT_THAT(list("<ListBucketResult><Contents>"),
              FailsWith("not a valid S3 listing"));
  EXPECT_THAT(list(page(more)), FailsWith("no continuation token"));
  EXPECT_THAT(
      list(page(more + "<NextContinuationToken>t</NextContinuationToken>")),
      FailsWith("repeats a page"));
  for (const std::string key : {"m/a", "n/../a", ""}) {
    EXPECT_THAT(list(page("<Contents><Key>" + key + "</Key></Contents>")),
                FailsWith("not directly in the folder"));
  }
  // A server that does not know encoding-type.
  EXPECT_EQ(Unwrap(list(page("<Contents><Key>n/a+%20&amp;</Key></Contents>")))
                .entries.at(0)
                .name,
            "a+%20&");
}

TEST_F(S3Test, FindsABucketsRegionOnce) {
  TestServer far("", {.region = "eu-west-1"});
  far.Put("a", "abc");
  S3Options options = far.s3_options();
  options.region = "";
  files = S3FileSystem(options);
  EXPECT_EQ(Unwrap(FetchA(*files)), "abc");
  EXPECT_EQ(Unwrap(FetchA(*files)), "abc");
  EXPECT_EQ(far.counts().requests, 3);

  // A redirect gives the region in a header. Its Location is not followed.
  far.SetHandler(
      [&](const ServerRequest& request) -> std::optional<ServerReply> {
        if (request.Header("authorization").find("eu-west-1") !=
            std::string::npos)
          return {};
        return ServerReply{301,
                           {{"x-amz-bucket-region", "eu-west-1"},
                            {"Location", server.Url("a")}}};
      });
  EXPECT_EQ(Unwrap(FetchA(*S3FileSystem(options))), "abc");
  far.SetHandler(Always({307, {{"Location", server.Url("a")}}}));
  EXPECT_THAT(FetchA(*files), FailsWith("307", "endpoint"));
  EXPECT_EQ(server.counts().connections, 0);
}

TEST_F(S3Test, ReadsAPublicBucketWithoutCredentials) {
  TestServer open("", {.public_bucket = true});
  open.Put("a", "abc");
  EXPECT_EQ(Unwrap(FetchA(*S3FileSystem({.endpoint = open.origin()}))), "abc");
  EXPECT_THAT(FetchA(*S3FileSystem({.endpoint = server.origin()})),
              FailsWith("AccessDenied", "no credentials", "AWS_ACCESS_KEY_ID"));
  environment.Set("AWS_ACCESS_KEY_ID", "wrong");
  EXPECT_THAT(FetchA(*S3FileSystem({.endpoint = open.origin()})),
              FailsWith("the environment gives no secret access key"));
  EXPECT_EQ(Unwrap(FetchA(
                *S3FileSystem({.endpoint = open.origin(), .anonymous = true}))),
            "abc");
}

TEST_F(S3Test, TakesItsSettingsFromTheEnvironmentAndThenTheProfile) {
  const auto settings = [](const S3Options& options = {}) {
    const S3Options all = Unwrap(internal::http::CompleteS3Options(options));
    return Strings{
        all.endpoint, all.region, all.ca_bundle,
        Unwrap(internal::http::FindCredentials(options)).access_key_id};
  };
  EXPECT_THAT(settings(), ElementsAre("", "us-east-1", "", ""));
  environment.home().Write(
      ".aws/config",
      "\xEF\xBB\xBF[default]\nregion = r1 # Near.\nendpoint_url = e1\n"
      "; A comment.\n[ profile  work ]\nservices = mine\nendpoint_url = no\ns3 "
      "=\n"
      "  addressing_style = virtual\n  region = no\nca_bundle = c2\n" +
          KeysAsProfile({"no", "s"}) +
          "[services mine]\nsts =\n  endpoint_url = no\ns3 =\n  endpoint_url = "
          "e2\n");
  environment.home().Write(".aws/credentials",
                           "[default]\r\n" + KeysAsProfile({"k1", "s"}) +
                               "[work]\r\n" + KeysAsProfile({"k2", "s"}));
  EXPECT_THAT(settings(), ElementsAre("e1", "r1", "", "k1"));
  environment.Set("AWS_PROFILE", "work");
  EXPECT_THAT(settings(), ElementsAre("e2", "us-east-1", "c2", "k2"));
  EXPECT_EQ(Unwrap(internal::http::CompleteS3Options({})).addressing,
            S3Addressing::kVirtualHost);
  environment.Set("AWS_ENDPOINT_URL", "e3");
  environment.Set("AWS_DEFAULT_REGION", "r3");
  environment.Set("AWS_CA_BUNDLE", "c3");
  environment.Set("AWS_ACCESS_KEY_ID", "k3\n");
  environment.Set("AWS_SECRET_ACCESS_KEY", "s");
  EXPECT_THAT(settings(), ElementsAre("e3", "r3", "c3", "k3"));
  environment.Set("AWS_ENDPOINT_URL_S3", "e4");
  environment.Set("AWS_REGION", "r4");
  EXPECT_THAT(settings({.profile = "default"}),
              ElementsAre("e4", "r4", "c3", "k1"));
  EXPECT_THAT(settings({.endpoint = "e5",
                        .region = "r5",
                        .credentials = S3Credentials{"k5", "s"},
                        .ca_bundle = "c5"}),
              ElementsAre("e5", "r5", "c5", "k5"));
  EXPECT_THAT(internal::http::CompleteS3Options({.profile = "wrok"}),
              FailsWith("profile \"wrok\""));
}

TEST_F(S3Test, RefreshesCredentialsOnceForAllThreads) {
  std::atomic<int> calls = 0;
  files =
      S3FileSystem({.endpoint = server.origin(), .refresh_credentials = [&] {
                      ++calls;
                      return server.IssueCredentials();
                    }});
  OnThreads(32, [&](int) { EXPECT_THAT(FetchA(*files), IsOk()); });
  EXPECT_EQ(calls, 1);
  server.SetSchedule([](const ServerRequest& request) {
    return request.number == 40 ? Fault::kExpireCredentials : Fault::kNone;
  });
  OnThreads(32, [&](int) { EXPECT_THAT(FetchA(*files), IsOk()); });
  EXPECT_EQ(calls, 2);
}

TEST_F(S3Test, RefreshesCredentialsByTheirExpiration) {
  int calls = 0;
  files =
      S3FileSystem({.endpoint = server.origin(), .refresh_credentials = [&] {
                      S3Credentials keys = server.IssueCredentials();
                      keys.expiration = std::chrono::system_clock::now() +
                                        std::chrono::hours(calls++);
                      return keys;
                    }});
  while (calls < 2) {
    ASSERT_THAT(FetchA(*files), IsOk());
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  EXPECT_THAT(FetchA(*files), IsOk());
  EXPECT_EQ(calls, 2);
}

TEST_F(S3Test, WaitsForTheSharedFileToBeRenewed) {
  const auto renew = [&] {
    environment.Set(
        "AWS_SHARED_CREDENTIALS_FILE",
        environment.home().Write(
            "keys", "[default]\n" + KeysAsProfile(server.IssueCredentials())));
  };
  renew();
  const auto fixed = S3FileSystem(
      {.endpoint = server.origin(), .credentials = server.IssueCredentials()});
  files = S3FileSystem({.endpoint = server.origin()});
  EXPECT_THAT(FetchA(*files), IsOk());
  server.FailEvery(1, Fault::kExpireCredentials);
  EXPECT_THAT(FetchA(*files),
              AllOf(HasCode(Code::kUnavailable), FailsWith("have expired")));
  server.SetSchedule(nullptr);
  renew();
  EXPECT_THAT(FetchA(*files), IsOk());
  EXPECT_THAT(FetchA(*fixed), AllOf(HasCode(Code::kFailedPrecondition),
                                    FailsWith("have expired")));
}

TEST_F(S3Test, ACallbacksFailureIsNoMissingFile) {
  S3Options options = server.s3_options();
  options.refresh_credentials = [] { return absl::NotFoundError("no vault"); };
  EXPECT_THAT(FetchA(*S3FileSystem(options)),
              AllOf(HasCode(Code::kUnauthenticated), FailsWith("no vault")));
  options.refresh_credentials = []() -> S3Credentials {
    throw std::runtime_error("sealed");
  };
  EXPECT_THAT(FetchA(*S3FileSystem(options)), FailsWith("sealed"));
}

TEST_F(S3Test, ErrorsShowNoCredentials) {
  const auto with = [&](const S3Credentials& keys) {
    return FetchA(
        *S3FileSystem({.endpoint = server.origin(), .credentials = keys}));
  };
  const std::string id(TestServer::kAccessKeyId);
  const auto hides = AllOf(Not(FailsWith("hush")), Not(FailsWith(id)));
  EXPECT_THAT(with({id, "hush", "hush"}),
              AllOf(FailsWith("SignatureDoesNotMatch"), hides));
  EXPECT_THAT(with({"hush", "hush"}),
              AllOf(FailsWith("InvalidAccessKeyId"), hides));
  EXPECT_THAT(with({id, "s", "hush\r\nX: y"}),
              AllOf(FailsWith("line break"), hides));
  server.SetHandler(Always({403, {}, "<Error><Code>Nohush</Code></Error>"}));
  EXPECT_THAT(with({id, "key", "hush"}), AllOf(FailsWith("403"), hides));
}

}  // namespace
}  // namespace shapeline::testing
