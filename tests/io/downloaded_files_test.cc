// Files as taggers, recorders and downloaders leave them.
#include <sndfile.h>

#include <cmath>

#include "shapeline/io/decode_audio.h"
#include "shapeline/io/decode_image.h"
#include "tests/io/media_test_util.h"

namespace shapeline::testing {
namespace {

class Downloaded : public ::testing::Test {
 protected:
  absl::StatusOr<PlainField> Decode(const std::string& bytes,
                                    const OpPtr& decoder) const {
    const auto batches =
        TryBatches(Decoded(folder.Write("file", bytes), decoder));
    if (!batches.ok()) return batches.status();
    return RowsOf(*batches).at(0).fields.at(0);
  }
  absl::StatusOr<PlainField> Audio(const std::string& bytes) const {
    return Decode(bytes, DecodeAudio({.rate = 16000}));
  }
  absl::StatusOr<PlainField> Grey(const std::string& bytes) const {
    return Decode(bytes, DecodeImage({.channels = 1}));
  }

  const TempFolder folder;
};

std::string Id3Tag(int size) {
  std::string tag("ID3\3\0\0", 6);
  for (const int shift : {21, 14, 7, 0})
    tag += static_cast<char>(size >> shift & 127);
  return tag + std::string(size, '\0');
}

std::vector<float> NoisyAudio(int samples) {
  std::vector<float> audio;
  for (const int byte : NoiseBytes(samples))
    audio.push_back((byte - 128) / 256.0F);
  return audio;
}

constexpr int kLayer3 = SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III;
constexpr int kPcm = SF_FORMAT_PCM_16;

class Container : public Downloaded, public ::testing::WithParamInterface<int> {
 protected:
  const std::string file = AudioBytes(GetParam(), NoisyAudio(24000));
};

TEST_P(Container, GivesTheSameSamplesAfterLeadingTags) {
  const PlainField expected = Unwrap(Audio(file));
  for (const std::string& tags :
       {Id3Tag(9), Id3Tag(20000), Id3Tag(30) + Id3Tag(41)}) {
    EXPECT_TRUE(Unwrap(Audio(tags + file)) == expected) << tags.size();
  }
}

TEST_P(Container, GivesTheSameSamplesBeforeTrailingTagsAndChunks) {
  const PlainField expected = Unwrap(Audio(file));
  const std::string wave64_chunk = "junk" + std::string(12, 'g') +
                                   LittleEndianBytes(64, 8) +
                                   std::string(40, 'x');
  for (const std::string& tail :
       {"TAG" + std::string(125, 'x'), Id3Tag(300), wave64_chunk}) {
    const absl::StatusOr<PlainField> found = Audio(file + tail);
    ASSERT_THAT(found, IsOk());
    EXPECT_TRUE(*found == expected)
        << found->extents << " after " << tail.substr(0, 3);
  }
}

TEST_P(Container, IsRefusedWithItsTailCutOff) {
  for (const std::string& tags : {std::string(), Id3Tag(20000)}) {
    EXPECT_THAT(Audio(tags + file.substr(0, file.size() * 2 / 3)),
                FailsWith("truncated"));
  }
}

TEST_P(Container, IsRefusedWithAZeroedTailUnlessThatIsSilence) {
  std::string zeroed = file.substr(0, file.size() / 2);
  zeroed.resize(file.size());
  if ((GetParam() & SF_FORMAT_SUBMASK) == kPcm &&
      (GetParam() & SF_FORMAT_TYPEMASK) != SF_FORMAT_FLAC) {
    EXPECT_EQ(Unwrap(Audio(zeroed)).extents, Shape{24000});
  } else {
    EXPECT_THAT(Audio(zeroed), FailsWith("damaged"));
  }
}

INSTANTIATE_TEST_SUITE_P(
    All, Container,
    ::testing::Values(
        SF_FORMAT_WAV | kPcm, SF_FORMAT_WAV | kPcm | SF_ENDIAN_BIG,
        SF_FORMAT_RF64 | kPcm, SF_FORMAT_W64 | kPcm, SF_FORMAT_AIFF | kPcm,
        SF_FORMAT_SVX | kPcm, SF_FORMAT_CAF | kPcm, SF_FORMAT_AU | kPcm,
        SF_FORMAT_NIST | kPcm, SF_FORMAT_FLAC | kPcm, kLayer3,
        SF_FORMAT_OGG | SF_FORMAT_VORBIS, SF_FORMAT_OGG | SF_FORMAT_OPUS));

TEST_F(Downloaded, Mp3MayHaveZerosBeforeItsFirstFrame) {
  const std::string mp3 = AudioBytes(kLayer3, NoisyAudio(24000));
  for (const std::string& tags : {std::string(), Id3Tag(100)}) {
    EXPECT_TRUE(Unwrap(Audio(tags + std::string(700, '\0') + mp3)) ==
                Unwrap(Audio(mp3)));
  }
  EXPECT_THAT(Audio(Id3Tag(100)), FailsWith("no audio"));
}

TEST_F(Downloaded, Mp3OfUnstatedLengthIsRefusedWithAZeroedTail) {
  std::string mp3 = AudioBytes(kLayer3, NoisyAudio(48000));
  mp3.replace(mp3.find("Xing"), 4, "none");
  EXPECT_EQ(Unwrap(Audio(mp3 + std::string(500, '\0'))).extents,
            Unwrap(Audio(mp3)).extents);
  std::fill(mp3.begin() + std::ssize(mp3) / 2, mp3.end(), '\0');
  EXPECT_THAT(Audio(mp3), FailsWith("damaged", "zeros"));
}

TEST_F(Downloaded, WavOf24BitsIn4BytesIsReadInEitherLayout) {
  std::vector<int32_t> levels;
  std::vector<double> expected;
  for (const float sample : Tone(440, 30000)) {
    expected.push_back(levels.emplace_back(std::lround(sample * 0x1p23)) *
                       0x1p-23);
  }
  const auto wav = [&](const auto& store) {
    std::string body;
    for (const int32_t level : levels)
      body += LittleEndianBytes(store(static_cast<uint32_t>(level)), 4);
    const std::string form =
        "WAVEfmt " + LittleEndianBytes(16, 4) + LittleEndianBytes(1, 2) +
        LittleEndianBytes(1, 2) + LittleEndianBytes(16000, 4) +
        LittleEndianBytes(64000, 4) + LittleEndianBytes(4, 2) +
        LittleEndianBytes(24, 2) + "data" + LittleEndianBytes(body.size(), 4) +
        body;
    return "RIFF" + LittleEndianBytes(form.size(), 4) + form;
  };
  for (const std::string& file :
       {wav([](uint32_t level) { return level & 0xFFFFFF; }),
        wav([](uint32_t level) { return level; }),
        wav([](uint32_t level) { return level << 8; })}) {
    EXPECT_TRUE(Unwrap(Audio(file)).numbers == expected);
  }
  EXPECT_THAT(Audio(wav([](uint32_t level) { return level & 0xFFFF00; })),
              FailsWith("unclear"));
  EXPECT_THAT(Audio(wav([](uint32_t level) { return level ^ 0x11000000; })),
              FailsWith("unclear"));
}

TEST_F(Downloaded, FormatsThatAreNotDecodedAreNamedAndNotCalledDamaged) {
  const std::string rest(64, '\1');
  const std::string m4a = BigEndianBytes(28, 4) + "ftypM4A " + rest;
  for (const auto& [file, name] : NamedBytes{
           {m4a, "M4A"},
           {Id3Tag(50) + m4a, "M4A"},
           {"\x1A\x45\xDF\xA3" + rest, "WebM"},
           {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"}}) {
    EXPECT_THAT(Audio(file),
                ::testing::AllOf(FailsWith(name), Not(FailsWith("damaged"))));
  }
  EXPECT_THAT(Grey("RIFF1234WEBPVP8 " + rest), FailsWith("WebP", "convert it"));
  EXPECT_THAT(Grey("<!DOCTYPE html>"), FailsWith("a web page"));
}

// 1 2 3
// 4 5 6
std::string SmallPng(const std::string& chunks) {
  return PngBytes({.height = 2,
                   .width = 3,
                   .rows = {0, 1, 2, 3, 0, 4, 5, 6},
                   .chunks = chunks});
}

std::string ExifChunk(int orientation) {
  return PngChunk("eXIf", "MM" + BigEndianBytes(42, 2) + BigEndianBytes(8, 4) +
                              BigEndianBytes(1, 2) + BigEndianBytes(274, 2) +
                              BigEndianBytes(3, 2) + BigEndianBytes(1, 4) +
                              BigEndianBytes(orientation, 2) +
                              std::string(6, '\0'));
}

TEST_F(Downloaded, PngIsTurnedAsItsExifSays) {
  EXPECT_EQ(Unwrap(Grey(SmallPng(ExifChunk(6)))),
            (PlainField{{3, 2, 1}, {4, 1, 5, 2, 6, 3}}));
  EXPECT_EQ(Unwrap(ReadImageInfo(folder / "file")).width, 2);
  EXPECT_EQ(Unwrap(Grey(SmallPng(ExifChunk(3)))),
            (PlainField{{2, 3, 1}, {6, 5, 4, 3, 2, 1}}));
  EXPECT_EQ(Unwrap(Decode(SmallPng(ExifChunk(6)),
                          DecodeImage({.channels = 1, .orient = false}))),
            Unwrap(Grey(SmallPng(""))));
}

TEST_F(Downloaded, PngIsRefusedForAWrongCrcOnlyWhereThePixelsDependOnIt) {
  const auto damaged = [](std::string chunk) {
    chunk.back() ^= 1;
    return chunk;
  };
  const std::string plain = SmallPng("");
  const std::string text = damaged(PngChunk("tEXt", "words"));
  for (const std::string& file :
       {SmallPng(damaged(PngChunk("iCCP", "profile"))),
        std::string(plain).insert(plain.size() - 12, text)}) {
    EXPECT_EQ(Unwrap(Grey(file)), Unwrap(Grey(plain)));
  }
  for (const std::string& chunk :
       {ExifChunk(6), PngChunk("tRNS", std::string(2, '\0'))}) {
    EXPECT_THAT(Grey(SmallPng(damaged(chunk))), FailsWith("CRC"));
  }
}

}  // namespace
}  // namespace shapeline::testing
