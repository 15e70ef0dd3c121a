#include "shapeline/io/internal/audio/audio_segment.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/strings/numbers.h"
#include "shapeline/base/errors.h"
#include "shapeline/io/internal/text/line_reader.h"

namespace shapeline::internal {
namespace {

// At any rate, the samples of so long a time fit in 64 bits.
bool IsSeconds(double seconds) { return seconds >= 0 && seconds <= 1e9; }

absl::StatusOr<double> SecondsIn(const TensorRef& field, int rate) {
  double seconds = 0;
  if (field.dtype == DType::kString) {
    const std::string& text = field.As<std::string>()();
    if (absl::SimpleAtod(text, &seconds) && IsSeconds(seconds)) return seconds;
    return BadData("expected seconds, as in 12.5, but found ", ShowText(text));
  }
  const float value = field.As<float>()();
  seconds = value;
  if (!IsSeconds(seconds))
    return BadData("expected seconds, but found ", value);
  if ((std::nextafter(value, HUGE_VALF) - seconds) * rate < 1) return seconds;
  return BadData("at ", value,
                 " seconds an f32 cannot tell one sample from the next; give "
                 "the times as text, with ColumnType::kText");
}

absl::Status CheckTrust(const DecodeAudioOptions& options, size_t times) {
  const DecodeAudioOptions usual;
  if (!options.trust_duration) {
    if (options.tolerance == usual.tolerance) return absl::OkStatus();
    return Invalid("`tolerance` needs `trust_duration`");
  }
  if (times == 0) {
    return Invalid(
        "`trust_duration` needs a field with the duration, as in "
        "Map({\"audio\", \"duration\"}, ...)");
  }
  if (!IsSeconds(options.tolerance))
    return Invalid("`tolerance` is seconds, from 0 to 1e9");
  if (options.overrun != usual.overrun) {
    return Invalid("with `trust_duration`, set `tolerance` and not `overrun`");
  }
  if (options.channels == ChannelPolicy::kKeep) {
    return Invalid(
        "a duration does not say how many channels a file has; with "
        "`trust_duration`, set `channels` to kMono, kMix or kPick");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<AudioSegment> AudioSegment::From(
    const DecodeAudioOptions& options, absl::Span<const TensorRef> times,
    int rate) {
  const auto samples = [rate](double seconds) -> int64_t {
    return std::llround(seconds * rate);
  };
  AudioSegment segment = {
      rate, samples(options.start),
      options.duration ? samples(*options.duration) : kUnbounded,
      samples(options.overrun)};
  if (times.size() < 2) return segment;
  SL_ASSIGN_OR_RETURN(const double start, SecondsIn(times[0], rate));
  SL_ASSIGN_OR_RETURN(const double extent, SecondsIn(times[1], rate));
  if (options.ends && extent < start) {
    return BadData("the segment starts at ", start, " s, but ends at ", extent,
                   " s");
  }
  segment.first = samples(start);
  segment.count = samples(extent) - (options.ends ? segment.first : 0);
  // The caller compares what is there with `tolerance`.
  if (options.trust_duration) segment.overrun = segment.count;
  return segment;
}

absl::StatusOr<int64_t> AudioSegment::Within(int64_t samples) const {
  const auto seconds = [&](int64_t at) {
    return static_cast<double>(at) / rate;
  };
  if (first > 0 && first >= samples) {
    return BadData("the segment starts at ", seconds(first),
                   " s, but the file ends at ", seconds(samples), " s");
  }
  if (count != kUnbounded && first + count - overrun > samples) {
    return BadData("the segment ends at ", seconds(first + count),
                   " s, but the file at ", seconds(samples),
                   " s; raise `overrun` to cut it there");
  }
  return std::min(count, samples - first);
}

absl::StatusOr<int64_t> StatedSamples(const DecodeAudioOptions& options,
                                      absl::Span<const TensorRef> times) {
  if (times.size() == 1) {
    // A whole file's duration need not be exact, so any f32 will do.
    SL_ASSIGN_OR_RETURN(const double seconds, SecondsIn(times[0], /*rate=*/0));
    return std::llround(seconds * options.rate);
  }
  SL_ASSIGN_OR_RETURN(const AudioSegment segment,
                      AudioSegment::From(options, times, options.rate));
  return segment.count;
}

absl::Status CheckSegmentSpec(const DecodeAudioOptions& options,
                              absl::Span<const FieldSpec> times) {
  if (!IsSeconds(options.start) || !IsSeconds(options.duration.value_or(0)) ||
      !IsSeconds(options.overrun)) {
    return Invalid(
        "`start`, `duration` and `overrun` are seconds, from 0 to 1e9");
  }
  SL_RETURN_IF_ERROR(CheckTrust(options, times.size()));
  if (times.empty() && !options.ends) return absl::OkStatus();
  const bool whole = times.size() == 1 && !options.ends;
  if (times.size() != 2 && !(whole && options.trust_duration)) {
    return Invalid(
        "a segment needs three fields: a path, a start and ",
        options.ends ? "an end" : "a duration",
        whole ? "; for a whole file's duration, set `trust_duration`" : "");
  }
  if (options.start > 0 || options.duration) {
    return Invalid("fields give the segment, so unset `start` and `duration`");
  }
  for (const FieldSpec& time : times) {
    if (time.rank() > 0 ||
        (time.dtype != DType::kString && time.dtype != DType::kF32)) {
      return Invalid("expected seconds as string[] or f32[], but found ", time);
    }
  }
  return absl::OkStatus();
}

}  // namespace shapeline::internal
