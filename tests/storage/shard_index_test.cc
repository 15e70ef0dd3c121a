#include "shapeline/io/shard_index.h"

#include <sndfile.h>

#include <filesystem>

#include "shapeline/io/decode_array.h"
#include "shapeline/io/decode_image.h"
#include "shapeline/io/read_bytes.h"
#include "shapeline/storage/byte_source.h"
#include "shapeline/storage/internal/archive/sidecar.h"
#include "tests/io/sample_files.h"
#include "tests/storage/corpus_test_util.h"

namespace shapeline::testing {
namespace {

// The reads that Open makes of archives, and not of their sidecars.
int64_t ArchiveReadsInOpen(const Dataset& data,
                           const LoaderOptions& options = {}) {
  const auto files = std::make_shared<WatchedFiles>();
  Unwrap(data.Open(Through(files, options)));
  return std::ranges::count_if(files->TakeCalls(WatchedFiles::Kind::kRead),
                               [](const WatchedFiles::Call& call) {
                                 return !call.path.ends_with(".slindex");
                               });
}

Dataset Decoded(const std::string& shard, const std::string& extension,
                const OpPtr& op) {
  return ReadShards(shard, {.fields = {{"x", {extension}}}}).Map("x", op);
}

std::string CountsOf(const Report& report) {
  std::string text;
  for (const Report::Count& count : report.counts) {
    text += std::to_string(count.count) + ' ' + count.what + '\n';
  }
  return text;
}

std::string WavOf(int samples, const WavOptions& options = {}) {
  const TempFolder folder;
  folder.WriteWav("a.wav", Tone(300, samples), options);
  return folder.Read("a.wav");
}

TEST(ShardIndex, OpenMakesAFewRequestsForEachShardAndNoneForARecord) {
  for (const int each : {3, 60}) {
    const TempFolder folder;
    WriteShards(folder, 4, each, 2000);
    const Dataset far = Speech(WatchedFiles::Far(folder / "train-{0..3}.tar"));
    const Records rows = ReadRows(Speech(folder.path()));
    EXPECT_GE(ArchiveReadsInOpen(far), 4);

    const std::vector<ShardIndexReport> written =
        Unwrap(WriteShardIndex(folder.path()));
    ASSERT_EQ(written.size(), 4);
    EXPECT_EQ(written[2].sidecar, folder / "train-2.tar.slindex");
    EXPECT_EQ(written[2].audio, each);
    EXPECT_EQ(written[2].texts, each);
    EXPECT_EQ(written[2].kept_texts, 0);
    EXPECT_EQ(ArchiveReadsInOpen(far), 0);

    std::atomic<int> requests = 0;
    const auto files =
        std::make_shared<WatchedFiles>([&](const WatchedFiles::Call&) {
          ++requests;
          return absl::OkStatus();
        });
    Loader loader = Unwrap(far.Open(Through(files)));
    EXPECT_LE(requests, 4 * 3);
    EXPECT_THAT(loader.report().warnings, ElementsAre());
    EXPECT_EQ(loader.state(), Unwrap(Speech(folder.path()).Open()).state());
    EXPECT_EQ(RowsOf(NextBatches(loader)), rows);
  }
}

TEST(ShardIndex, IsNotUsedWhenAMemberWasAppendedWithinTheTarsPadding) {
  const TempFolder folder;
  const auto write = [&](const Members& members) {
    std::string tar = TarBytes(members);
    tar.resize(10240);
    return folder.Write("s.tar", tar);
  };
  const Dataset data = Decoded(write({{"0.txt", "a"}}), "txt", ReadText());
  Unwrap(WriteShardIndex(folder.path()));
  EXPECT_EQ(ArchiveReadsInOpen(Decoded(WatchedFiles::Far(folder / "s.tar"),
                                       "txt", ReadText())),
            1);
  EXPECT_THAT(ReportAfterEpoch(data).warnings, ElementsAre());
  write({{"0.txt", "a"}, {"1.txt", "b"}});
  EXPECT_THAT(ReadKeys(data), ElementsAre("s/0", "s/1"));
  EXPECT_THAT(ReportAfterEpoch(data).warnings, ElementsAre(HasSubstr("1.txt")));
}

TEST(ShardIndex, ThatIsStaleIsFatalEvenIfAFunctionRewordsTheError) {
  const TempFolder folder;
  folder.Write("s.tar", TarBytes({{"0.txt", "a"}, {"1.txt", "b"}}));
  Unwrap(WriteShardIndex(folder.path()));
  folder.Write("s.tar", TarBytes({{"1.txt", "b"}, {"0.txt", "a"}}));
  const Dataset data =
      ListFiles(folder / "s.tar/")
          .Map("path", [](std::string_view path) -> absl::StatusOr<int64_t> {
            const auto file = OpenFile(std::string(path));
            if (!file.ok()) return absl::DataLossError("unreadable");
            return (*file)->size();
          });
  EXPECT_THAT(TryBatches(data, {.skip_bad = 9}), FailsWith("shapeline index"));
}

TEST(ShardIndex, TakesUnder40BytesForAClipAndItsText) {
  const TempFolder folder;
  WriteShards(folder, 1, 200, 16000);
  Unwrap(WriteShardIndex(folder.path()));
  EXPECT_LT(folder.Read("train-0.tar.slindex").size(), 200 * 40);
}

TEST(ShardIndex, ServesEveryDecoderAndOptionWithTheSameResults) {
  const std::string packed_text(
      "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x2b\x48\x4c\xce\x4e\x4d\x01\x00"
      "\x10\xb4\xf6\x21\x06\x00\x00\x00",
      26);
  const std::string floats =
      NpyBytes("<f4", {3, 2}, BytesOf<float>({1, 2, 3, 4, 5, 6}));
  const Members members = {
      {"0.wav", WavOf(600, {.rate = 8000, .channels = 2})},
      {"0.flac", AudioBytes(SF_FORMAT_FLAC | SF_FORMAT_PCM_16, Tone(200, 900))},
      {"0.ogg", AudioBytes(SF_FORMAT_OGG | SF_FORMAT_VORBIS, Tone(200, 5000))},
      {"0.jpg", JpegBytes({.width = 16,
                           .pixels = NoiseBytes(int64_t{8} * 16 * 3),
                           .orientation = 6})},
      {"0.png", PngBytes({.width = 2, .rows = {0, 1, 2}})},
      {"0.npy", floats},
      {"0.npz",
       ZipBytes({{"a.npy", floats}, {"b.npy", NpyBytes("<i2", {2}, "abcd")}},
                true)},
      {"0.bin", std::string("\0\xff\1\2\3\4", 6)},
      {"0.txt.gz", packed_text},
      {"0.nil", ""}};
  const std::vector<std::pair<std::string, OpPtr>> decoders = {
      {"wav", DecodeAudio({.rate = 8000, .channels = ChannelPolicy::kKeep})},
      {"wav",
       DecodeAudio(
           {.rate = 16000, .resample = true, .channels = ChannelPolicy::kMix})},
      {"flac", DecodeAudio({.rate = 16000, .start = 0.01, .duration = 0.05})},
      {"ogg", DecodeAudio({.rate = 16000})},
      {"jpg", DecodeImage()},
      {"jpg", DecodeImage({.channels = 1, .orient = false})},
      {"png", DecodeImage({.channels = 1, .indices = true})},
      {"npy", DecodeArray({.shape = {kAny, 2}})},
      {"npz", DecodeArray({.member = "b"})},
      {"bin", DecodeRaw({.stored = DType::kU16})},
      {"txt", ReadText()},
      {"txt", ReadBytes()},
      {"nil", ReadText()},
      {"wav", ReadBytes()}};
  const TempFolder folder;
  for (const std::string& shard :
       {folder.Write("s.tar", TarBytes(members)),
        folder.Write("s.zip", ZipBytes(members, true))}) {
    for (const auto& [extension, op] : decoders) {
      SCOPED_TRACE(shard + ' ' + op->Describe());
      std::filesystem::remove(shard + ".slindex");
      const Dataset data = Decoded(shard, extension, op);
      const Loader unindexed = Unwrap(data.Open());
      const Records rows = ReadRows(data);
      Unwrap(WriteShardIndex(shard));
      EXPECT_EQ(ArchiveReadsInOpen(data), 0);
      const Loader indexed = Unwrap(data.Open());
      EXPECT_EQ(indexed.state(), unindexed.state());
      EXPECT_EQ(CountsOf(indexed.report()), CountsOf(unindexed.report()));
      EXPECT_EQ(ReadRows(data), rows);
    }
  }
}

TEST(ShardIndex, LeavesOpenWithTheSameErrors) {
  const TempFolder folder;
  const std::string shard = folder.Write(
      "s.tar", TarBytes({{"0.cut", WavOf(600).substr(0, 500)},
                         {"0.npy", NpyBytes("<f4", {2}, "12345678")},
                         {"0.png", PngBytes({.width = 2, .rows = {0, 1, 2}})},
                         {"0.short", NpyBytes("<f4", {2}, "1234")},
                         {"0.wav", WavOf(600, {.rate = 8000})}}));
  const std::vector<Dataset> graphs = {
      Decoded(shard, "cut", DecodeAudio({.rate = 16000})),
      Decoded(shard, "wav", DecodeAudio({.rate = 16000})),
      Decoded(shard, "wav", DecodeAudio({.rate = 8000, .start = 9})),
      Decoded(shard, "wav",
              DecodeAudio({.rate = 8000, .limits = {.samples = 9}})),
      Decoded(shard, "wav", DecodeImage()),
      Decoded(shard, "wav", ReadText()),
      Decoded(shard, "png", DecodeImage({.limits = {.pixels = 1}})),
      Decoded(shard, "npy", DecodeArray({.shape = {3}})),
      Decoded(shard, "npy", DecodeArray({.member = "a"})),
      Decoded(shard, "npy", DecodeRaw({.stored = DType::kU8})),
      Decoded(shard, "short", DecodeRaw({.stored = DType::kU8}))};
  std::vector<absl::Status> errors;
  errors.reserve(graphs.size());
  for (const Dataset& data : graphs) errors.push_back(data.Open().status());
  const ShardIndexReport index = Unwrap(WriteShardIndex(shard)).at(0);
  EXPECT_EQ(index.others, 2);
  EXPECT_EQ(index.first_other, "0.cut");
  for (size_t i = 0; i < graphs.size(); ++i) {
    EXPECT_THAT(errors[i], Not(IsOk())) << i;
    EXPECT_EQ(graphs[i].Open().status().message(), errors[i].message());
  }
}

Dataset WithoutNoise(const std::string& shard) {
  return Decoded(shard, "txt", ReadText())
      .Filter("x", [](const std::string& text) { return text != "noise"; });
}

TEST(ShardIndex, KeepsTextsOnlyWhenAsked) {
  const TempFolder folder;
  const std::string shard = folder.Write(
      "s.tar",
      TarBytes({{"0.txt", "hello"}, {"1.txt", "noise"}, {"2.txt", "goodbye"}}));
  for (const auto& [most, kept] : {std::pair{0, 0}, {5, 2}, {1000, 3}}) {
    EXPECT_EQ(
        Unwrap(WriteShardIndex(shard, {.text_bytes = most})).at(0).kept_texts,
        kept);
    EXPECT_EQ(folder.Read("s.tar.slindex").find("hello") != std::string::npos,
              kept > 0);
    EXPECT_EQ(ArchiveReadsInOpen(WithoutNoise(shard)) == 0, kept == 3);
    EXPECT_THAT(ReadKeys(WithoutNoise(shard)), ElementsAre("s/0", "s/2"));
  }
}

TEST(ShardIndex, AKeptTextIsComparedOnLoad) {
  const TempFolder folder;
  const std::string shard =
      folder.Write("s.tar", TarBytes({{"0.txt", "hello"}}));
  Unwrap(WriteShardIndex(shard, {.text_bytes = 100}));
  folder.Write("s.tar", TarBytes({{"0.txt", "noise"}}));
  EXPECT_THAT(TryBatches(WithoutNoise(shard), {.skip_bad = 9}),
              FailsWith("0.txt", "has changed", "shapeline index"));
}

TEST(ShardIndex, AStaleOneOfTheSameSizeIsCaughtOnLoadAndLeavesNothingCached) {
  const TempFolder folder;
  const TempFolder cache;
  const LoaderOptions options = {.skip_bad = 9, .index_cache = cache.path()};
  const std::string shard =
      folder.Write("s.tar", TarBytes({{"0.wav", WavOf(100)}}));
  const Dataset data = Decoded(shard, "wav", DecodeAudio({.rate = 16000}));
  Unwrap(WriteShardIndex(shard));
  for (const std::string name : {"1.wav", "0.wav"}) {
    folder.Write("s.tar", TarBytes({{name, WavOf(110)}}));
    // So that the cache does not take it for a file that is being written.
    std::filesystem::last_write_time(
        shard, std::filesystem::last_write_time(shard) - std::chrono::hours(1));
    Loader loader = Unwrap(data.Open(options));
    EXPECT_THAT(
        ReadEpoch(loader),
        FailsWith("s.tar", "has changed since its sidecar", "shapeline index"));
  }
  Unwrap(WriteShardIndex(shard));
  EXPECT_EQ(ReadRows(data, options).at(0).fields.at(0).extents, Shape{110});
}

TEST(ShardIndex, OneThatCannotBeUsedWarns) {
  const TempFolder folder;
  WriteShards(folder, 1, 3);
  Unwrap(WriteShardIndex(folder.path()));
  const std::string valid = folder.Read("train-0.tar.slindex");
  const auto expect_warning = [&](const std::string& sidecar,
                                  const std::string& cause, int records) {
    folder.Write("train-0.tar.slindex", sidecar);
    Loader loader = Unwrap(Speech(folder.path()).Open());
    EXPECT_THAT(
        loader.report().warnings,
        ElementsAre(::testing::AllOf(HasSubstr("train-0.tar"), HasSubstr(cause),
                                     HasSubstr("shapeline index"))));
    EXPECT_EQ(NextKeys(loader).size(), records);
  };
  expect_warning(valid.substr(0, valid.size() - 1), "damaged", 3);
  expect_warning(valid.substr(0, 20), "truncated", 3);
  expect_warning("", "truncated", 3);
  expect_warning(std::string(99, 'x'), "not a sidecar", 3);
  expect_warning(std::string(valid).replace(8, 1, "\2"), "version 2", 3);
  WriteShards(folder, 1, 30);
  expect_warning(valid, "written for an archive of", 30);
}

TEST(ShardIndex, FactsOfAnotherRevisionAreMeasuredAgainAndCounted) {
  const TempFolder folder;
  WriteShards(folder, 1, 3);
  const Records rows = ReadRows(Speech(folder.path()));
  const ShardIndexReport index = Unwrap(WriteShardIndex(folder.path())).at(0);
  const auto size =
      static_cast<int64_t>(std::filesystem::file_size(index.shard));
  const internal::MemberTable table =
      Unwrap(internal::ReadSidecar(*Unwrap(OpenFile(index.sidecar)), size));
  std::vector<internal::Member> members;
  for (internal::MemberTable::Cursor cursor(table); cursor.Next();) {
    members.push_back(cursor.member());
    if (members.back().name.ends_with(".wav")) members.back().facts[0] ^= 16;
  }
  ASSERT_THAT(
      internal::WriteSidecar(index.sidecar,
                             Unwrap(internal::MemberTable::Of(members)), size),
      IsOk());
  Loader loader = Unwrap(Speech(folder.path()).Open());
  EXPECT_THAT(CountsOf(loader.report()),
              HasSubstr("3 files read in Open because"));
  EXPECT_EQ(RowsOf(NextBatches(loader)), rows);
}

TEST(ShardIndex, ThoseOfUrlsGoToAFolderAndAreTheSameAsLocalOnes) {
  const TempFolder folder;
  WriteShards(folder, 2, 40);
  const std::string far = WatchedFiles::Far(folder / "*.tar");
  WriteShardIndexOptions options = {
      .storage = Through(std::make_shared<WatchedFiles>(Delay(2))).storage};
  EXPECT_THAT(WriteShardIndex(far, options), FailsWith("train-0.tar", "`out`"));
  options.out = folder / "new/out";
  Strings reported;
  options.progress = [&](const ShardIndexReport& index) {
    reported.push_back(index.sidecar);
  };
  Unwrap(WriteShardIndex(far, options));
  EXPECT_THAT(reported, ElementsAre(folder / "new/out/train-0.tar.slindex",
                                    folder / "new/out/train-1.tar.slindex"));
  Unwrap(WriteShardIndex(folder / "*.tar", {.threads = 1}));
  EXPECT_EQ(folder.Read("new/out/train-1.tar.slindex"),
            folder.Read("train-1.tar.slindex"));
}

TEST(ShardIndex, AFailedReadWritesNoSidecar) {
  const TempFolder folder;
  WriteShards(folder, 1, 3);
  const auto files =
      std::make_shared<WatchedFiles>([](const WatchedFiles::Call& call) {
        return call.offset > 0 ? absl::PermissionDeniedError("access expired")
                               : absl::OkStatus();
      });
  EXPECT_THAT(
      WriteShardIndex(folder.path(), {.storage = Through(files).storage}),
      FailsWith("train-0.tar", "access expired"));
  EXPECT_FALSE(std::filesystem::exists(folder / "train-0.tar.slindex"));
}

TEST(ShardIndex, RefusesWhatItCannotIndex) {
  const TempFolder folder;
  EXPECT_THAT(WriteShardIndex(""), FailsWith("empty"));
  EXPECT_THAT(WriteShardIndex(folder / "*.tar"), FailsWith("*.tar"));
  EXPECT_THAT(WriteShardIndex(folder.Write("a.tar", "<html>")),
              FailsWith("a.tar", "not a tar or zip"));
  WriteShards(folder, 1, 1);
  const std::string shard = folder / "train-0.tar";
  EXPECT_THAT(WriteShardIndex(shard, {.text_bytes = 1001}),
              FailsWith("`text_bytes`"));
  EXPECT_THAT(WriteShardIndex(shard, {.out = "s3://bucket"}),
              FailsWith("local folder"));
  EXPECT_THAT(WriteShardIndex(shard, {.out = folder / "a.tar"}),
              FailsWith("train-0.tar.slindex"));
}

}  // namespace
}  // namespace shapeline::testing
