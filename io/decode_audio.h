#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "shapeline/io/read_limits.h"
#include "shapeline/pipeline/op.h"

namespace shapeline {

// What becomes of a file's channels.
enum class ChannelPolicy : uint8_t {
  kMono,  // f32[samples]. A file with more channels is a bad record.
  kMix,   // f32[samples], the mean of the channels.
  kPick,  // f32[samples], from the channel that the options name.
  kKeep,  // f32[samples, channels].
};

struct DecodeAudioOptions {
  // Required: the rate is part of the spec.
  int rate = 0;
  // Resample files of another rate. By default they are bad records.
  bool resample = false;
  ChannelPolicy channels = ChannelPolicy::kMono;
  // With kPick, counted from 0.
  int channel = 0;

  // The same segment of every file, in seconds. By default, all of it.
  double start = 0;
  std::optional<double> duration = {};
  // Where fields give the segment: the last is its end, and not its duration.
  bool ends = false;
  // Stated times are rounded, so a segment may reach this many seconds past the
  // file's end. It is then cut, and counted.
  double overrun = 0.01;

  ReadLimits limits = {};

  // Take each length from a field, so that Open touches no audio. Files are
  // then checked only as they load.
  bool trust_duration = false;
  // With that: by how many seconds the audio may differ from its field. It is
  // then padded with zeros or cut, and counted. More makes a bad record.
  double tolerance = 0.1;
};

// A path as string[], or a file as u8[bytes] -> f32[samples], with full scale
// at -1 and 1. It reads what libsndfile reads, and through FFmpeg's libraries
// M4A, AAC and WebM. It detects the format by content. A truncated file, or one
// with samples that are not finite, is a bad record. A missing FFmpeg is an
// error that is never skipped.
//
// Two more fields may give each record's start and duration in seconds, as f32
// or, to be exact in long files, as text:
//
//   manifest.Map({"audio", "start", "duration"}, DecodeAudio({.rate = 16000}))
//
// With `trust_duration`, one more field may give the whole file's instead:
//
//   manifest.Map({"audio", "duration"},
//                DecodeAudio({.rate = 16000, .trust_duration = true}))
OpPtr DecodeAudio(const DecodeAudioOptions& options);

struct AudioInfo {
  int rate = 0;
  int channels = 0;
  int64_t samples = 0;  // In each channel.
};

// What DecodeAudio would find in one file.
absl::StatusOr<AudioInfo> ReadAudioInfo(const std::string& path,
                                        const ReadLimits& limits = {});

}  // namespace shapeline
