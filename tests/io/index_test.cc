#include <atomic>
#include <filesystem>
#include <thread>

#include "shapeline/io/decode_audio.h"
#include "shapeline/io/list_files.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

namespace fs = std::filesystem;

class Index : public ::testing::Test {
 protected:
  Index() {
    for (const int samples : {3, 5, 8}) {
      folder.WriteWav("corpus/" + std::to_string(samples) + ".wav",
                      Tone(900, samples));
    }
  }

  // Counts the files whose headers are read.
  Dataset Corpus(const std::string& name = "corpus",
                 const std::string& version = "1") {
    const auto count = [this](const std::string& path) {
      ++reads;
      return path;
    };
    return ListFiles(folder / name)
        .Map("path", count, {.version = version})
        .Map("path", DecodeAudio({.rate = 8000, .resample = true}));
  }

  int ReadsToOpen(const Dataset& data, const LoaderOptions& options) {
    reads = 0;
    EXPECT_THAT(data.Open(options), IsOk());
    return reads;
  }

  const TempFolder folder;
  const LoaderOptions cached = {.index_cache = folder / "cache"};
  std::atomic<int> reads = 0;
};

TEST_F(Index, SparesTheSecondOpenAllHeaders) {
  EXPECT_EQ(ReadsToOpen(Corpus(), cached), 3);
  EXPECT_EQ(ReadsToOpen(Corpus(), cached), 0);
  EXPECT_EQ(ReadRows(Corpus(), cached),
            ReadRows(Corpus(), {.index_cache = ""}));
  EXPECT_EQ(ReportAfterEpoch(Corpus(), cached).Total("files resampled"), 3);
  EXPECT_EQ(ReadsToOpen(Corpus("corpus", "2"), cached), 3);
}

TEST_F(Index, KeepsNothingThatDependsOnCodeWithoutAVersion) {
  EXPECT_EQ(ReadsToOpen(Corpus("corpus", ""), cached), 3);
  EXPECT_EQ(ReadsToOpen(Corpus("corpus", ""), cached), 3);
}

TEST_F(Index, KeepsTheAnswersOfAFilter) {
  const Dataset data = Corpus().Filter(
      "path", [](Floats x) { return x.size() > 2; }, {.version = "1"});
  EXPECT_GT(ReadsToOpen(data, cached), 3);
  EXPECT_EQ(ReadsToOpen(data, cached), 0);
  EXPECT_THAT(ReadKeys(data, cached), ElementsAre("5", "8"));
  const Dataset other = Corpus().Filter(
      "path", [](Floats x) { return x.size() <= 2; }, {.version = "1"});
  EXPECT_THAT(ReadKeys(other, cached), ElementsAre("3"));
}

TEST_F(Index, CostsOnlyTimeWhenStaleDamagedOrUnwritable) {
  ReadsToOpen(Corpus(), cached);
  folder.WriteWav("corpus/3.wav", Tone(900, 40));
  const Records expected = ReadRows(Corpus(), {.index_cache = ""});
  EXPECT_EQ(ReadRows(Corpus(), cached), expected);

  const std::string file = fs::directory_iterator(folder / "cache")->path();
  const std::string valid = folder.Read(file);
  for (size_t i = 0; i < valid.size(); i += 3) {
    std::string flipped = valid;
    flipped[i] ^= 0x41;
    for (const std::string& damaged : {flipped, valid.substr(0, i)}) {
      folder.Write(file, damaged);
      ASSERT_EQ(ReadRows(Corpus(), cached), expected) << "byte " << i;
    }
  }
  EXPECT_EQ(
      ReadRows(Corpus(), {.index_cache = folder.Write("file", "") + "/cache"}),
      expected);
}

TEST_F(Index, RemembersBadFilesButLooksAtThemAgain) {
  folder.Write("corpus/bad.wav", "bad");
  EXPECT_THAT(Corpus().Open(cached), FailsWith("bad.wav"));
  reads = 0;
  EXPECT_THAT(Corpus().Open(cached), FailsWith("bad.wav", "expected audio"));
  EXPECT_EQ(reads, 2);  // To open the bad one, and to name it.
}

TEST_F(Index, IsSafeWhenRanksOpenAtOnce) {
  const Records expected = ReadRows(Corpus(), {.index_cache = ""});
  {
    std::vector<std::jthread> ranks(8);
    for (std::jthread& rank : ranks) {
      rank = std::jthread(
          [&] { EXPECT_EQ(ReadRows(Corpus(), cached), expected); });
    }
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "cache"), {}), 1);
  EXPECT_EQ(ReadsToOpen(Corpus(), cached), 0);
}

TEST_F(Index, IsTrustedWithoutLookingAndSurvivesAMove) {
  const LoaderOptions trusting = {.trusted_index = folder / "index"};
  Loader original = Unwrap(Corpus().Shuffle().Open());
  ASSERT_THAT(original.SaveIndex(trusting.trusted_index), IsOk());
  const LoaderState start = original.state();
  const std::vector<PlainBatch> expected = NextBatches(original);

  EXPECT_EQ(ReadsToOpen(Corpus("moved"), trusting), 0);  // Not there yet.
  fs::rename(folder / "corpus", folder / "moved");
  for (const LoaderOptions& options : {trusting, cached}) {
    Loader moved = Unwrap(Corpus("moved").Shuffle().Open(options));
    EXPECT_THAT(moved.Resume(start), IsOk());
    EXPECT_EQ(NextBatches(moved), expected);
  }
}

TEST_F(Index, DependsOnTheFilesThatWereReadAndOnNoOthers) {
  const auto count = [this](const std::string& path) {
    ++reads;
    return path;
  };
  const std::string first = folder / "corpus/3.wav";
  const Dataset data = FromVector(Strings{first, folder / "corpus/5.wav"})
                           .Map("value", count, {.version = "1"})
                           .Map("value", DecodeAudio({.rate = 16000}));
  EXPECT_EQ(ReadsToOpen(data, cached), 2);
  folder.WriteWav("corpus/8.wav", Tone(900, 40));
  EXPECT_EQ(ReadsToOpen(data, cached), 0);
  folder.WriteWav("corpus/3.wav", Tone(900, 40));
  EXPECT_EQ(ReadsToOpen(data, cached), 2);
  EXPECT_EQ(ReadRows(data, cached)[0].fields[0].extents, Shape{40});
  fs::remove(first);
  EXPECT_THAT(data.Open(cached), FailsWith("3.wav", "cannot open"));
}

TEST_F(Index, NoticesAFileThatAFunctionHadFoundMissing) {
  const Dataset data =
      FromVector(Strings{folder / "corpus/3.wav", folder / "later"})
          .Filter("value",
                  [](const std::string& path) { return fs::exists(path); },
                  {.version = "1"});
  EXPECT_THAT(ReadKeys(data, cached), ElementsAre("0"));
  folder.Write("later", "");
  EXPECT_THAT(ReadKeys(data, cached), ElementsAre("0", "1"));
}

TEST_F(Index, DoesNotHideAFileFromALowerLimit) {
  const auto limited = [&](int64_t samples) {
    return ListFiles(folder / "corpus")
        .Map("path",
             DecodeAudio({.rate = 16000, .limits = {.samples = samples}}))
        .Open(cached);
  };
  EXPECT_THAT(limited(8), IsOk());
  EXPECT_THAT(limited(7), FailsWith("8.wav", "limits.samples"));
}

TEST_F(Index, MayBeTruncatedOrOverwrittenOnceOpen) {
  const Records expected = ReadRows(Corpus(), cached);
  ASSERT_THAT(Unwrap(Corpus().Open()).SaveIndex(folder / "index"), IsOk());
  Loader trusting = Unwrap(Corpus().Open({.trusted_index = folder / "index"}));
  Loader caching = Unwrap(Corpus().Open(cached));
  const std::string cache = fs::directory_iterator(folder / "cache")->path();
  for (const std::string& bytes : {std::string(4096, 'x'), std::string()}) {
    folder.Write("index", bytes);
    folder.Write(cache, bytes);
    EXPECT_EQ(RowsOf(NextBatches(trusting)), expected);
    EXPECT_EQ(RowsOf(NextBatches(caching)), expected);
  }
}

TEST_F(Index, IsRefusedIfTrustedButUnfit) {
  const LoaderOptions trusting = {.trusted_index = folder / "index"};
  EXPECT_THAT(Corpus().Open(trusting),
              FailsWith(trusting.trusted_index, "cannot open"));
  const Loader loader = Unwrap(Corpus().Open());
  EXPECT_THAT(loader.SaveIndex(folder / "no/index"), FailsWith("cannot write"));
  ASSERT_THAT(loader.SaveIndex(trusting.trusted_index), IsOk());
  EXPECT_THAT(Corpus("corpus/[35]*").Open(trusting),
              FailsWith("does not list", "another pattern"));
  folder.Write("index", folder.Read("index").substr(0, 60));
  EXPECT_THAT(Corpus().Open(trusting), FailsWith("damaged"));
}

}  // namespace
}  // namespace shapeline::testing
