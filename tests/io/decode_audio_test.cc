#include "shapeline/io/decode_audio.h"

#include <sndfile.h>
#include <sys/resource.h>

#include <filesystem>
#include <limits>

#include "shapeline/io/list_files.h"
#include "shapeline/ops/frame.h"
#include "tests/io/media_test_util.h"

namespace shapeline::testing {
namespace {

std::vector<float> Steps(int count, int first = 1) {
  std::vector<float> samples(count);
  for (int i = 0; i < count; ++i)
    samples[i] = static_cast<float>((first + i) % 32768) / 32768;
  return samples;
}

Dataset Audio(const std::string& pattern,
              const DecodeAudioOptions& options = {.rate = 16000},
              const std::string& field = "x") {
  return ListFiles(pattern, {.field = field}).Map(field, DecodeAudio(options));
}

Dataset Track(const TempFolder& folder, const std::string& name) {
  return Audio(folder / name, {.rate = 16000}, name)
      .Map(name, Frame({.length = 4}))
      .Unbatch();
}

TEST(DecodeAudio, GivesEveryDepthOneScale) {
  const TempFolder folder;
  for (const int depth : {SF_FORMAT_PCM_U8, SF_FORMAT_PCM_16, SF_FORMAT_PCM_24,
                          SF_FORMAT_PCM_32, SF_FORMAT_FLOAT}) {
    folder.Write(std::to_string(depth),
                 AudioBytes(SF_FORMAT_WAVEX | depth, {-1, 0, 0.5}));
  }
  const Records rows = ReadRows(Audio(folder.path()));
  ASSERT_EQ(rows.size(), 5);
  for (const PlainRecord& row : rows)
    EXPECT_THAT(row.fields[0].numbers, ElementsAre(-1, 0, 0.5)) << row.key;
}

TEST(DecodeAudio, GivesFramesByWindowAsFromTheWhole) {
  const TempFolder folder;
  folder.WriteWav("a.wav", Tone(300, 3000));
  folder.WriteWav("b.wav", Tone(300, 3000), {.channels = 2});
  folder.WriteWav("silent.wav", {});
  folder.WriteWav("c.wav", Tone(300, 1500), {.rate = 8000});
  folder.Write("d.flac",
               AudioBytes(SF_FORMAT_FLAC | SF_FORMAT_PCM_16, Tone(300, 3000)));
  folder.Write("e.ogg",
               AudioBytes(SF_FORMAT_OGG | SF_FORMAT_VORBIS, Tone(300, 3000)));
  folder.Write("f.wav", AudioBytes(SF_FORMAT_WAV | SF_FORMAT_IMA_ADPCM,
                                   Tone(300, 3000)));
  for (const ChannelPolicy channels :
       {ChannelPolicy::kMix, ChannelPolicy::kKeep}) {
    const Dataset audio = Audio(
        folder.path(), {.rate = 16000, .resample = true, .channels = channels});
    const OpPtr frame = Frame({.length = 1000, .hop = 900, .tail = Tail::kPad});
    EXPECT_TRUE(CheckDataset(
        audio.Map("x", frame).Unbatch().Shuffle().Batch(8),
        {.records = ReadRows(audio.Cache().Map("x", frame).Unbatch())}));
  }
}

TEST(DecodeAudio, FollowsTheDeclaredRateAndChannels) {
  const TempFolder folder;
  const std::string stereo =
      folder.WriteWav("stereo.wav", {0.5, 0.25, 0, -0.5}, {.channels = 2});
  const std::string fast =
      folder.WriteWav("fast.wav", Tone(440, 3200, 32000), {.rate = 32000});
  EXPECT_THAT(Audio(folder.path()).Open(),
              FailsWith(stereo, "found 2", "`channels`", fast, "found 32000 Hz",
                        "`resample`"));
  const auto samples = [&](ChannelPolicy channels, int channel) {
    return ReadRows(Audio(
        stereo, {.rate = 16000, .channels = channels, .channel = channel}))[0]
        .fields[0];
  };
  EXPECT_EQ(samples(ChannelPolicy::kMix, 0),
            PlainField::Sequence({0.375, -0.25}));
  EXPECT_EQ(samples(ChannelPolicy::kPick, 1),
            PlainField::Sequence({0.25, -0.5}));
  EXPECT_EQ(samples(ChannelPolicy::kKeep, 0),
            (PlainField{{2, 2}, {0.5, 0.25, 0, -0.5}}));

  const Dataset both =
      Audio(folder.path(),
            {.rate = 16000, .resample = true, .channels = ChannelPolicy::kMix});
  EXPECT_NEAR(ReadRows(both)[0].fields[0].numbers.at(805), Tone(440, 1600)[805],
              1e-3);
  EXPECT_EQ(ReportAfterEpoch(both).Total("files resampled"), 1);
  EXPECT_EQ(ReportAfterEpoch(both).Total("files reduced to one channel"), 1);
  EXPECT_EQ(Unwrap(ReadAudioInfo(fast)).rate, 32000);
  EXPECT_THAT(Audio(fast, {}), FailsWith("`rate`"));
}

TEST(DecodeAudio, ListsEveryDamagedFileWithItsCause) {
  const TempFolder folder;
  folder.WriteWav("good.wav", Steps(100));
  const std::string whole = folder.Read("good.wav");
  folder.Write("cut.wav", whole.substr(0, whole.size() - 2));
  folder.Write("empty.wav", "");
  folder.Write("header.wav", whole.substr(0, 20));
  folder.Write("text.wav", "This is a note, and no recording.");
  std::filesystem::create_symlink("nowhere", folder / "link.wav");
  EXPECT_THAT(
      Audio(folder.path()).Open(),
      FailsWith("5 bad records", "cut.wav\"): it is truncated",
                "empty.wav\"): the file is empty",
                "header.wav\"): it is damaged", "text.wav\"): expected audio",
                "link.wav\"): cannot open"));
  EXPECT_THAT(ReadKeys(Audio(folder.path()), {.skip_bad = 5}),
              ElementsAre("good"));
  EXPECT_THAT(ReadAudioInfo(folder / "cut.wav"),
              FailsWith("cut.wav", "truncated"));
}

TEST(DecodeAudio, TakesAStreamedWavsLengthFromItsBytes) {
  const TempFolder folder;
  folder.WriteWav("a.wav", Steps(10));
  const Records expected = ReadRows(Audio(folder.path()));
  for (const std::string_view size : {std::string_view("\x00\xF0\xFF\x7F", 4),
                                      std::string_view("\xFF\xFF\xFF\xFF")}) {
    folder.Write("a.wav", folder.Read("a.wav").replace(40, 4, size));
    EXPECT_EQ(ReadRows(Audio(folder.path())), expected);
  }
}

TEST(DecodeAudio, FindsWhatOnlyLoadingShows) {
  const TempFolder folder;
  folder.WriteWav("a.wav", Steps(8));
  Loader loader = Unwrap(Audio(folder.path()).Open());
  folder.WriteWav("a.wav", Steps(9));
  EXPECT_THAT(ReadEpoch(loader),
              FailsWith("a.wav", "has changed", "[8]", "[9]"));
  folder.Write("a.wav",
               AudioBytes(SF_FORMAT_WAV | SF_FORMAT_FLOAT,
                          {0, std::numeric_limits<float>::infinity()}));
  EXPECT_THAT(TryBatches(Audio(folder.path())),
              FailsWith("a.wav", "sample 1 is inf"));
}

TEST(Tracks, NeverSlipOutOfStep) {
  const TempFolder folder;
  folder.WriteWav("mic/1.wav", Steps(8));
  folder.WriteWav("mic/2.wav", Steps(4));
  folder.WriteWav("clean/1.wav", Steps(4));
  folder.WriteWav("clean/2.wav", Steps(8));
  EXPECT_THAT(Zip({Track(folder, "mic"), Track(folder, "clean")}).Open(),
              FailsWith("out of step", "\"1#1\"", folder / "mic/1.wav",
                        "\"2#0\"", folder / "clean/2.wav"));
}

TEST(Tracks, NameTheFilesOfARow) {
  const TempFolder folder;
  const Strings files = {folder.WriteWav("mic/1.wav", Steps(6)),
                         folder.WriteWav("mic/2.wav", Steps(6)),
                         folder.WriteWav("clean/1.wav", Steps(6)),
                         folder.WriteWav("clean/2.wav", Steps(6))};
  const BatchLayout zipped =
      Unwrap(Unwrap(Zip({Track(folder, "mic"), Track(folder, "clean")}).Open())
                 .Plan(0, 1));
  EXPECT_THAT(zipped.sources(0), ElementsAre(files[1], files[3]));
  const Dataset packed = Audio(folder / "mic")
                             .Splice()
                             .Map("x", Frame({.length = 4}))
                             .Unbatch()
                             .Batch(3);
  const BatchLayout spliced = Unwrap(Unwrap(packed.Open()).Plan(0, 0));
  EXPECT_THAT(spliced.sources(0), ElementsAre(files[0]));
  EXPECT_THAT(spliced.sources(1), ElementsAre(files[0], files[1]));
}

TEST(Tracks, LoadFromMoreFilesThanMayBeOpen) {
  const TempFolder folder;
  for (int i = 0; i < 200; ++i)
    folder.WriteWav("mic/" + std::to_string(i) + ".wav", Steps(8));
  rlimit before = {};
  getrlimit(RLIMIT_NOFILE, &before);
  const rlimit tight = {32, before.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &tight), 0);
  const auto batches =
      TryBatches(Track(folder, "mic").Shuffle().Batch(100), {.threads = 8});
  setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_EQ(RowsOf(Unwrap(batches)).size(), 400);
}

TEST(DecodeAudio, NamesAFileWhosePathCameFromMemory) {
  const Dataset data =
      FromVector(Strings{"lost/take"})
          .Map("value",
               [](std::string_view name) { return std::string(name) + ".wav"; })
          .Map("value", DecodeAudio({.rate = 16000}));
  EXPECT_THAT(data.Open(), FailsWith("lost/take.wav", "No such file"));
}

}  // namespace
}  // namespace shapeline::testing
