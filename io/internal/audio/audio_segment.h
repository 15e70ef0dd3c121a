#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "shapeline/io/decode_audio.h"

namespace shapeline::internal {

// The part of a file that a record is, in samples at the file's rate.
struct AudioSegment {
  // Of the options, or of DecodeAudio's second and third field, if given.
  static absl::StatusOr<AudioSegment> From(const DecodeAudioOptions& options,
                                           absl::Span<const TensorRef> times,
                                           int rate);

  // How many of its samples a file of `samples` has, unless too many are not.
  absl::StatusOr<int64_t> Within(int64_t samples) const;

  int rate = 0;
  int64_t first = 0;
  int64_t count = kUnbounded;  // Which stands for all the rest.
  int64_t overrun = 0;
};

// With `trust_duration`: the record's samples at the options' rate.
absl::StatusOr<int64_t> StatedSamples(const DecodeAudioOptions& options,
                                      absl::Span<const TensorRef> times);

// Checks the options and the fields that give the times.
absl::Status CheckSegmentSpec(const DecodeAudioOptions& options,
                              absl::Span<const FieldSpec> times);

}  // namespace shapeline::internal
