// Whole loaders on a server on loopback.
#include <filesystem>
#include <fstream>
#include <sstream>

#include "shapeline/io/read_manifest.h"
#include "tests/storage/corpus_test_util.h"
#include "tests/storage/remote_test_util.h"

namespace shapeline::testing {
namespace {

class RemoteDataset : public ::testing::Test {
 protected:
  RemoteDataset() { WriteShards(folder_, 3, 8); }

  LoaderOptions Options(LoaderOptions options = {}) {
    S3Options s3 = server_.s3_options();
    s3.stall_timeout = stall_timeout_;
    options.storage.file_systems = {
        {"s3", S3FileSystem(s3)},
        {"http", HttpFileSystem({.stall_timeout = stall_timeout_})}};
    return options;
  }

  static Dataset Buckets(const std::string& shards) {
    return Speech(shards).Shuffle().BucketByLength({"audio", 1200});
  }

  Strings RemotePatterns() const {
    return {server_.origin() + Below("train-{0..2}.tar"),
            TestServer::S3Path("") + "train-*.tar"};
  }

  // The path of a URL, without escapes.
  std::string Below(const std::string& name) const {
    return server_.Url("").substr(server_.origin().size()) + name;
  }

  CleanEnvironment environment_;
  TempFolder folder_;
  TestServer server_{folder_.path()};
  std::chrono::milliseconds stall_timeout_ = std::chrono::seconds(30);
};

TEST_F(RemoteDataset, GivesTheValuesOfLooseFiles) {
  WriteLoose(folder_, "loose/", Utterances(0, 8));
  const Records loose = ReadRows(Clips(folder_ / "loose/*.wav"));
  for (const std::string& pattern :
       {server_.Url("loose/") + "{00000..00007}.wav",
        server_.Url("train-0.tar") + "/*.wav",
        TestServer::S3Path("loose/") + "*.wav",
        TestServer::S3Path("train-0.tar") + "/*.wav"}) {
    EXPECT_EQ(ReadRows(Clips(pattern), Options()), loose) << pattern;
  }
}

TEST_F(RemoteDataset, ResumesAStateThatWasSavedOnLocalShards) {
  Loader local = Unwrap(Buckets(folder_ / "*.tar").Open());
  ASSERT_THAT(local.NextEpoch().First(), IsOk());
  const LoaderState state = local.state();
  const std::vector<PlainBatch> rest = NextBatches(local);
  const std::vector<PlainBatch> next = NextBatches(local);
  for (const std::string& pattern : RemotePatterns()) {
    Loader remote = Unwrap(Buckets(pattern).Open(Options()));
    ASSERT_THAT(remote.Resume(state), IsOk());
    EXPECT_EQ(NextBatches(remote), rest);
    EXPECT_EQ(NextBatches(remote), next);
    EXPECT_GT(remote.report().storage.bytes, 0);
    EXPECT_GT(remote.report().storage.waited_seconds, 0);
  }
}

TEST_F(RemoteDataset, GivesTheSameBatchesThroughEveryFault) {
  stall_timeout_ = std::chrono::milliseconds(300);
  const auto expected = Unwrap(TryBatches(Buckets(folder_ / "*.tar")));
  for (const Fault fault :
       {Fault::kDrop, Fault::kStall, Fault::kCutBody, Fault::kStallInBody,
        Fault::kBusy, Fault::kIgnoreRange, Fault::kExpireCredentials}) {
    for (const std::string& pattern : RemotePatterns()) {
      SCOPED_TRACE(pattern + ' ' + std::to_string(static_cast<int>(fault)));
      const int64_t faults = server_.counts().faults;
      server_.FailEvery(9, fault);
      EXPECT_EQ(
          Unwrap(TryBatches(Buckets(pattern), Options({.skip_bad = 100}))),
          expected);
      EXPECT_GT(server_.counts().faults, faults);
    }
  }
}

TEST_F(RemoteDataset, StopsWaitingWhenItIsClosed) {
  // Either would outlast the test's own time limit.
  stall_timeout_ = std::chrono::hours(1);
  for (const Fault fault : {Fault::kStall, Fault::kStallInBody, Fault::kBusy}) {
    server_.SetSchedule([](const ServerRequest&) { return Fault::kNone; });
    LoaderOptions options = Options();
    options.storage.retries = 1000;
    Loader loader = Unwrap(Buckets(RemotePatterns()[1]).Open(options));
    server_.FailEvery(1, fault);
    Epoch epoch = loader.NextEpoch();
    EXPECT_FALSE(epoch.WaitFor(std::chrono::milliseconds(100)));
    const std::jthread closer([&] { loader.Close(); });
    EXPECT_THAT(std::move(epoch).First(),
                HasCode(absl::StatusCode::kCancelled));
  }
}

TEST_F(RemoteDataset, RefusesAnObjectThatChangesInMidRun) {
  for (const std::string& pattern : RemotePatterns()) {
    const std::string bytes = folder_.Read("train-1.tar");
    server_.Put("train-1.tar", bytes);
    Loader loader = Unwrap(Buckets(pattern).Open(Options({.skip_bad = 100})));
    std::string changed = bytes;
    changed[512] ^= 1;
    server_.Put("train-1.tar", changed);
    EXPECT_THAT(ReadEpoch(loader), FailsWith("train-1.tar", "changed"));
  }
}

TEST_F(RemoteDataset, ShowsAndStoresNoSecret) {
  const TempFolder stored;
  folder_.Write("train-3.tar",
                TarBytes({{"0.wav", "no audio"}, {"0.txt", ""}}));
  server_.SetHandler([](const ServerRequest& request) {
    return request.Parameter("sig") == "SECRET" &&
                   !request.Header("authorization").empty()
               ? std::optional<ServerReply>()
               : ServerReply{403};
  });
  const std::string url = "http://me:SECRET@" + server_.origin().substr(7) +
                          Below("train-{0..3}.tar?sig=SECRET");
  const Dataset data = Buckets(url);
  LoaderOptions options = Options({.index_cache = stored / "cache"});
  options.storage.disk_cache = stored / "blocks";
  std::string seen(data.Open(options).status().message());
  EXPECT_THAT(seen, HasSubstr("train-3.tar/0.wav"));

  options.skip_bad = 1;
  Loader loader = Unwrap(data.Open(options));
  const Batch batch = Unwrap(loader.NextEpoch().First());
  ASSERT_THAT(loader.SaveIndex(stored / "index"), IsOk());
  std::ostringstream all;
  all << data.Explain() << loader.report().ToString()
      << loader.state().Serialize() << batch.sources(0).at(0)
      << ::testing::PrintToString(ReadRows(
             ReadShards(url, {.fields = {{"text", {"txt"}}}}), options));
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(stored.path())) {
    all << entry.path();
    if (entry.is_regular_file()) all << std::ifstream(entry.path()).rdbuf();
  }
  EXPECT_EQ((seen + all.str()).find("SECRET"), std::string::npos);
}

TEST_F(RemoteDataset, RequestsNoUrlThatIsOnlyText) {
  const TempFolder cache;
  const Dataset lines =
      FromVector(Strings{server_.Url("page")})
          .Map("value",
               [](std::string_view text) {
                 return Array<uint8_t, kAny>({std::ssize(text)});
               },
               {.version = "1"})
          .Cache({.folder = cache / "values"});
  EXPECT_EQ(ReadRows(lines, {.index_cache = cache / "index"}).size(), 1);
  EXPECT_EQ(server_.counts().requests, 0);
}

TEST_F(RemoteDataset, SendsCredentialsOnlyToTheirOwnHost) {
  WriteLoose(folder_, "", Utterances(0, 1));
  TestServer other(folder_.path());
  std::atomic<int> leaks = 0;
  other.SetSchedule([&](const ServerRequest& request) {
    leaks += !request.Header("authorization").empty() || !request.query.empty();
    return Fault::kNone;
  });
  folder_.Write("rows.csv",
                "audio\n00000.wav\n" + other.Url("00000.wav") + '\n');
  const Dataset data =
      ReadManifest("http://me:SECRET@" + server_.origin().substr(7) +
                       Below("rows.csv?sig=SECRET"),
                   {.columns = {{"audio", ColumnType::kPath}}})
          .Map("audio", DecodeAudio({.rate = 16000}));
  EXPECT_EQ(ReadRows(data, Options()).size(), 2);
  EXPECT_GT(other.counts().requests, 0);
  EXPECT_EQ(leaks, 0);
}

}  // namespace
}  // namespace shapeline::testing
