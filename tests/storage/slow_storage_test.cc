// What a loader asks of storage. These count calls, and time nothing.
#include <filesystem>
#include <set>
#include <stdexcept>

#include "shapeline/io/decode_image.h"
#include "shapeline/ops/crop.h"
#include "shapeline/storage/byte_source.h"
#include "tests/io/sample_files.h"
#include "tests/storage/corpus_test_util.h"

namespace shapeline::testing {
namespace {

using Kind = WatchedFiles::Kind;
using Call = WatchedFiles::Call;

std::set<std::string> FileNames(const std::vector<Call>& calls) {
  std::set<std::string> names;
  for (const Call& call : calls) {
    names.insert(std::filesystem::path(call.path).filename());
  }
  return names;
}

int64_t FolderBytes(const std::string& path) {
  int64_t bytes = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(path)) {
    if (entry.is_regular_file())
      bytes += static_cast<int64_t>(entry.file_size());
  }
  return bytes;
}

TEST(SlowStorage, IsAskedManyThingsAtOnceInOpenAndInAnEpoch) {
  const TempFolder folder;
  WriteLoose(folder, "c/", Utterances(0, 300));
  const Dataset data = Clips(folder / "c/*.wav").Shuffle().Batch(8);
  const std::string index = folder / "index";
  for (const char* const pass : {"headers", "stamps"}) {
    const auto files = std::make_shared<WatchedFiles>(Delay(10));
    const Loader loader = Unwrap(data.Open(
        Through(files, {.threads = 2, .index_cache = folder / "cache"})));
    EXPECT_GE(files->most_at_once(), 16) << pass;
    ASSERT_THAT(loader.SaveIndex(index), IsOk());
  }
  const auto files = std::make_shared<WatchedFiles>(Delay(10));
  EXPECT_EQ(
      ReadRows(data, Through(files, {.threads = 1, .trusted_index = index})),
      ReadRows(data));
  EXPECT_GE(files->most_at_once(), 16);
}

TEST(SlowStorage, IsOverlappedByThreadsWhereAFunctionOpensFiles) {
  const TempFolder folder;
  folder.Write("a", "abc");
  const auto files = std::make_shared<WatchedFiles>(Delay(10));
  const Dataset data =
      Range(300)
          .Map("index",
               [&](int64_t) { return Unwrap(OpenFile(folder / "a"))->size(); })
          .Batch(30);
  EXPECT_THAT(ReadRows(data, Through(files, {.threads = 2})).back().fields,
              ElementsAre(PlainField::Scalar(3)));
  EXPECT_GE(files->most_at_once(), 8);
}

TEST(SlowStorage, GivesOneHeaderForOneAddedOrChangedFile) {
  const TempFolder folder;
  WriteLoose(folder, "c/", Utterances(1, 20));
  const Dataset data = Clips(folder / "c/*.wav");
  const auto files = std::make_shared<WatchedFiles>();
  const LoaderOptions options =
      Through(files, {.index_cache = folder / "cache"});
  const auto read_by_open = [&] {
    files->TakeCalls(Kind::kRead);
    Loader loader = Unwrap(data.Open(options));
    const std::set<std::string> names =
        FileNames(files->TakeCalls(Kind::kRead));
    EXPECT_EQ(RowsOf(NextBatches(loader)), ReadRows(data, {.index_cache = ""}));
    return names;
  };
  EXPECT_EQ(read_by_open().size(), 20);
  EXPECT_THAT(read_by_open(), ElementsAre());
  WriteLoose(folder, "c/", Utterances(0, 1));
  EXPECT_THAT(read_by_open(), ElementsAre("00000.wav"));
  WriteLoose(folder, "c/", Utterances(7, 1, 900));
  std::filesystem::remove(folder / "c/00003.wav");
  EXPECT_THAT(read_by_open(), ElementsAre("00007.wav"));
}

TEST(SlowStorage, GivesOnlyAnAddedShard) {
  const TempFolder folder;
  const TempFolder cache;
  WriteShards(folder, 3, 4);
  const auto files = std::make_shared<WatchedFiles>();
  const LoaderOptions options = Through(files, {.index_cache = cache.path()});
  ASSERT_THAT(Speech(folder.path()).Open(options), IsOk());
  folder.Write("added.tar", TarBytes(Utterances(50, 4)));
  files->TakeCalls(Kind::kRead);
  ASSERT_THAT(Speech(folder.path()).Open(options), IsOk());
  EXPECT_THAT(FileNames(files->TakeCalls(Kind::kRead)),
              ElementsAre("added.tar"));
}

TEST(SlowStorage, IsListedOnceByLoadersThatShareAListingCache) {
  const TempFolder folder;
  WriteLoose(folder, "c/", Utterances(0, 5));
  const auto files = std::make_shared<WatchedFiles>();
  LoaderOptions options = Through(files);
  options.storage.listing_cache.emplace();
  ASSERT_THAT(ListFiles(folder / "c/*.wav").Open(options), IsOk());
  ASSERT_THAT(ListFiles(folder / "c/*.txt").Open(options), IsOk());
  EXPECT_EQ(files->TakeCalls(Kind::kList).size(), 1);
}

TEST(SlowStorage, GetsFewReadsFromParsersThatTakeSmallSteps) {
  const TempFolder folder;
  const std::vector<float> tone = Tone(440, 16000 * 20);
  folder.Write("a.mp3", FfmpegBytes("-write_xing 0 -b:a 48k -f mp3", tone));
  folder.Write("a.opus", FfmpegBytes("-f opus", tone));
  folder.WritePng("a.png", {4, 4, 1}, std::vector<uint8_t>(16));
  const std::string png = folder.Read("a.png");
  folder.Write("a.png",
               png.substr(0, png.size() - 12) + std::string(10 << 20, '\0'));
  const OpPtr audio = DecodeAudio({.rate = 16000, .resample = true});
  for (const auto& [name, decoder] : {std::pair{"a.mp3", audio},
                                      {"a.opus", audio},
                                      {"a.png", DecodeImage()}}) {
    const auto files = std::make_shared<WatchedFiles>();
    TryBatches(ListFiles(folder / name).Map("path", decoder), Through(files))
        .IgnoreError();
    const size_t reads = files->TakeCalls(Kind::kRead).size();
    EXPECT_GT(reads, 0) << name;
    EXPECT_LT(reads, name == std::string("a.png") ? 100 : 50) << name;
  }
}

TEST(IndexCache, IsPrunedToItsSize) {
  const TempFolder folder;
  const std::string cache = folder / "cache";
  int64_t cap = 0;
  for (int i = 0; i < 12; ++i) {
    const std::string corpus = std::to_string(i) + '/';
    WriteLoose(folder, corpus, Utterances(0, 200, 8));
    LoaderOptions options = {.index_cache = cache};
    if (cap > 0) options.index_cache_bytes = cap;
    ASSERT_THAT(Clips(folder / corpus + "*.wav").Open(options), IsOk());
    if (i == 2) cap = FolderBytes(cache);
  }
  EXPECT_GT(FolderBytes(cache), 0);
  EXPECT_LE(FolderBytes(cache), cap);
}

TEST(FailedRequests, AreTriedAgainAndChangeNothing) {
  const TempFolder folder;
  WriteLoose(folder, "c/", Utterances(0, 10));
  const Dataset data = Clips(folder / "c/*.wav").Shuffle().Batch(3);
  std::atomic<int> calls = 0;
  const auto files = std::make_shared<WatchedFiles>([&](const Call&) {
    return calls++ % 5 == 0 ? absl::UnavailableError("Input/output error")
                            : absl::OkStatus();
  });
  Loader loader = Unwrap(data.Open(Through(files, {.skip_bad = 100})));
  Loader clean = Unwrap(data.Open({.skip_bad = 100}));
  EXPECT_EQ(NextBatches(loader), NextBatches(clean));
  EXPECT_EQ(loader.state(), clean.state());
  EXPECT_GT(loader.report().storage.retries, 3);
  EXPECT_THAT(loader.report().ToString(), HasSubstr("retries"));
}

TEST(FailedRequests, AreNeverBadRecords) {
  const TempFolder folder;
  WriteLoose(folder, "c/", Utterances(0, 4));
  const Dataset data = Clips(WatchedFiles::Far(folder / "c/*.wav"));
  const std::vector<std::function<absl::Status()>> faults = {
      [] { return absl::UnavailableError("the fault"); },
      [] { return absl::PermissionDeniedError("the fault"); },
      []() -> absl::Status { throw std::runtime_error("the fault"); }};
  for (const auto& fault : faults) {
    std::atomic<bool> failing = false;
    const auto files = std::make_shared<WatchedFiles>([&](const Call& call) {
      return failing && call.kind == Kind::kRead && call.path.ends_with("2.wav")
                 ? fault()
                 : absl::OkStatus();
    });
    LoaderOptions options = Through(files, {.skip_bad = 100});
    options.storage.retries = 1;
    Loader loader = Unwrap(data.Open(options));
    failing = true;
    EXPECT_THAT(ReadEpoch(loader), FailsWith("00002.wav", "the fault"));
    EXPECT_THAT(data.Open(options), FailsWith("00002.wav", "the fault"));
  }
}

TEST(FileSystems, ThatAreUnknownAreNamed) {
  EXPECT_THAT(ListFiles("gs://bucket/*.wav").Open(),
              FailsWith("gs://", "file_systems"));
}

class ReadAheadTest : public ::testing::Test {
 protected:
  // The reads of one rank's first epoch, from `state` on if that is given.
  std::vector<Call> EpochReads(const Dataset& data, int rank, int ranks,
                               const LoaderState* state = nullptr) {
    const auto files = std::make_shared<WatchedFiles>();
    Loader loader = Unwrap(data.Open(Through(
        files, {.rank = rank, .ranks = ranks, .index_cache = cache_.path()})));
    if (state != nullptr) {
      EXPECT_THAT(loader.Resume(*state), IsOk());
    }
    files->TakeCalls(Kind::kRead);
    for (const absl::StatusOr<Batch>& batch : loader.NextEpoch()) {
      EXPECT_THAT(batch, IsOk());
    }
    warnings_ = loader.report().warnings;
    loader.Close();
    return files->TakeCalls(Kind::kRead);
  }

  std::vector<Call> ReadsOfFourRanks(const Dataset& data) {
    std::vector<Call> all;
    for (int rank = 0; rank < 4; ++rank) {
      for (Call& call : EpochReads(data, rank, 4))
        all.push_back(std::move(call));
    }
    return all;
  }

  Dataset FarSpeech() const {
    return Speech(WatchedFiles::Far(folder_.path()));
  }

  TempFolder folder_;
  TempFolder cache_;
  Strings warnings_;
};

TEST_F(ReadAheadTest, FetchesEachRecordOnceOverAllRanks) {
  const int64_t size = WriteShards(folder_, 4, 100, 4000);
  const auto reads =
      ReadsOfFourRanks(FarSpeech().Shuffle().BucketByLength({"audio", 30000}));
  EXPECT_LE(BytesRead(reads), size * 11 / 10);
  // A sample's two members come together.
  EXPECT_LE(reads.size(), 440);
}

TEST_F(ReadAheadTest, FetchesRunsOfRecordsInAShardLocalOrder) {
  const int64_t size = WriteShards(folder_, 4, 512, 1000);
  const Dataset data = FarSpeech()
                           .Shuffle({.window = 256, .streams = 4})
                           .BucketByLength({"audio", 12000});
  const auto reads = ReadsOfFourRanks(data);
  EXPECT_THAT(warnings_, Each(Not(HasSubstr("streams"))));
  EXPECT_LE(BytesRead(reads), size * 13 / 10);
  // Of 8 windows with 8 runs each, a few span two shards or two streams.
  EXPECT_LE(reads.size(), 2 * 64);

  EpochReads(data, 0, 3);
  EXPECT_THAT(warnings_, ::testing::Contains(HasSubstr("streams")));
}

TEST_F(ReadAheadTest, FetchesNoConsumedRecordAfterResuming) {
  const int64_t size = WriteShards(folder_, 4, 256, 1000);
  for (const int64_t window : {0, 64}) {
    const Dataset data =
        FarSpeech()
            .Shuffle({.window = window, .streams = window > 0 ? 2 : 8})
            .Batch(8);
    Loader loader =
        Unwrap(data.Open(Through(std::make_shared<WatchedFiles>())));
    Epoch epoch = loader.NextEpoch();
    for (int step = 0; step < 100; ++step) ASSERT_TRUE(epoch.Next());
    const LoaderState state = loader.state();
    // What is left, a window of each stream, and the next epoch's start.
    const int64_t records = 224 + 2 * window + 1024 / 16;
    EXPECT_LE(BytesRead(EpochReads(data, 0, 1, &state)),
              size * records / 1024 * 105 / 100)
        << window;
  }
}

TEST_F(ReadAheadTest, GoesOnIntoTheNextEpoch) {
  WriteShards(folder_, 1, 256);
  const Dataset data = FarSpeech().Shuffle().Batch(4);
  const auto files = std::make_shared<WatchedFiles>();
  Loader loader = Unwrap(data.Open(Through(files)));
  files->TakeCalls(Kind::kRead);
  const int64_t in_open = loader.report().storage.bytes;
  Loader local = Unwrap(Speech(folder_.path()).Shuffle().Batch(4).Open());
  EXPECT_EQ(NextBatches(loader), NextBatches(local));
  std::set<int64_t> offsets;
  for (bool repeated = false; !repeated; std::this_thread::yield()) {
    for (const Call& read : files->TakeCalls(Kind::kRead)) {
      repeated |= !offsets.insert(read.offset).second;
    }
  }
  EXPECT_EQ(NextBatches(loader), NextBatches(local));
  EXPECT_LE(loader.report().storage.bytes - in_open,
            FolderBytes(folder_.path()) * 21 / 10);
}

TEST_F(ReadAheadTest, StaysUnderItsCapAndChangesNoBatch) {
  WriteShards(folder_, 2, 100, 4000);
  const Dataset data = FarSpeech().Shuffle().Batch(2);
  const auto expected =
      Unwrap(TryBatches(Speech(folder_.path()).Shuffle().Batch(2)));
  for (const int64_t cap : {0, 1, 100'000}) {
    const auto files = std::make_shared<WatchedFiles>();
    LoaderOptions options = Through(files, {.threads = 1, .prefetch_bytes = 1});
    options.storage.read_ahead_bytes = cap;
    EXPECT_EQ(Unwrap(TryBatches(data, options)), expected);
    Loader loader = Unwrap(data.Open(options));
    files->TakeCalls(Kind::kRead);
    Epoch epoch = loader.NextEpoch();
    ASSERT_TRUE(epoch.Next());
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    EXPECT_LE(BytesRead(files->TakeCalls(Kind::kRead)),
              cap + int64_t{8} * 18000)
        << cap;
  }
}

TEST_F(ReadAheadTest, FetchesLittleOfALongFileForACrop) {
  for (int i = 0; i < 4; ++i) {
    folder_.WriteWav(std::to_string(i) + ".wav", Tone(440, 2'000'000));
  }
  const auto reads =
      EpochReads(Clips(WatchedFiles::Far(folder_.path()))
                     .Map("audio", PairedRandomCrop({.length = 1000})),
                 0, 1);
  EXPECT_LE(BytesRead(reads), FolderBytes(folder_.path()) / 8);
}

TEST_F(ReadAheadTest, FetchesNothingThatACacheStageHolds) {
  WriteShards(folder_, 1, 64);
  const auto files = std::make_shared<WatchedFiles>();
  Loader loader =
      Unwrap(FarSpeech().Cache().Shuffle().Batch(4).Open(Through(files)));
  NextBatches(loader);
  NextBatches(loader);
  files->TakeCalls(Kind::kRead);
  NextBatches(loader);
  EXPECT_EQ(files->TakeCalls(Kind::kRead).size(), 0);
}

TEST(DiskCache, ServesOtherLoadersUntilTheObjectChanges) {
  const TempFolder folder;
  const TempFolder cache;
  WriteShards(folder, 2, 20);
  const auto files = std::make_shared<WatchedFiles>();
  LoaderOptions options = Through(files);
  options.storage.disk_cache = cache / "blocks";
  const Dataset data = Speech(WatchedFiles::Far(folder.path()));
  EXPECT_EQ(ReadRows(data, options), ReadRows(Speech(folder.path())));
  files->TakeCalls(Kind::kRead);
  EXPECT_EQ(ReadRows(data, options), ReadRows(Speech(folder.path())));
  EXPECT_EQ(BytesRead(files->TakeCalls(Kind::kRead)), 0);

  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(cache.path())) {
    if (entry.is_regular_file()) std::filesystem::resize_file(entry, 100);
  }
  EXPECT_EQ(ReadRows(data, options), ReadRows(Speech(folder.path())));
  WriteShards(folder, 2, 20, 210);
  EXPECT_EQ(ReadRows(data, options), ReadRows(Speech(folder.path())));
}

TEST(DiskCache, KeepsNearItsCapWhileRanksShareIt) {
  const TempFolder folder;
  const TempFolder cache;
  const int64_t size = WriteShards(folder, 4, 16, 100'000);
  const Dataset data = Speech(WatchedFiles::Far(folder.path())).Batch(1);
  std::vector<std::jthread> ranks;
  ranks.reserve(2);
  for (int rank = 0; rank < 2; ++rank) {
    ranks.emplace_back([&, rank] {
      LoaderOptions options =
          Through(std::make_shared<WatchedFiles>(), {.rank = rank, .ranks = 2});
      options.storage.disk_cache = cache.path();
      options.storage.disk_cache_bytes = size / 4;
      EXPECT_EQ(ReadKeys(data, options).size(), 32);
    });
  }
  ranks.clear();
  EXPECT_GT(FolderBytes(cache.path()), 0);
  EXPECT_LE(FolderBytes(cache.path()), size / 3);
}

}  // namespace
}  // namespace shapeline::testing
