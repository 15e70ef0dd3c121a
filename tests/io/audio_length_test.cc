// Files whose stated length is missing or wrong, and parts of files.
#include <sndfile.h>

#include "shapeline/io/decode_audio.h"
#include "shapeline/io/read_manifest.h"
#include "shapeline/ops/frame.h"
#include "tests/io/media_test_util.h"

namespace shapeline::testing {
namespace {

constexpr int kFlac = SF_FORMAT_FLAC | SF_FORMAT_PCM_16;
constexpr int kMp3 = SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III;
constexpr int kVorbis = SF_FORMAT_OGG | SF_FORMAT_VORBIS;
constexpr int kOpus = SF_FORMAT_OGG | SF_FORMAT_OPUS;

std::vector<float> Hiss(int samples) {
  std::vector<float> hiss;
  for (const int byte : NoiseBytes(samples))
    hiss.push_back((byte - 128) / 256.0F);
  return hiss;
}

class AudioLength : public ::testing::Test {
 protected:
  std::vector<double> Samples(const std::string& bytes,
                              const DecodeAudioOptions& options = {
                                  .rate = 16000}) const {
    return DecodedFile(folder.Write("a.snd", bytes), DecodeAudio(options))
        .numbers;
  }

  absl::Status Probe(const std::string& bytes) const {
    return ReadAudioInfo(folder.Write("a.snd", bytes)).status();
  }

  const TempFolder folder;
};

TEST_F(AudioLength, IsPlannedAsItDecodes) {
  EXPECT_THAT(Samples(AudioBytes(SF_FORMAT_WAVEX | SF_FORMAT_PCM_16, {0.25})),
              ElementsAre(0.25));
  for (const int format : {kMp3, kVorbis, kOpus}) {
    const std::string bytes = AudioBytes(format, Tone(440, 16000));
    EXPECT_EQ(Samples(bytes).size(), 16000) << format;
    EXPECT_EQ(Unwrap(ReadAudioInfo(folder / "a.snd")).samples, 16000);
    EXPECT_EQ(Samples(bytes, {.rate = 11025, .resample = true}).size(), 11025);
  }
}

TEST_F(AudioLength, IsFoundBesideATagThatPointsBackAtItself) {
  const std::string wav = AudioBytes(SF_FORMAT_WAV | SF_FORMAT_PCM_16, {0.25});
  const std::string tags = "LIST" + LittleEndianBytes(16, 4) + "INFOtag?" +
                           LittleEndianBytes(0xFFFFFFF8, 4) + "name";
  for (const size_t at : {wav.find("data"), wav.size()}) {
    std::string tagged = std::string(wav).insert(at, tags);
    tagged.replace(4, 4, LittleEndianBytes(tagged.size() - 8, 4));
    EXPECT_THAT(Samples(tagged), ElementsAre(0.25));
  }
}

TEST_F(AudioLength, ComesFromTheBytesOfAnUnclosedFile) {
  struct Field {
    int container;
    const char* after;
    int skip;
    int bytes;
  };
  const std::vector<float> hiss = Hiss(10);
  for (const auto& [container, after, skip, bytes] :
       {Field{SF_FORMAT_WAV, "data", 4, 4},
        Field{SF_FORMAT_WAV | SF_ENDIAN_BIG, "data", 4, 4},
        Field{SF_FORMAT_RF64, "ds64", 16, 8},
        Field{SF_FORMAT_W64, "data", 16, 8},
        Field{SF_FORMAT_AIFF, "SSND", 4, 4}, Field{SF_FORMAT_CAF, "data", 4, 8},
        Field{SF_FORMAT_AU, ".snd", 8, 4}}) {
    for (const char filler : {'\0', '\xFF'}) {
      std::string file = AudioBytes(container | SF_FORMAT_PCM_16, hiss);
      file.replace(file.find(after) + skip, bytes, bytes, filler);
      if (container == SF_FORMAT_WAV) file.replace(4, 4, 4, filler);
      EXPECT_THAT(Samples(file), ::testing::ElementsAreArray(hiss))
          << std::hex << container;
    }
  }
  for (const int container : {SF_FORMAT_AIFF, SF_FORMAT_CAF, SF_FORMAT_W64}) {
    const std::string header = AudioBytes(container | SF_FORMAT_PCM_16, {});
    EXPECT_EQ(Samples(header).size(), 0);
    EXPECT_EQ(Samples(header + std::string(64, '\1')).size(), 32) << container;
    EXPECT_THAT(Probe(header + header + "1234"),
                FailsWith("header is repeated"));
  }
  const std::string empty = AudioBytes(SF_FORMAT_WAV | SF_FORMAT_PCM_16, {});
  EXPECT_EQ(Samples(empty + std::string(32, '\0')).size(), 16);
  EXPECT_EQ(Samples(empty + "LIST" + LittleEndianBytes(4, 4) + "INFO").size(),
            0);
}

TEST_F(AudioLength, IsCountedInAFlacThatStatesNone) {
  const std::string stated = AudioBytes(kFlac, Hiss(9000));
  const std::string unstated = std::string(stated).replace(22, 4, 4, '\0');
  EXPECT_EQ(Samples(unstated), Samples(stated));
  EXPECT_THAT(Probe(unstated.substr(0, unstated.size() - 9)),
              FailsWith("truncated"));
}

TEST_F(AudioLength, IsCountedInAnMp3ThatStatesNone) {
  // From its loud start, libsndfile would guess that the file is far shorter.
  std::vector<float> fading = Hiss(3000);
  fading.resize(48000);
  const std::string tagged = AudioBytes(kMp3, fading);
  const std::string bare = tagged.substr(tagged.find("\xFF\xF3", 200));
  ASSERT_EQ(bare.find("Xing"), std::string::npos);
  EXPECT_THAT(Samples(bare).size(),
              ::testing::AllOf(::testing::Ge(48000), ::testing::Le(50304)));
  EXPECT_EQ(Samples(bare + "TAG" + std::string(125, ' ')), Samples(bare));
  EXPECT_THAT(Probe(bare.substr(0, bare.size() - 1)), FailsWith("truncated"));
  EXPECT_THAT(Probe(tagged.substr(0, tagged.rfind("\xFF\xF3"))),
              FailsWith("truncated"));
}

TEST_F(AudioLength, IsNeverTakenFromATruncatedFile) {
  for (const int format :
       {SF_FORMAT_WAV | SF_FORMAT_PCM_24, SF_FORMAT_WAV | SF_FORMAT_IMA_ADPCM,
        SF_FORMAT_WAV | SF_FORMAT_FLOAT | SF_ENDIAN_BIG,
        SF_FORMAT_RF64 | SF_FORMAT_PCM_16, SF_FORMAT_W64 | SF_FORMAT_PCM_16,
        SF_FORMAT_AIFF | SF_FORMAT_PCM_16, SF_FORMAT_AIFF | SF_FORMAT_ULAW,
        SF_FORMAT_SVX | SF_FORMAT_PCM_16, SF_FORMAT_CAF | SF_FORMAT_PCM_16,
        SF_FORMAT_CAF | SF_FORMAT_ALAC_16, SF_FORMAT_AU | SF_FORMAT_PCM_16,
        SF_FORMAT_VOC | SF_FORMAT_PCM_16, SF_FORMAT_NIST | SF_FORMAT_PCM_16,
        SF_FORMAT_NIST | SF_FORMAT_ULAW, kFlac, kVorbis, kOpus, kMp3}) {
    SCOPED_TRACE(::testing::Message() << std::hex << format);
    const std::string whole = AudioBytes(format, Hiss(40000));
    EXPECT_GE(Samples(whole).size(), 40000);
    for (const size_t size : {whole.size() - 3, whole.size() * 2 / 3}) {
      EXPECT_THAT(Probe(whole.substr(0, size)),
                  FailsWith("a.snd", "truncated"));
    }
  }
}

TEST_F(AudioLength, IsNeverThatOfTheFirstOfJoinedFiles) {
  const std::string ogg = AudioBytes(kVorbis, Hiss(16000));
  EXPECT_THAT(Probe(ogg + AudioBytes(kVorbis, Hiss(100))),
              FailsWith("several Ogg streams"));
  EXPECT_THAT(Probe(ogg.substr(0, ogg.rfind("OggS"))), FailsWith("truncated"));
  const std::string mp3 = AudioBytes(kMp3, Hiss(16000));
  EXPECT_THAT(Probe(mp3 + mp3), FailsWith("several files were joined"));
}

TEST_F(AudioLength, DoesNotHideDamageWithin) {
  for (const int format : {kFlac, kVorbis, kOpus}) {
    std::string bytes = AudioBytes(format, Hiss(80000));
    bytes[bytes.size() * 2 / 3] ^= 0x10;
    EXPECT_THAT(TryBatches(Decoded(folder.Write("a.snd", bytes),
                                   DecodeAudio({.rate = 16000}))),
                FailsWith("a.snd", "damaged"))
        << format;
  }
}

TEST_F(AudioLength, OfASegmentFollowsTheOptions) {
  for (const int format :
       {SF_FORMAT_WAV | SF_FORMAT_PCM_16, kFlac, kVorbis, kMp3}) {
    const std::string bytes = AudioBytes(format, Hiss(16000));
    const std::vector<double> whole = Samples(bytes);
    EXPECT_EQ(Samples(bytes, {.rate = 16000, .start = 0.5, .duration = 0.25}),
              std::vector(whole.begin() + 8000, whole.begin() + 12000));
    EXPECT_EQ(Samples(bytes, {.rate = 16000, .start = 0.9}),
              std::vector(whole.begin() + 14400, whole.end()));
    EXPECT_EQ(
        Samples(
            bytes,
            {.rate = 8000, .resample = true, .start = 0.5, .duration = 0.505})
            .size(),
        4000);
  }
  EXPECT_THAT(Decoded("a", DecodeAudio({.rate = 1, .start = -1})),
              FailsWith("`start`"));
  EXPECT_THAT(Decoded("a", DecodeAudio({.rate = 1, .ends = true})),
              FailsWith("three fields"));
}

TEST_F(AudioLength, OfASegmentFollowsAManifest) {
  const std::vector<float> hiss = Hiss(16000);
  folder.WriteWav("a.wav", hiss);
  const auto segments = [&](const std::string& rows, ColumnType type,
                            bool ends) {
    return ReadManifest(folder.Write("m.csv", "audio,start,until\n" + rows),
                        {.columns = {{"audio", ColumnType::kPath},
                                     {"start", type},
                                     {"until", type}}})
        .Map({"audio", "start", "until"},
             DecodeAudio({.rate = 16000, .ends = ends}))
        .Select("audio");
  };
  const Records expected = {
      {"0", {PlainField::Sequence({hiss.begin() + 15840, hiss.end()})}},
      {"1",
       {PlainField::Sequence({hiss.begin() + 1600, hiss.begin() + 1920})}}};
  EXPECT_EQ(ReadRows(segments("a.wav,0.99,1\na.wav,0.1,0.12\n",
                              ColumnType::kNumber, true)),
            expected);
  const Dataset clips =
      segments("a.wav,0.99,0.02\na.wav,0.1,0.02\n", ColumnType::kText, false);
  EXPECT_EQ(ReadRows(clips), expected);
  EXPECT_EQ(
      ReportAfterEpoch(clips).Total("segments cut at the end of their file"),
      1);
  const OpPtr frame = Frame({.length = 100});
  EXPECT_TRUE(CheckDataset(
      clips.Map("audio", frame).Unbatch().Shuffle().Batch(2),
      {.records = ReadRows(clips.Cache().Map("audio", frame).Unbatch())}));

  EXPECT_THAT(
      segments("a.wav,1,2\na.wav,0.5,1.5\na.wav,0.5,0.25\na.wav,0:01,1\n",
               ColumnType::kText, true)
          .Open(),
      FailsWith("m.csv:2", "starts at 1 s", "ends at 1.5 s", "`overrun`",
                "but ends at 0.25", "\"0:01\""));
  EXPECT_THAT(segments("a.wav,3000,1\n", ColumnType::kNumber, false).Open(),
              FailsWith("ColumnType::kText"));
  EXPECT_THAT(segments("", ColumnType::kInteger, false),
              FailsWith("expected seconds"));
}

}  // namespace
}  // namespace shapeline::testing
