#include <sndfile.h>

#include "shapeline/base/fast_paths.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/internal/audio/audio_file.h"
#include "shapeline/io/internal/audio/audio_frames.h"
#include "shapeline/io/internal/audio/audio_header.h"
#include "shapeline/io/internal/audio/audio_track.h"
#include "shapeline/io/internal/audio/ffmpeg_library.h"
#include "shapeline/io/internal/audio/plain_flac.h"
#include "shapeline/io/internal/other_formats.h"
#include "shapeline/testing/files.h"
#include "tests/fuzz/target.h"
#include "tests/io/sample_files.h"

namespace shapeline::fuzz {
namespace {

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

}  // namespace

std::vector<Target> AudioTargets() {
  return {{"audio_framing", FuzzAudioFraming, AudioSeeds},
          {"audio", FuzzAudio, AudioSeeds},
          {"audio_track", FuzzAudioTrack, TrackSeeds},
          {"ffmpeg", FuzzFfmpeg, TrackSeeds},
          {"plain_wav", FuzzPlainWav, PlainWavSeeds},
          {"plain_flac", FuzzPlainFlac, PlainFlacSeeds}};
}

}  // namespace shapeline::fuzz
