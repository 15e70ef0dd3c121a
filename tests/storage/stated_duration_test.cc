// DecodeAudio with `trust_duration`.
#include <sndfile.h>

#include <map>

#include "absl/strings/str_cat.h"
#include "shapeline/io/read_manifest.h"
#include "shapeline/ops/frame.h"
#include "tests/io/sample_files.h"
#include "tests/storage/corpus_test_util.h"

namespace shapeline::testing {
namespace {

using ::testing::Pair;

constexpr DecodeAudioOptions kTrusting = {.rate = 16000,
                                          .trust_duration = true};
constexpr std::pair<const char*, int> kAudioFormats[] = {
    {"a.wav", SF_FORMAT_WAV | SF_FORMAT_PCM_16},
    {"a.flac", SF_FORMAT_FLAC | SF_FORMAT_PCM_16},
    {"a.ogg", SF_FORMAT_OGG | SF_FORMAT_VORBIS}};

// `rows` are lines of "audio,duration".
Dataset Stated(const TempFolder& folder, const std::string& rows,
               const DecodeAudioOptions& options = kTrusting,
               ColumnType type = ColumnType::kText) {
  return ReadManifest(
             folder.Write("list.csv", "audio,duration\n" + rows),
             {.columns = {{"audio", ColumnType::kPath}, {"duration", type}}})
      .Map({"audio", "duration"}, DecodeAudio(options))
      .Select({"audio"});
}

// The record of this row: the file's samples from `first` on, padded or cut.
PlainRecord Fitted(int row, const std::string& path, int samples, int first = 0,
                   const DecodeAudioOptions& options = {.rate = 16000}) {
  std::vector<double> audio =
      ReadRows(ListFiles(path, {.field = "x"}).Map("x", DecodeAudio(options)))
          .at(0)
          .fields.at(0)
          .numbers;
  audio.resize(first + samples);
  return {std::to_string(row),
          {PlainField::Sequence({audio.begin() + first, audio.end()})}};
}

std::map<std::string, int64_t> TotalsOf(const Report& report) {
  std::map<std::string, int64_t> totals;
  for (const Report::Count& count : report.counts)
    totals[count.what] += count.count;
  return totals;
}

TEST(StatedDuration, OpenTouchesNoAudio) {
  const TempFolder folder;
  const TempFolder cache;
  const Dataset data =
      Stated(folder, "wavs/a.wav,1.5\nb.tar/b.mp3,0.25\n").Shuffle().Batch(2);
  const auto files =
      std::make_shared<WatchedFiles>([](const WatchedFiles::Call& call) {
        EXPECT_THAT(call.path, ::testing::EndsWith("list.csv"));
        return absl::OkStatus();
      });
  for (const std::string& index_cache :
       {std::string(), cache.path(), cache.path()}) {
    const Loader loader =
        Unwrap(data.Open(Through(files, {.index_cache = index_cache})));
    EXPECT_THAT(Unwrap(loader.Plan(0, 0)).lengths("audio"),
                ::testing::UnorderedElementsAre(24000, 4000));
  }
}

// lhotse-speech/lhotse#644
TEST(StatedDuration, TwentyMillisecondsOffIsPaddedOrCutAndCountedOnce) {
  for (const auto& [name, format] : kAudioFormats) {
    SCOPED_TRACE(name);
    const TempFolder folder;
    const std::string path =
        folder.Write(name, AudioBytes(format, Tone(300, 1600)));
    const Dataset data =
        Stated(folder, absl::StrCat(name, ",0.1\n", name, ",0.12\n", name,
                                    ",0.08\n", name, ",0.12\n"));
    EXPECT_TRUE(CheckDataset(
        data.Shuffle().Batch(2),
        {.records = Records{Fitted(0, path, 1600), Fitted(1, path, 1920),
                            Fitted(2, path, 1280), Fitted(3, path, 1920)}}));
    Loader loader = Unwrap(data.Open());
    NextBatches(loader);
    NextBatches(loader);
    EXPECT_THAT(TotalsOf(loader.report()),
                ElementsAre(Pair("files cut to their stated duration", 1),
                            Pair("files padded to their stated duration", 2)));
  }
}

TEST(StatedDuration, TwoHundredSecondsOffIsABadRecord) {
  const TempFolder folder;
  folder.WriteWav("short.wav", Tone(30, 100, 100), {.rate = 100});
  folder.WriteWav("long.wav", Tone(30, 20100, 100), {.rate = 100});
  const DecodeAudioOptions options = {.rate = 100, .trust_duration = true};
  EXPECT_THAT(TryBatches(Stated(folder, "short.wav,201\n", options)),
              FailsWith("short.wav", "stated duration is 201 s", "has 1 s",
                        "`tolerance`"));
  EXPECT_THAT(TryBatches(Stated(folder, "long.wav,1\n", options)),
              FailsWith("long.wav", "stated duration is 1 s", "has 201 s"));
  Loader loader =
      Unwrap(Stated(folder, "short.wav,201\nshort.wav,1\nlong.wav,1\n", options)
                 .Batch(3)
                 .Open({.skip_bad = 2}));
  EXPECT_THAT(NextKeys(loader), ElementsAre("1"));
  EXPECT_EQ(loader.report().skipped.size(), 2);
}

TEST(StatedDuration, TheToleranceIsAnOption) {
  const TempFolder folder;
  const std::string path = folder.WriteWav("a.wav", Tone(300, 1600));
  DecodeAudioOptions options = kTrusting;
  options.tolerance = 0;
  EXPECT_THAT(
      TryBatches(Stated(folder, "a.wav,0.1\n", options, ColumnType::kNumber)),
      IsOk());
  EXPECT_THAT(TryBatches(Stated(folder, "a.wav,0.101\n", options)),
              FailsWith("0.101 s"));
  options.tolerance = 1;
  EXPECT_THAT(ReadRows(Stated(folder, "a.wav,1.1\na.wav,0\n", options)),
              ElementsAre(Fitted(0, path, 17600), Fitted(1, path, 0)));
}

TEST(StatedDuration, ConversionsAreCountedAsFilesLoad) {
  const TempFolder folder;
  const std::string path =
      folder.WriteWav("a.wav", Tone(300, 1600), {.rate = 8000, .channels = 2});
  const DecodeAudioOptions measuring = {
      .rate = 16000, .resample = true, .channels = ChannelPolicy::kMix};
  DecodeAudioOptions options = measuring;
  options.trust_duration = true;
  const Dataset data = Stated(folder, "a.wav,0.12\na.wav,0.08\n", options);
  EXPECT_THAT(ReadRows(data), ElementsAre(Fitted(0, path, 1920, 0, measuring),
                                          Fitted(1, path, 1280, 0, measuring)));
  const auto totals = TotalsOf(ReportAfterEpoch(data));
  EXPECT_EQ(totals.at("files resampled"), 2);
  EXPECT_EQ(totals.at("files reduced to one channel"), 2);
}

TEST(StatedDuration, FramesAreThoseOfTheWholeRecord) {
  for (const auto& [name, format] : kAudioFormats) {
    SCOPED_TRACE(name);
    const TempFolder folder;
    folder.Write(name, AudioBytes(format, Tone(300, 1600)));
    const Dataset frames =
        Stated(folder, absl::StrCat(name, ",0.15\n", name, ",0.09\n"))
            .Map("audio", Frame({360}))
            .Unbatch();
    EXPECT_TRUE(CheckDataset(frames.Shuffle().Batch(3)));
    EXPECT_EQ(TotalsOf(ReportAfterEpoch(frames))
                  .at("files padded to their stated duration"),
              1);
  }
}

TEST(StatedDuration, ASegmentMayReachJustPastTheEnd) {
  for (const auto& [name, format] : kAudioFormats) {
    SCOPED_TRACE(name);
    const TempFolder folder;
    const std::string path =
        folder.Write(name, AudioBytes(format, Tone(300, 8000)));
    const auto segment = [&](const std::string& times) {
      return ReadManifest(
                 folder.Write("list.csv", absl::StrCat("audio,start,duration\n",
                                                       name, times)),
                 {.columns = {{"audio", ColumnType::kPath},
                              {"start"},
                              {"duration"}}})
          .Map({"audio", "start", "duration"}, DecodeAudio(kTrusting))
          .Select({"audio"});
    };
    EXPECT_THAT(ReadRows(segment(",0.1,0.05")),
                ElementsAre(Fitted(0, path, 800, 1600)));
    EXPECT_THAT(ReadRows(segment(",0.4,0.12")),
                ElementsAre(Fitted(0, path, 1920, 6400)));
    EXPECT_THAT(TryBatches(segment(",0.4,0.3")),
                FailsWith(name, "has 0.1 s from the segment's start"));
    EXPECT_THAT(TryBatches(segment(",9,0.05")), FailsWith(name, "segment"));
  }
}

TEST(StatedDuration, WhatOpenWouldFindIsFoundOnLoad) {
  const TempFolder folder;
  folder.WriteWav("slow.wav", Tone(300, 800), {.rate = 8000});
  folder.WriteWav("a.wav", Tone(300, 1600));
  folder.Write("cut.wav", folder.Read("a.wav").substr(0, 3000));
  for (const auto& [name, cause] : {std::pair{"slow.wav", "8000 Hz"},
                                    {"cut.wav", "truncated"},
                                    {"gone.wav", "No such file"}}) {
    Loader loader = Unwrap(Stated(folder, absl::StrCat(name, ",0.1\n")).Open());
    EXPECT_THAT(ReadEpoch(loader), FailsWith(name, cause));
  }
}

TEST(StatedDuration, ACellThatIsNoDurationIsFoundInOpen) {
  const TempFolder folder;
  for (const std::string cell : {"-1", "nan", "soon", "1e30"}) {
    EXPECT_THAT(Stated(folder, "a.wav," + cell).Open(),
                FailsWith("a.wav", "seconds"))
        << cell;
  }
  EXPECT_THAT(Stated(folder, "a.wav,1e8").Open(), FailsWith("a.wav", "limit"));
}

TEST(StatedDuration, MisuseIsFoundAtBuild) {
  const TempFolder folder;
  EXPECT_THAT(ListFiles("a", {.field = "x"}).Map("x", DecodeAudio(kTrusting)),
              FailsWith("needs a field"));
  EXPECT_THAT(Stated(folder, "", {.rate = 8}),
              FailsWith("set `trust_duration`"));
  EXPECT_THAT(Stated(folder, "", {.rate = 8, .tolerance = 1}),
              FailsWith("`tolerance` needs"));
  EXPECT_THAT(
      Stated(folder, "", {.rate = 8, .trust_duration = true, .tolerance = -1}),
      FailsWith("`tolerance` is seconds"));
  EXPECT_THAT(Stated(folder, "",
                     {.rate = 8,
                      .channels = ChannelPolicy::kKeep,
                      .trust_duration = true}),
              FailsWith("channels"));
}

}  // namespace
}  // namespace shapeline::testing
