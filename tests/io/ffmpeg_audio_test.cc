// M4A, AAC and WebM. downloaded_files_test.cc has their tags and broken tails.
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <iostream>

#include "shapeline/io/decode_audio.h"
#include "shapeline/io/internal/audio/ffmpeg_library.h"
#include "shapeline/ops/frame.h"
#include "shapeline/pipeline/errors.h"
#include "tests/io/media_test_util.h"
#include "tests/public_data.h"

namespace shapeline::testing {
namespace {

// Its pitch rises, so no shifted copy is like it. No packet's size divides its
// length, nor does a millisecond.
std::vector<float> Sweep(int samples = 50021) {
  std::vector<float> sweep(samples);
  for (int i = 0; i < samples; ++i)
    sweep[i] = static_cast<float>(std::sin(i * (0.2 + i * 4e-6)) / 2);
  return sweep;
}

// Of `found`, which has `step` samples for each of the source's.
double RmsError(const std::vector<double>& found,
                const std::vector<float>& source, size_t step = 1) {
  double sum = 0;
  for (size_t i = 0; i < source.size(); ++i)
    sum += std::pow(found.at(i * step) - source[i], 2);
  return std::sqrt(sum / static_cast<double>(source.size()));
}

class FfmpegAudio : public ::testing::Test {
 protected:
  absl::StatusOr<AudioInfo> Info(const std::string& bytes,
                                 const ReadLimits& limits = {}) const {
    return ReadAudioInfo(folder.Write("a.mp3", bytes), limits);
  }

  // At the file's own rate.
  std::vector<double> Samples(const std::string& bytes,
                              DecodeAudioOptions options = {}) const {
    options.rate = Unwrap(Info(bytes)).rate;
    return DecodedFile(folder / "a.mp3", DecodeAudio(options)).numbers;
  }

  const TempFolder folder;
};

class FfmpegCodec : public FfmpegAudio,
                    public ::testing::WithParamInterface<const char*> {};

TEST_P(FfmpegCodec, GivesWhatWasEncodedWithoutPrimingOrPadding) {
  const std::vector<double> found = Samples(FfmpegBytes(GetParam(), Sweep()));
  const size_t step = Unwrap(ReadAudioInfo(folder / "a.mp3")).rate / 16000;
  // Few versions of `ffmpeg` state the padding of Vorbis.
  const size_t unstated = std::strstr(GetParam(), "vorbis") ? 1024 : 0;
  ASSERT_GE(found.size(), Sweep().size() * step);
  ASSERT_LE(found.size(), Sweep().size() * step + unstated);
  // A shift by one sample would make it 0.14.
  EXPECT_LT(RmsError(found, Sweep(), step), 0.08);
}

TEST_P(FfmpegCodec, GivesSegmentsAndFramesAsPartsOfTheWhole) {
  const std::string file = FfmpegBytes(GetParam(), Sweep());
  const std::vector<double> whole = Samples(file);
  const int rate = Unwrap(Info(file)).rate;
  EXPECT_TRUE(Samples(file, {.start = 0.25, .duration = 0.5}) ==
              std::vector(&whole[rate / 4], &whole[rate * 3 / 4]));
  EXPECT_TRUE(Samples(file, {.start = 3}) ==
              std::vector(whole.begin() + rate * 3L, whole.end()));
  const Dataset audio = Decoded(folder / "a.mp3", DecodeAudio({.rate = rate}));
  const OpPtr frame = Frame({.length = rate});
  EXPECT_TRUE(ReadRows(audio.Map("x", frame).Unbatch()) ==
              ReadRows(audio.Cache().Map("x", frame).Unbatch()));
}

INSTANTIATE_TEST_SUITE_P(
    All, FfmpegCodec,
    ::testing::Values("-f ipod", "-f ipod -c:a alac",
                      "-f mp4 -movflags delay_moov -frag_duration 400000",
                      "-f mp4 -c:a libopus -strict -2", "-f webm -c:a libopus",
                      "-f webm -c:a libopus -application voip -b:a 16k -live 1",
                      "-f webm -c:a libvorbis"));

// scripts/conformance compares the whole of each with `ffmpeg`.
TEST_F(FfmpegAudio, SegmentsOfPublicFilesArePartsOfTheWhole) {
  SL_PUBLIC_DATA_OR_SKIP(media, "containers/media");
  for (const char* name : {"bbb_aac.m4a", "bbb_opus.webm"}) {
    const std::string path = std::filesystem::path(media) / name;
    const AudioInfo info = Unwrap(ReadAudioInfo(path));
    DecodeAudioOptions options = {.rate = info.rate,
                                  .channels = ChannelPolicy::kKeep};
    const PlainField whole = DecodedFile(path, DecodeAudio(options));
    for (const int64_t first :
         {int64_t{1}, info.samples / 2, info.samples - 3000}) {
      options.start = static_cast<double>(first) / info.rate;
      options.duration = 3000.0 / info.rate;
      const auto begin = whole.numbers.begin() + first * info.channels;
      EXPECT_TRUE(DecodedFile(path, DecodeAudio(options)).numbers ==
                  std::vector(begin, begin + 3000L * info.channels))
          << name << ' ' << first;
    }
  }
}

TEST_F(FfmpegAudio, AlacIsLosslessInEachChannel) {
  std::vector<float> levels;
  std::vector<double> expected;
  for (const int byte : NoiseBytes(5000)) {
    expected.push_back(levels.emplace_back((byte - 128) / 256.0F));
    expected.push_back(0);
  }
  for (const std::string depth : {"s16p", "s32p"}) {
    const std::string file = FfmpegBytes(
        "-af 'pan=stereo|c0=c0' -f ipod -c:a alac -sample_fmt " + depth,
        levels);
    EXPECT_TRUE(Samples(file, {.channels = ChannelPolicy::kKeep}) == expected);
  }
}

TEST_F(FfmpegAudio, AdtsStatesNoPrimingAndSoKeepsIt) {
  const std::vector<double> found = Samples(FfmpegBytes("-f adts", Sweep()));
  ASSERT_EQ(found.size(), 50 * 1024);
  EXPECT_LT(RmsError({found.begin() + 1024, found.end()}, Sweep()), 0.08);
}

std::string Mp4Box(const std::string& type, const std::string& body) {
  return BigEndianBytes(body.size() + 8, 4) + type + body;
}

TEST_F(FfmpegAudio, FollowsTheTagOfApplesEncoders) {
  const std::string plain = FfmpegBytes("-f ipod -use_editlist 0", Sweep());
  const std::vector<double> all = Samples(plain);
  const auto tagged = [&](const std::string& gaps) {
    const std::string zero(4, '\0');
    const std::string tag =
        Mp4Box("----", Mp4Box("mean", zero + "com.apple.iTunes") +
                           Mp4Box("name", zero + "iTunSMPB") +
                           Mp4Box("data", BigEndianBytes(1, 4) + zero + gaps));
    const size_t moov = plain.rfind("moov") + 4;
    return plain.substr(0, moov - 8) +
           Mp4Box(
               "moov",
               plain.substr(moov, plain.rfind("udta") - 4 - moov) +
                   Mp4Box("udta", Mp4Box("meta", zero + Mp4Box("ilst", tag))));
  };
  EXPECT_TRUE(Samples(tagged(" 00000000 00000840 000001C0 000000000000BB80")) ==
              std::vector(&all[2112], &all[2112 + 48000]));
  // These were copied from other audio.
  EXPECT_TRUE(Samples(tagged(" 00000000 00000840 00000000 100000")) == all);
  EXPECT_TRUE(Samples(tagged(" 00000000 00000840 00000000 100")) == all);
}

TEST_F(FfmpegAudio, FollowsAnEditThatCutsBothEnds) {
  std::string file = FfmpegBytes("-f ipod", Sweep());
  const std::vector<double> whole = Samples(file);
  // Milliseconds, and then samples.
  file.replace(file.rfind("elst") + 12, 8,
               BigEndianBytes(250, 4) + BigEndianBytes(1024 + 45000, 4));
  EXPECT_TRUE(Samples(file) == std::vector(&whole[45000], &whole[49000]));
}

TEST_F(FfmpegAudio, ReadsTheOneAudioTrackOfAVideo) {
  const std::string video = "-f lavfi -i color=size=16x16:duration=3 ";
  for (const std::string format : {"-f mp4", "-f webm"}) {
    EXPECT_TRUE(Samples(FfmpegBytes(video + format, Sweep())) ==
                Samples(FfmpegBytes(format, Sweep())));
    EXPECT_THAT(Info(FfmpegBytes(video + format + " -an", Sweep())),
                FailsWith("no audio track"));
    EXPECT_THAT(Info(FfmpegBytes(format + " -map 0 -map 0", Sweep(4000))),
                FailsWith("2 audio tracks", "-map 0:a:0"));
  }
}

TEST_F(FfmpegAudio, ReadsClustersOfUnknownSizeAsBrowsersWriteThem) {
  std::string file = FfmpegBytes("-f webm -live 1", Sweep());
  const std::vector<double> expected = Samples(file);
  const size_t size = file.find("\x1F\x43\xB6\x75") + 4;
  const int bytes = std::countl_zero(static_cast<uint8_t>(file[size])) + 1;
  file.replace(size, bytes, "\xFF");
  EXPECT_TRUE(Samples(file) == expected);
  EXPECT_THAT(Info(file.substr(0, file.size() / 2)), FailsWith("truncated"));
}

TEST_F(FfmpegAudio, RefusesJoinedFiles) {
  for (const char* format : {"-f ipod", "-f webm", "-f webm -live 1"}) {
    const std::string file = FfmpegBytes(format, Sweep(4000));
    EXPECT_THAT(Info(file + file), FailsWith("joined")) << format;
  }
  const std::string aac = FfmpegBytes("-f adts", Sweep(4000));
  EXPECT_EQ(Unwrap(Info(aac + Id3Tag(40) + aac)).samples,
            2 * Unwrap(Info(aac)).samples);
  EXPECT_THAT(Info(aac + FfmpegBytes("-f adts -ar 8000", Sweep(4000))),
              FailsWith("changes from 1 x 16000 Hz to 1 x 8000 Hz"));
}

TEST_F(FfmpegAudio, RefusesAHoleWithin) {
  for (const char* format : {"-f ipod", "-f adts", "-f webm"}) {
    std::string file = FfmpegBytes(format, Sweep());
    file.replace(file.size() / 3, 2000, 2000, '\0');
    EXPECT_THAT(Info(file), FailsWith("a.mp3", "damaged")) << format;
  }
}

TEST_F(FfmpegAudio, NamesAudioThatIsEncryptedOrElsewhere) {
  const std::string file = FfmpegBytes("-f ipod", Sweep(4000));
  EXPECT_THAT(Info(std::string(file).replace(file.rfind("mp4a"), 4, "enca")),
              FailsWith("encrypted"));
  std::string refers = file;
  refers.replace(refers.rfind("url ") - 4, 12,
                 BigEndianBytes(200, 4) + "alis" + BigEndianBytes(0, 4));
  EXPECT_THAT(Info(refers), FailsWith("another file"));
}

TEST_F(FfmpegAudio, KeepsToTheLimits) {
  std::string file = FfmpegBytes("-f ipod", Sweep());
  EXPECT_THAT(Info(file, {.samples = 50021}), IsOk());
  EXPECT_THAT(Info(file, {.samples = 50020}), FailsWith("`limits.samples`"));
  EXPECT_THAT(Info(file, {.header_bytes = 100}),
              FailsWith("`limits.header_bytes`"));
  file.replace(file.rfind("stsz") + 12, 4, BigEndianBytes(1 << 30, 4));
  EXPECT_THAT(Info(file), FailsWith("cannot hold"));
}

TEST_F(FfmpegAudio, LeavesTheProgramsOwnUseOfFfmpegItsLog) {
  const internal::Ffmpeg ffmpeg = Unwrap(internal::Ffmpeg::Get());
  void* demuxer = nullptr;
  ::testing::internal::CaptureStderr();
  ffmpeg.avformat_open_input(&demuxer, folder.Write("a.m4a", "").c_str(),
                             nullptr, nullptr);
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              ::testing::HasSubstr("moov"));
}

// Exits with 0 if Open fails in spite of `skip_bad`.
void OpenWithoutFfmpeg() {
  absl::Status opened;
  {
    const TempFolder folder;
    folder.WriteWav("a.wav", {0});
    folder.Write("b.wav", FfmpegBytes("-f ipod", Sweep(4000)));
    setenv("SHAPELINE_FFMPEG_DIR", folder.path().c_str(), 1);
    opened = Decoded(folder.path(), DecodeAudio({.rate = 16000}))
                 .Open({.skip_bad = 10, .index_cache = ""})
                 .status();
  }
  std::cerr << opened;
  std::_Exit(IsFatal(opened) ? 0 : 1);
}

TEST(MissingFfmpegDeathTest, IsNamedAndNeverSkipped) {
  // A new process, since the first use decides.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(OpenWithoutFfmpeg(), ::testing::ExitedWithCode(0),
              "b.wav.*an M4A or MP4 file.*install the package `ffmpeg`");
}

}  // namespace
}  // namespace shapeline::testing
