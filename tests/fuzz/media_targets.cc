#include <sndfile.h>
#include <zlib.h>

#include <algorithm>
#include <array>

#include "shapeline/base/fast_paths.h"
#include "shapeline/io/decode_array.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/decode_image.h"
#include "shapeline/io/internal/audio/audio_file.h"
#include "shapeline/io/internal/audio/audio_frames.h"
#include "shapeline/io/internal/audio/audio_header.h"
#include "shapeline/io/internal/audio/audio_track.h"
#include "shapeline/io/internal/audio/ffmpeg_library.h"
#include "shapeline/io/internal/audio/plain_flac.h"
#include "shapeline/io/internal/image/image_file.h"
#include "shapeline/io/internal/other_formats.h"
#include "shapeline/ops/crop.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/testing/files.h"
#include "tests/fuzz/target.h"
#include "tests/io/sample_files.h"

namespace shapeline::fuzz {
namespace {

using internal::ImageFile;
using testing::NoiseBytes;
using testing::NpyBytes;

// Low, so that each run is quick.
constexpr ReadLimits kSmall = {.pixels = 1 << 16, .samples = 1 << 17};

// Loads the file whole, or through a window if `crop` is set.
void LoadMedia(const std::string& path, const OpPtr& decoder, bool crop) {
  const Dataset whole = FromVector(std::vector{path}).Map("value", decoder);
  LoadAll(crop ? whole.Map("value", CenterCrop({.length = 2})) : whole);
}

void FuzzAudioFraming(std::string_view input) {
  const auto file = internal::OpenFile(FileOf(input));
  const auto patch = internal::CheckAudioHeader(**file);
  if (patch.ok()) internal::HideWavTags(**file, *patch).IgnoreError();
  Require(!patch.ok() || patch->offset + patch->bytes.size() <= input.size(),
          "a patch lies within the file");
  internal::CheckOggPages(**file).IgnoreError();
  internal::CheckFlacFrames(**file).IgnoreError();
  internal::IsMpegAudio(**file).IgnoreError();
  internal::RefuseZeroedSamples(**file).IgnoreError();
  internal::RefuseOtherEncoding(**file).IgnoreError();
  internal::RefuseOtherFormat(**file, internal::Media::kAudio).IgnoreError();
  const auto within = [&](int64_t at) {
    return at >= 0 && at <= std::ssize(input);
  };
  Require(within(internal::FindAudioStart(**file).value_or(0)) &&
              within(internal::FindSamplesEnd(**file).value_or(0)),
          "the samples lie within the file");
  if (const auto frames =
          internal::FindMpegInWav(**file).value_or(std::nullopt)) {
    Require(frames->begin <= frames->end && within(frames->end),
            "the frames lie within the file");
  }
  Require(internal::CountMpegSamples(**file).value_or(0) >= 0, "a count");
}

// Of the file as a loader reads it, which is after Open has measured it.
absl::StatusOr<std::string> SampleBytes(const std::string& path,
                                        const AudioInfo& info) {
  const auto file = internal::AudioFile::Open(path, kSmall);
  if (!file.ok()) return file.status();
  if ((*file)->stated_samples() != info.samples) return absl::DataLossError("");
  Require((*file)->rate() == info.rate && (*file)->channels() == info.channels,
          "both readers find one format");
  std::vector<float> samples(info.samples * info.channels);
  const auto read = (*file)->Read(0, info.samples, samples.data());
  if (!read.ok()) return read.status();
  return testing::BytesOf(samples);
}

void FuzzPlainWav(std::string_view input) {
  // Otherwise hardly any file whose size has changed would be a plain one.
  std::string wav(input);
  if (wav.size() >= 8) {
    wav.replace(4, 4, testing::LittleEndianBytes(wav.size() - 8, 4));
  }
  const std::string& path = FileOf(wav);
  if (!internal::PlainWav::Find(**internal::OpenFile(path))) return;
  const absl::StatusOr<AudioInfo> info = ReadAudioInfo(path, kSmall);
  if (!info.ok()) return;
  const absl::StatusOr<std::string> fast = SampleBytes(path, *info);
  const internal::WithoutFastPaths plainly;
  Require(fast == SampleBytes(path, *info),
          "libsndfile gives the same samples");
}

void FuzzPlainFlac(std::string_view input) {
  const auto bytes = internal::BytesInMemory(input);
  const auto flac = internal::PlainFlac::Find(*bytes);
  if (!flac || flac->samples > kSmall.samples) return;
  std::vector<float> samples(flac->samples * flac->channels);
  if (!flac->Read(*bytes, samples.data()).value_or(false)) return;
  const internal::WithoutFastPaths plainly;
  const std::string& path = FileOf(input);
  const absl::StatusOr<AudioInfo> info = ReadAudioInfo(path, kSmall);
  if (!info.ok()) return;
  const absl::StatusOr<std::string> slow = SampleBytes(path, *info);
  Require(slow.ok() && *slow == testing::BytesOf(samples),
          "libsndfile gives the same samples");
}

Seeds PlainFlacSeeds() {
  Seeds seeds;
  for (const int samples : {3, 200, 4200}) {
    seeds.push_back(testing::AudioBytes(SF_FORMAT_FLAC | SF_FORMAT_PCM_16,
                                        testing::Tone(440, samples)));
  }
  return seeds;
}

Seeds PlainWavSeeds() {
  Seeds seeds;
  for (const int container : {SF_FORMAT_WAV, SF_FORMAT_WAVEX}) {
    for (const int encoding : {SF_FORMAT_PCM_16, SF_FORMAT_PCM_24,
                               SF_FORMAT_PCM_32, SF_FORMAT_FLOAT}) {
      const std::string wav =
          testing::AudioBytes(container | encoding, testing::Tone(440, 12));
      seeds.push_back(wav);
      seeds.push_back(wav + "LIST" + testing::LittleEndianBytes(16, 4) +
                      "INFOINAM" + testing::LittleEndianBytes(4, 4) + "name");
    }
  }
  return seeds;
}

void FuzzAudio(std::string_view input) {
  const std::string& path = FileOf(input);
  const absl::StatusOr<AudioInfo> info = ReadAudioInfo(path, kSmall);
  if (!info.ok()) return;
  LoadMedia(
      path,
      DecodeAudio({.rate = info->rate,
                   .channels = input.size() % 3 == 0 ? ChannelPolicy::kKeep
                                                     : ChannelPolicy::kMix,
                   .start = input.size() % 5 == 0 ? 0.001 : 0,
                   .limits = kSmall}),
      input.size() % 2 == 0);
}

Seeds AudioSeeds() {
  Seeds seeds;
  const std::vector<float> tone = testing::Tone(440, 40);
  for (const int container :
       {SF_FORMAT_WAV, SF_FORMAT_WAVEX, SF_FORMAT_RF64, SF_FORMAT_W64,
        SF_FORMAT_AIFF, SF_FORMAT_SVX, SF_FORMAT_CAF, SF_FORMAT_AU,
        SF_FORMAT_VOC, SF_FORMAT_NIST, SF_FORMAT_FLAC}) {
    seeds.push_back(testing::AudioBytes(container | SF_FORMAT_PCM_16, tone));
  }
  for (const int format :
       {SF_FORMAT_WAV | SF_FORMAT_FLOAT, SF_FORMAT_WAV | SF_FORMAT_IMA_ADPCM,
        SF_FORMAT_OGG | SF_FORMAT_VORBIS, SF_FORMAT_OGG | SF_FORMAT_OPUS,
        SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III}) {
    seeds.push_back(testing::AudioBytes(format, tone));
  }
  // Tags, padding and chunks around each.
  for (const std::string& plain : Seeds(seeds)) {
    seeds.push_back(testing::Id3Tag(9) + plain + "TAG" + std::string(125, ' '));
  }
  seeds.push_back(std::string(20, '\0') + seeds[seeds.size() / 2 - 1]);
  seeds.push_back(testing::FfmpegBytes("-f wav -c:a libmp3lame", tone));
  // 24 bits in 4 bytes.
  seeds.push_back(
      testing::AudioBytes(SF_FORMAT_WAV | SF_FORMAT_PCM_32, {0.001F})
          .replace(34, 1, 1, 24));
  return seeds;
}

Seeds TrackSeeds() {
  Seeds seeds;
  for (const char* options :
       {"-f ipod", "-f ipod -movflags faststart -c:a alac",
        "-f mp4 -c:a libopus -strict -2",
        "-f mp4 -movflags delay_moov -frag_duration 100000", "-f adts",
        "-f webm -c:a libopus", "-f webm -c:a libopus -live 1",
        "-f webm -c:a libvorbis"}) {
    seeds.push_back(testing::FfmpegBytes(options, testing::Tone(440, 1500)));
  }
  // The reader looks for Apple's tag anywhere in this box.
  const std::string gaps = std::string(8, '\0') + " 0 400 0 500";
  const std::string tag =
      "iTunSMPB" + testing::BigEndianBytes(gaps.size() + 8, 4) + "data" + gaps;
  seeds.push_back(std::string(seeds[0]).replace(seeds[0].rfind("udta") + 4,
                                                tag.size(), tag));
  return seeds;
}

// Without FFmpeg, and so many times as fast.
void FuzzAudioTrack(std::string_view input) {
  const auto file = internal::OpenFile(FileOf(input));
  const auto found =
      internal::FindAudioTrack(**file, kSmall).value_or(std::nullopt);
  if (!found) return;
  const internal::AudioTrack& track = *found;
  Require(track.bytes > 0 && track.bytes <= std::ssize(input),
          "a container lies within the file");
  Require(track.packets >= 0 && track.timescale > 0 &&
              track.begin.value_or(0) >= 0 &&
              track.end.value_or(INT64_MAX) >= track.begin.value_or(0),
          "a track's times are in order");
}

void FuzzFfmpeg(std::string_view input) {
  const auto& ffmpeg = internal::Ffmpeg::Get();
  Require(ffmpeg.ok(), ffmpeg.status().ToString());
  // By default FFmpeg takes up to 2 GiB for a table that a file promises.
  ffmpeg->av_max_alloc(size_t{1} << 25);
  FuzzAudio(input);
}

// Otherwise hardly any changed PNG would get past its checksums.
std::string WithSoundCrcs(std::string png) {
  for (size_t at = 8; png.starts_with("\x89PNG") && at + 12 <= png.size();) {
    const size_t size = internal::BigEndian(png.substr(at, 4));
    if (size > png.size() - at - 12) break;
    const uLong crc =
        crc32_z(0, reinterpret_cast<Bytef*>(&png[at + 4]), size + 4);
    png.replace(at + 8 + size, 4, testing::BigEndianBytes(crc, 4));
    at += size + 12;
  }
  return png;
}

void CompareCropWithWhole(const std::string& path) {
  const auto whole = ImageFile::Open(path, kSmall);
  if (!whole.ok()) return;
  const internal::ImageHeader header = (*whole)->header();
  const internal::Region part = {header.height / 2, header.width / 2,
                                 (header.height + 2) / 3,
                                 (header.width + 2) / 3};
  const int64_t pixel = header.channels * header.bits / 8;
  const int64_t row_bytes = part.width * pixel;
  std::string expected(part.height * row_bytes, '\0');
  const absl::Status read =
      (*whole)->Read({0, 0, header.height, header.width}, false,
                     [&](int64_t row, const uint8_t* pixels) {
                       if (row >= part.top && row < part.top + part.height) {
                         std::copy_n(pixels + part.left * pixel, row_bytes,
                                     &expected[(row - part.top) * row_bytes]);
                       }
                       return absl::OkStatus();
                     });
  std::string found(expected.size(), '\0');
  const absl::Status cropped =
      (*ImageFile::Open(path, kSmall))
          ->Read(part, false, [&](int64_t row, const uint8_t* pixels) {
            std::copy_n(pixels, row_bytes, &found[row * row_bytes]);
            return absl::OkStatus();
          });
  Require(!read.ok() || (cropped.ok() && found == expected),
          "a crop is a part of the whole image");
}

absl::StatusOr<std::string> PixelBytes(const std::string& path) {
  const auto file = ImageFile::Open(path, kSmall);
  if (!file.ok()) return file.status();
  const internal::ImageHeader header = (*file)->header();
  const int64_t row_bytes = header.width * header.channels * header.bits / 8;
  std::string bytes(header.height * row_bytes, '\0');
  absl::Status read =
      (*file)->Read({0, 0, header.height, header.width}, false,
                    [&](int64_t row, const uint8_t* pixels) {
                      std::copy_n(pixels, row_bytes, &bytes[row * row_bytes]);
                      return absl::OkStatus();
                    });
  if (!read.ok()) return read;
  return bytes;
}

void CompareWithLibpng(const std::string& path) {
  const absl::StatusOr<std::string> fast = PixelBytes(path);
  const internal::WithoutFastPaths plainly;
  const absl::StatusOr<std::string> plain = PixelBytes(path);
  Require(!plain.ok() || fast == plain, "libpng gives the same pixels");
}

// The input is the rows before they are deflated, so that it reaches the
// filters.
void FuzzPngFilters(std::string_view input) {
  if (input.size() < 2) return;
  constexpr std::array<std::pair<int, int>, 4> kColors = {
      {{0, 1}, {4, 2}, {2, 3}, {6, 4}}};
  const auto choice = static_cast<uint8_t>(input[0]);
  const auto [color_type, channels] = kColors[choice % 4];
  testing::PngParts parts = {.width = choice / 8U + 1,
                             .bits = choice / 4 % 2 == 0 ? 8 : 16,
                             .color_type = color_type,
                             .rows = {input.begin() + 1, input.end()}};
  const size_t stored = parts.width * channels * parts.bits / 8 + 1;
  parts.height = (parts.rows.size() + stored - 1) / stored;
  parts.rows.resize(parts.height * stored);
  for (size_t y = 0; y < parts.height; ++y) parts.rows[y * stored] %= 5;
  const std::string& path = FileOf(testing::PngBytes(parts));
  CompareWithLibpng(path);
  CompareCropWithWhole(path);
}

Seeds PngFilterSeeds() { return {testing::BytesOf(NoiseBytes(600))}; }

void FuzzImage(std::string_view input) {
  const size_t choice = input.size();
  const std::string& path =
      FileOf(choice % 11 == 0 ? std::string(input)
                              : WithSoundCrcs(std::string(input)));
  if (!ReadImageInfo(path, kSmall).ok()) return;
  CompareCropWithWhole(path);
  if (input.starts_with("\x89PNG")) CompareWithLibpng(path);
  LoadMedia(path,
            DecodeImage({.channels = static_cast<int>(choice % 4 + 1),
                         .alpha = static_cast<AlphaPolicy>(choice % 3),
                         .indices = choice % 5 == 0,
                         .dtype = choice % 7 < 3 ? DType::kU16 : DType::kU8,
                         .limits = kSmall}),
            choice % 13 < 6);
}

Seeds PngSeeds() {
  Seeds seeds;
  for (const int color_type : {0, 2, 3, 4, 6}) {
    for (const bool interlaced : {false, true}) {
      const std::string exif = testing::PngChunk("eXIf", testing::ExifBytes(6));
      const std::string palette =
          testing::PngChunk("PLTE", "abcdef") + testing::PngChunk("tRNS", "g");
      // Just enough for a file that is not interlaced.
      const int channels = std::array{1, 0, 3, 1, 2, 0, 4}[color_type];
      std::vector<uint8_t> rows(interlaced ? 400 : 5 * (6 * channels + 1));
      for (size_t i = 1; i < rows.size(); i += 7) rows[i] = 1;
      seeds.push_back(
          testing::PngBytes({5, 6, 8, color_type, rows,
                             color_type == 3 ? palette : exif, interlaced}));
    }
  }
  return seeds;
}

Seeds JpegSeeds() {
  using enum testing::JpegColors;
  Seeds seeds;
  for (const testing::JpegColors colors : {kGrey, kYcc, kCmyk, kYcck}) {
    for (const int step : {1, 2}) {
      seeds.push_back(testing::JpegBytes({18,
                                          20,
                                          NoiseBytes(18L * 20 * 4),
                                          colors,
                                          {step, step},
                                          step == 2,
                                          true,
                                          static_cast<int>(seeds.size())}));
    }
  }
  return seeds;
}

Seeds WebpSeeds() {
  Seeds seeds;
  for (const int channels : {3, 4}) {
    for (const bool lossless : {false, true}) {
      testing::WebpParts parts = {18, 20, channels, NoiseBytes(18L * 20 * 4),
                                  lossless};
      seeds.push_back(testing::WebpBytes(parts));
      parts.chunks = testing::RiffChunk("EXIF", testing::ExifBytes(6));
      seeds.push_back(testing::WebpBytes(parts));
    }
  }
  return seeds;
}

void FuzzWebp(std::string_view input) {
  // Otherwise hardly any file whose size has changed would be whole.
  std::string webp(input);
  if (webp.size() >= 8 && webp.size() % 8 != 0)
    webp.replace(4, 4, testing::LittleEndianBytes(webp.size() - 8, 4));
  FuzzImage(webp);
}

void FuzzArray(std::string_view input) {
  const std::string& path = FileOf(input);
  for (const std::string& member : ListArrayMembers(path).value_or(Seeds())) {
    const absl::StatusOr<ArrayInfo> info =
        ReadArrayInfo(path, {member, kSmall});
    if (!info.ok()) continue;
    Shape shape = info->shape;
    for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = kAny;
    const auto dtype = static_cast<DType>(input.size() % 9);
    LoadMedia(path, DecodeArray({dtype, shape, member, {}, kSmall}),
              shape.rank() > 0 && input.size() % 2 == 0);
  }
}

Seeds NpySeeds() {
  Seeds seeds;
  const std::string values = testing::BytesOf(NoiseBytes(48));
  for (const auto& [type, rows] : {std::pair{"|b1", 16},
                                   {"|i1", 16},
                                   {">u2", 8},
                                   {"<f2", 8},
                                   {"<i4", 4},
                                   {">f4", 4},
                                   {"<u8", 2},
                                   {"<f8", 2},
                                   {"<c8", 2},
                                   {"<f16", 1}}) {
    seeds.push_back(NpyBytes(type, {rows, 3}, values,
                             {.fortran_order = seeds.size() % 2 == 0}));
  }
  return seeds;
}

Seeds NpzSeeds() {
  const Seeds npy = NpySeeds();
  return {testing::ZipBytes({{"x.npy", npy[1]}}, false),
          testing::ZipBytes({{"x.npy", npy[3]}, {"y.npy", npy[4]}}, true)};
}

}  // namespace

std::vector<Target> MediaTargets() {
  return {{"audio_framing", FuzzAudioFraming, AudioSeeds},
          {"audio", FuzzAudio, AudioSeeds},
          {"audio_track", FuzzAudioTrack, TrackSeeds},
          {"ffmpeg", FuzzFfmpeg, TrackSeeds},
          {"plain_wav", FuzzPlainWav, PlainWavSeeds},
          {"plain_flac", FuzzPlainFlac, PlainFlacSeeds},
          {"png", FuzzImage, PngSeeds},
          {"png_filters", FuzzPngFilters, PngFilterSeeds},
          {"jpeg", FuzzImage, JpegSeeds},
          {"webp", FuzzWebp, WebpSeeds},
          {"npy", FuzzArray, NpySeeds},
          {"npz", FuzzArray, NpzSeeds}};
}

}  // namespace shapeline::fuzz
