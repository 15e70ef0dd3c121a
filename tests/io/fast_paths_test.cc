// The readers beside libsndfile and libpng, compared with those libraries.
#include "shapeline/base/fast_paths.h"

#include <sndfile.h>

#include <filesystem>

#include "shapeline/io/decode_audio.h"
#include "shapeline/io/decode_image.h"
#include "shapeline/io/internal/audio/plain_flac.h"
#include "shapeline/io/internal/audio/plain_wav.h"
#include "shapeline/io/internal/image/plain_png.h"
#include "shapeline/ops/crop.h"
#include "shapeline/ops/frame.h"
#include "tests/io/media_test_util.h"
#include "tests/public_data.h"

namespace shapeline::testing {
namespace {

// Of the first record, or else its error.
std::string BytesOrError(const Dataset& data) {
  absl::StatusOr<Loader> loader = data.Open({.threads = 1});
  const absl::StatusOr<Batch> batch =
      loader.ok() ? loader->NextEpoch().First() : loader.status();
  if (!batch.ok()) return batch.status().ToString();
  const TensorRef values = *batch->tensor("x");
  return {reinterpret_cast<const char*>(values.data),
          static_cast<size_t>(values.bytes())};
}

bool SameAsTheLibrary(const Dataset& data) {
  const std::string fast = BytesOrError(data);
  const internal::WithoutFastPaths plainly;
  return fast == BytesOrError(data);
}

bool IsPlainWav(const std::string& path) {
  return internal::PlainWav::Find(*Unwrap(internal::OpenFile(path)))
      .has_value();
}

Dataset AllChannels(const std::string& path, int rate = 16000) {
  return Decoded(path,
                 DecodeAudio({.rate = rate, .channels = ChannelPolicy::kKeep}));
}

TEST(PlainWav, GivesTheSamplesOfLibsndfile) {
  const TempFolder folder;
  std::vector<float> samples = Tone(317, 30001);  // More than one block.
  samples[0] = -1;
  samples[1] = 1;
  for (const int container : {SF_FORMAT_WAV, SF_FORMAT_WAVEX}) {
    for (const int encoding : {SF_FORMAT_PCM_16, SF_FORMAT_PCM_24,
                               SF_FORMAT_PCM_32, SF_FORMAT_FLOAT}) {
      const std::string path =
          folder.Write("a.wav", AudioBytes(container | encoding, samples));
      EXPECT_TRUE(IsPlainWav(path)) << container << ' ' << encoding;
      EXPECT_TRUE(SameAsTheLibrary(AllChannels(path)));
      EXPECT_TRUE(SameAsTheLibrary(
          AllChannels(path).Map("x", CenterCrop({.length = 37}))));
    }
  }
  const std::string stereo =
      folder.WriteWav("b.wav", Tone(317, 600), {.channels = 3});
  EXPECT_TRUE(IsPlainWav(stereo));
  EXPECT_TRUE(SameAsTheLibrary(
      AllChannels(stereo).Map("x", CenterCrop({.length = 37}))));
}

TEST(PlainWav, LeavesWhatIsUnusualToLibsndfile) {
  const TempFolder folder;
  const std::string wav =
      AudioBytes(SF_FORMAT_WAV | SF_FORMAT_PCM_16, Tone(317, 50));
  const auto followed_by = [&](const std::string& id, const std::string& body) {
    std::string file = wav + id + LittleEndianBytes(body.size(), 4) + body;
    return file.replace(4, 4, LittleEndianBytes(file.size() - 8, 4));
  };
  EXPECT_TRUE(IsPlainWav(folder.Write("a.wav", followed_by("JUNK", "abcd"))));
  for (const std::string& unusual :
       {wav.substr(0, wav.size() - 2), wav + "xy", followed_by("data", "abcd"),
        followed_by("LIST", "data"),
        AudioBytes(SF_FORMAT_WAV | SF_FORMAT_PCM_U8, Tone(317, 50)),
        AudioBytes(SF_FORMAT_WAV | SF_FORMAT_PCM_16 | SF_ENDIAN_BIG,
                   Tone(317, 50))}) {
    EXPECT_FALSE(IsPlainWav(folder.Write("a.wav", unusual)));
  }
}

bool ReadsAsPlainFlac(const std::string& path) {
  const auto bytes = Unwrap(internal::OpenFile(path));
  const auto flac = internal::PlainFlac::Find(*bytes);
  if (!flac) return false;
  std::vector<float> samples(flac->samples * flac->channels);
  return Unwrap(flac->Read(*bytes, samples.data()));
}

// A tone with a little noise, silence, loud noise, a square wave whose low bits
// are zero, and clicks, so that an encoder uses each kind of subframe and code.
std::vector<float> VariedAudio(int each) {
  const auto noise = NoiseBytes(2 * int64_t{each});
  std::vector<float> samples = Tone(317, each);
  samples.resize(5 * size_t{1} * each);
  for (int i = 0; i < each; ++i) {
    const float value = static_cast<int8_t>(noise[i]) / 128.0F;
    samples[i] += value / 256;
    samples[2 * each + i] = value + noise[each + i] / 32768.0F;
    samples[3 * each + i] = i % 50 < 25 ? 0.5F : -1;
    samples[4 * each + i] = i % 301 == 0 ? value : 0;
  }
  return samples;
}

TEST(PlainFlac, GivesTheSamplesOfLibsndfile) {
  const TempFolder folder;
  const std::vector<float> samples = VariedAudio(9002);
  const std::string stereo = "-af 'pan=stereo|c0=c0|c1=-0.7*c0' -ch_mode ";
  std::vector<std::string> files = {
      AudioBytes(SF_FORMAT_FLAC | SF_FORMAT_PCM_16, samples)};
  for (const std::string& options : std::vector<std::string>{
           "-compression_level 0", "-compression_level 12", "-frame_size 17",
           stereo + "indep", stereo + "left_side", stereo + "right_side",
           stereo + "mid_side"}) {
    files.push_back(FfmpegBytes(options + " -sample_fmt s16 -f flac", samples));
  }
  for (size_t i = 0; i < files.size(); ++i) {
    const std::string path = folder.Write("a.flac", files[i]);
    EXPECT_TRUE(ReadsAsPlainFlac(path)) << i;
    EXPECT_TRUE(SameAsTheLibrary(AllChannels(path))) << i;
  }
}

TEST(PlainFlac, LeavesDamageAndWhatIsUnusualToLibsndfile) {
  const TempFolder folder;
  const std::string flac =
      AudioBytes(SF_FORMAT_FLAC | SF_FORMAT_PCM_16, VariedAudio(60));
  ASSERT_TRUE(ReadsAsPlainFlac(folder.Write("a.flac", flac)));
  for (size_t at = flac.find("\xFF\xF8", 42); at < flac.size(); ++at) {
    std::string damaged = flac;
    damaged[at] ^= 1 << at % 8;
    EXPECT_FALSE(ReadsAsPlainFlac(folder.Write("a.flac", damaged))) << at;
    EXPECT_FALSE(ReadsAsPlainFlac(folder.Write("a.flac", flac.substr(0, at))));
  }
  // Open checks only the last frame, so the plain reader meets this one first.
  std::string early =
      AudioBytes(SF_FORMAT_FLAC | SF_FORMAT_PCM_16, VariedAudio(9000));
  early[500] ^= 1;
  EXPECT_THAT(TryBatches(AllChannels(folder.Write("a.flac", early))),
              FailsWith("a.flac", "damaged"));
  for (const std::string& unusual :
       {flac + "TAG" + std::string(125, ' '),
        AudioBytes(SF_FORMAT_FLAC | SF_FORMAT_PCM_24, VariedAudio(60))}) {
    const std::string path = folder.Write("a.flac", unusual);
    EXPECT_FALSE(ReadsAsPlainFlac(path));
    EXPECT_THAT(TryBatches(AllChannels(path)), IsOk());
  }
}

// Noise under all five filters, in IDAT chunks of `chunk_bytes`.
std::string FilteredPng(PngParts parts, int pixel_bytes, size_t chunk_bytes) {
  const int64_t stored = int64_t{parts.width} * pixel_bytes + 1;
  parts.rows = NoiseBytes(stored * parts.height);
  for (int64_t y = 0; y < parts.height; ++y) parts.rows[y * stored] %= 5;
  const std::string whole = PngBytes(parts);
  const std::string deflated = whole.substr(41, whole.size() - 57);
  std::string png = whole.substr(0, 33);
  for (size_t at = 0; at < deflated.size(); at += chunk_bytes) {
    png += PngChunk("IDAT", deflated.substr(at, chunk_bytes));
  }
  return png + PngChunk("IDAT", "") + PngChunk("tEXt", "a") +
         PngChunk("IEND", "");
}

bool ReadsPlainly(const std::string& path, const PngParts& parts,
                  int pixel_bytes, int64_t rows) {
  return internal::PlainPng{33, parts.height, parts.width, pixel_bytes}.Read(
      *Unwrap(internal::OpenFile(path)), {0, 0, rows, parts.width},
      [](int64_t, const uint8_t*) { return absl::OkStatus(); });
}

TEST(PlainPng, GivesThePixelsOfLibpng) {
  const TempFolder folder;
  const OpPtr decode = DecodeImage({.channels = 4, .dtype = DType::kU16});
  for (const auto& [color_type, channels] :
       {std::pair{0, 1}, {4, 2}, {2, 3}, {6, 4}}) {
    for (const int bits : {8, 16}) {
      // The largest takes several blocks, and several reads of its one chunk.
      const bool large = bits == 16 && channels == 4;
      const PngParts parts = {large ? 200U : 40U, large ? 200U : 33U, bits,
                              color_type};
      const int pixel_bytes = channels * bits / 8;
      const std::string path = folder.Write(
          "a.png", FilteredPng(parts, pixel_bytes,
                               large ? 1 << 20 : channels * channels));
      EXPECT_TRUE(ReadsPlainly(path, parts, pixel_bytes, parts.height));
      EXPECT_TRUE(SameAsTheLibrary(Decoded(path, decode)));
      EXPECT_TRUE(SameAsTheLibrary(
          Decoded(path, decode).Map("x", CenterCrop({9, 11}))));
    }
  }
}

TEST(PlainPng, NoticesAChangeToAnyByteOfAChunkThatItReads) {
  const TempFolder folder;
  const PngParts parts = {6, 5, 8, 2};
  const std::string png = FilteredPng(parts, 3, 1000);
  const size_t first_chunk_end = png.find("IDAT", 41) - 4;
  for (size_t at = 33; at < png.size(); ++at) {
    std::string damaged = png;
    damaged[at] ^= 0x10;
    const std::string path = folder.Write("a.png", damaged);
    EXPECT_FALSE(ReadsPlainly(path, parts, 3, 6)) << at;
    if (at < first_chunk_end) {
      EXPECT_FALSE(ReadsPlainly(path, parts, 3, 1)) << at;
    }
  }
}

TEST(FastPaths, AgreeWithTheLibrariesOnEveryConformanceFile) {
  namespace fs = std::filesystem;
  SL_PUBLIC_DATA_OR_SKIP(formats, "formats");
  int compared = 0;
  for (const fs::path& path : fs::recursive_directory_iterator(formats)) {
    if (const auto image = ReadImageInfo(path);
        image.ok() && path.extension() == ".png") {
      const Dataset whole =
          Decoded(path, DecodeImage({.channels = 4, .dtype = DType::kU16}));
      const OpPtr crop =
          CenterCrop({(image->height + 2) / 3, (image->width + 2) / 3});
      EXPECT_TRUE(SameAsTheLibrary(whole)) << path;
      EXPECT_TRUE(
          SameAsTheLibrary(Decoded(path, DecodeImage({.indices = true}))))
          << path;
      // A crop may miss the damage that fails the whole.
      if (TryBatches(whole).ok()) {
        EXPECT_TRUE(SameAsTheLibrary(whole.Map("x", crop))) << path;
      }
      ++compared;
    } else if (fs::is_regular_file(path) &&
               (IsPlainWav(path) || ReadsAsPlainFlac(path))) {
      const int rate = ReadAudioInfo(path).value_or(AudioInfo{1}).rate;
      EXPECT_TRUE(SameAsTheLibrary(AllChannels(path, rate))) << path;
      ++compared;
    }
  }
  EXPECT_GT(compared, 100);
}

TEST(Shuffle, KnowsWhichFilesCanBeReadInPart) {
  const TempFolder folder;
  const std::vector<float> silence(600'000);
  const auto frames = [&](int format, int rate) {
    const std::string bytes = AudioBytes(format, silence);
    for (const char* name : {"x/a", "x/b"}) folder.Write(name, bytes);
    return Decoded(folder / "x", DecodeAudio({.rate = rate, .resample = true}))
        .Map("x", Frame({.length = 10000}))
        .Unbatch()
        .Shuffle();
  };
  constexpr int kPcm = SF_FORMAT_WAV | SF_FORMAT_PCM_16;
  EXPECT_THAT(frames(kPcm, 16000).Open(), IsOk());
  EXPECT_THAT(frames(kPcm, 15000).Open(), FailsWith("x/a", "sources"));
  const Dataset lossy = frames(SF_FORMAT_WAV | SF_FORMAT_IMA_ADPCM, 16000);
  for (int open = 0; open < 2; ++open) {  // The second is from the index.
    EXPECT_THAT(lossy.Open({.index_cache = folder / "cache"}),
                FailsWith("sources"));
  }
}

}  // namespace
}  // namespace shapeline::testing
