// Files as taggers, recorders and downloaders leave them.
#include <sndfile.h>

#include <cmath>
#include <cstring>
#include <variant>

#include "shapeline/io/decode_array.h"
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
    return Decode(bytes, DecodeAudio({.rate = 16000, .resample = true}));
  }
  absl::StatusOr<PlainField> Grey(const std::string& bytes) const {
    return Decode(bytes, DecodeImage({.channels = 1}));
  }

  const TempFolder folder;
};

std::vector<float> NoisyAudio(int samples) {
  std::vector<float> audio;
  for (const int byte : NoiseBytes(samples))
    audio.push_back((byte - 128) / 256.0F);
  return audio;
}

constexpr int kLayer3 = SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III;
constexpr int kPcm = SF_FORMAT_PCM_16;

// A format of libsndfile's, or options for the `ffmpeg` command.
using Encoding = std::variant<int, const char*>;

class Container : public Downloaded,
                  public ::testing::WithParamInterface<Encoding> {
 protected:
  // No library may comment on a file, however damaged.
  void SetUp() override { ::testing::internal::CaptureStderr(); }
  void TearDown() override {
    EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  }

  const char* const* ffmpeg = std::get_if<const char*>(&GetParam());
  const int format = ffmpeg != nullptr ? 0 : std::get<int>(GetParam());
  const std::string file = ffmpeg != nullptr
                               ? FfmpegBytes(*ffmpeg, NoisyAudio(24000))
                               : AudioBytes(format, NoisyAudio(24000));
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
    // Where no length is stated, unknown bytes may be damaged audio.
    const bool streamed = ffmpeg != nullptr && (std::strstr(*ffmpeg, "adts") ||
                                                std::strstr(*ffmpeg, "-live"));
    if (streamed && tail == wave64_chunk) {
      EXPECT_THAT(found, FailsWith("truncated"));
      continue;
    }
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
  const int encoding = format & SF_FORMAT_SUBMASK;
  if (format != (SF_FORMAT_FLAC | kPcm) &&
      (encoding == kPcm || encoding == SF_FORMAT_IMA_ADPCM ||
       encoding == SF_FORMAT_G721_32)) {
    const PlainField found = Unwrap(Audio(zeroed));
    EXPECT_EQ(found.extents, Unwrap(Audio(file)).extents);
    EXPECT_NEAR(found.numbers.back(), 0, 1e-3);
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

INSTANTIATE_TEST_SUITE_P(OtherEncodings, Container,
                         ::testing::Values(SF_FORMAT_WAV | SF_FORMAT_PCM_U8,
                                           SF_FORMAT_WAV | SF_FORMAT_ALAW,
                                           SF_FORMAT_WAV | SF_FORMAT_IMA_ADPCM,
                                           SF_FORMAT_RF64 | SF_FORMAT_ULAW,
                                           SF_FORMAT_W64 | SF_FORMAT_ULAW,
                                           SF_FORMAT_AIFF | SF_FORMAT_ULAW,
                                           SF_FORMAT_CAF | SF_FORMAT_ALAC_16,
                                           SF_FORMAT_AU | SF_FORMAT_ULAW,
                                           SF_FORMAT_AU | SF_FORMAT_G721_32,
                                           SF_FORMAT_NIST | SF_FORMAT_ULAW));

INSTANTIATE_TEST_SUITE_P(
    MadeByFfmpeg, Container,
    ::testing::Values("-f ipod", "-f ipod -movflags faststart",
                      "-f mp4 -movflags empty_moov -frag_duration 400000",
                      "-f ipod -c:a alac -movflags faststart",
                      "-f mp4 -c:a libopus -strict -2 -movflags faststart",
                      "-f adts", "-f webm -c:a libopus",
                      "-f webm -c:a libvorbis", "-f webm -c:a libopus -live 1",
                      "-f wav -c:a libmp3lame"));

TEST_F(Downloaded, ZerosAreDamageOnlyAtTheEndOfTheSamples) {
  for (const int format :
       {SF_FORMAT_WAV | SF_FORMAT_ULAW, SF_FORMAT_WAV | SF_FORMAT_GSM610,
        SF_FORMAT_RF64 | SF_FORMAT_PCM_U8, SF_FORMAT_AU | SF_FORMAT_ALAW,
        SF_FORMAT_CAF | SF_FORMAT_ALAC_16}) {
    SCOPED_TRACE(::testing::Message() << std::hex << format);
    std::vector<float> audio = NoisyAudio(24000);
    audio.resize(64000);
    std::string file = AudioBytes(format, audio);
    EXPECT_TRUE(Unwrap(Audio(file + RiffChunk("JUNK", std::string(9000, 0)))) ==
                Unwrap(Audio(file)));
    std::fill(file.end() - 5000, file.end(), '\0');
    EXPECT_THAT(Audio(file), FailsWith("damaged", "zeros"));
  }
  std::vector<float> clipped = NoisyAudio(8000);
  clipped.resize(12000, -1);
  EXPECT_THAT(Audio(AudioBytes(SF_FORMAT_WAV | SF_FORMAT_PCM_U8, clipped)),
              IsOk());
}

TEST_F(Downloaded, ImagesAndArraysAreWholeOrRefused) {
  const std::vector<uint8_t> noise = NoiseBytes(40L * 40 * 3);
  std::vector<uint8_t> rows = noise;
  for (size_t i = 0; i < rows.size(); i += 120) rows[i] = 0;
  const std::string npy = NpyBytes("|u1", {4800}, BytesOf(noise));
  for (const auto& [name, file] :
       NamedBytes{{"PNG", PngBytes({.height = 40, .width = 119, .rows = rows})},
                  {"JPEG", JpegBytes({40, 40, noise})},
                  {"lossless WebP", WebpBytes({40, 40, 3, noise, true})},
                  {"lossy WebP", WebpBytes({40, 40, 3, noise, false})},
                  {"npy", npy},
                  {"npz", ZipBytes({{"x.npy", npy}}, false)},
                  {"npz, deflated", ZipBytes({{"x.npy", npy}}, true)}}) {
    SCOPED_TRACE(name);
    const OpPtr decoder =
        name.starts_with("np") ? DecodeArray({.shape = {kAny}}) : DecodeImage();
    const PlainField whole = Unwrap(Decode(file, decoder));
    EXPECT_THAT(Decode(Id3Tag(30) + file, decoder), FailsWith("file"));

    const auto trailed = Decode(file + RiffChunk("junk", "more"), decoder);
    if (name == "npy") {
      EXPECT_THAT(trailed, FailsWith("more than one array"));
    } else {
      EXPECT_TRUE(trailed.ok() && *trailed == whole) << trailed.status();
    }

    std::string broken = file.substr(0, file.size() * 2 / 3);
    EXPECT_THAT(Decode(broken, decoder), FailsWith("truncated"));
    broken.resize(file.size());
    if (name == "npy") {
      EXPECT_EQ(Unwrap(Decode(broken, decoder)).extents, whole.extents);
    } else {
      EXPECT_THAT(
          Decode(broken, decoder),
          ::testing::AnyOf(FailsWith("truncated"), FailsWith("damaged")));
    }
  }
}

TEST_F(Downloaded, Mp3MayHaveZerosBeforeItsFirstFrame) {
  const std::string mp3 = AudioBytes(kLayer3, NoisyAudio(24000));
  const std::string padded = std::string(700, '\0') + mp3;
  for (const std::string& tags : {std::string(), Id3Tag(100)}) {
    EXPECT_TRUE(Unwrap(Audio(tags + padded)) == Unwrap(Audio(mp3)));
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

TEST_F(Downloaded, Mp3WithDamageWithinIsRefusedInSilence) {
  const std::string stated = AudioBytes(kLayer3, NoisyAudio(48000));
  const std::string unstated =
      std::string(stated).replace(stated.find("Xing"), 4, "none");
  ::testing::internal::CaptureStderr();
  for (const std::string& mp3 : {stated, unstated}) {
    for (const size_t lost : {600, 3000}) {
      for (const char filler : {'\0', 'x'}) {
        EXPECT_THAT(
            Audio(std::string(mp3).replace(mp3.size() / 3, lost, lost, filler)),
            FailsWith("damaged", "break off"));
      }
    }
  }
  EXPECT_TRUE(Unwrap(Audio(stated + std::string(5000, '\0'))) ==
              Unwrap(Audio(stated)));
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
}

TEST_F(Downloaded, FormatsThatAreNotDecodedAreNamedAndNotCalledDamaged) {
  const auto named = [](const std::string& name, const std::string& remedy) {
    return ::testing::AllOf(FailsWith(name, remedy), Not(FailsWith("damaged")));
  };
  for (const auto& [options, name] :
       NamedBytes{{"-f asf", "WMA"},
                  {"-f ogg -c:a flac", "FLAC in Ogg"},
                  {"-f ac3 -ar 32000", "AC-3"},
                  {"-f wav -c:a adpcm_yamaha", "a WAV of the encoding 0x20"},
                  {"-f mp4 -c:a ac3 -ar 32000", "MP4 file with ac3 audio"},
                  {"-f matroska -c:a flac", "Matroska file with flac audio"}}) {
    EXPECT_THAT(Audio(Id3Tag(50) + FfmpegBytes(options, Tone(440, 4000))),
                named(name, "`ffmpeg -i"));
  }
  const std::string rest(64, '\1');
  const std::string avif = BigEndianBytes(28, 4) + "ftypavif" + rest;
  EXPECT_THAT(Audio("version https://git-lfs.github.com/spec/v1\n"),
              named("Git LFS", "git lfs pull"));
  EXPECT_THAT(Audio(avif), named("an AVIF image", "not audio"));
  EXPECT_THAT(Audio(PngBytes({})), named("a PNG image", "not audio"));
  EXPECT_THAT(Audio("Not found" + rest), named("expected audio", "Not found"));
  EXPECT_THAT(Grey(avif), named("an AVIF image", "`magick"));
  EXPECT_THAT(Grey("<!DOCTYPE html>"), named("a web page", "download"));
  EXPECT_THAT(Grey(AudioBytes(SF_FORMAT_WAV | kPcm, {})),
              named("a WAV file", "not an image"));
  std::string jpeg = JpegBytes({.pixels = NoiseBytes(192)});
  jpeg[jpeg.find("\xFF\xC0") + 1] = '\xC5';
  EXPECT_THAT(Grey(jpeg), named("a kind of JPEG", "convert it"));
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
  return PngChunk("eXIf", ExifBytes(orientation));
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
