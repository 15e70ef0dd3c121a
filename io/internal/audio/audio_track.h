// FFmpeg takes a truncated file for a short one, steps over damage, and trims
// an encoder's priming and padding differently in each version. So the
// container's framing is read before FFmpeg sees the file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "shapeline/io/read_limits.h"
#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

enum class TrackContainer : uint8_t { kMp4, kMatroska, kAdts };

// The one audio track of a file that FFmpeg decodes.
struct AudioTrack {
  TrackContainer container = {};
  int64_t bytes = 0;  // Of the container, without any tags that follow it.
  int64_t packets = 0;
  // In Matroska: the nanoseconds of padding at the end of a packet, by the
  // packet's number from 1.
  std::map<int64_t, int64_t> paddings = {};

  // Only MP4 states the rest, in these units of a second.
  int64_t timescale = 1;
  // The part of the decoded audio that is meant to be heard.
  std::optional<int64_t> begin = {};
  std::optional<int64_t> end = {};
  // The last packet's, without its padding; or 0.
  int64_t last_duration = 0;
};

// No codec pads its last packet with more samples.
inline constexpr int64_t kMostPaddingSamples = 8192;

// From `from` ticks a second to the nearest of `to`.
int64_t RescaleTicks(int64_t ticks, int64_t from, int64_t to);

// None if the file is in none of those containers. It refuses one that is not
// whole, or that does not have exactly one audio track.
absl::StatusOr<std::optional<AudioTrack>> FindAudioTrack(
    ByteSource& bytes, const ReadLimits& limits);

// FindAudioTrack's parts.
absl::StatusOr<AudioTrack> ReadMp4Track(ByteSource& bytes,
                                        const ReadLimits& limits);
absl::StatusOr<AudioTrack> ReadMatroskaTrack(ByteSource& bytes);
absl::Status CheckOneAudioTrack(int64_t tracks);
// Where a container states no length, only tags may follow its last `unit`,
// which ends at `at`.
absl::Status CheckOnlyTagsFollow(ByteSource& bytes, int64_t at,
                                 std::string_view unit);
absl::Status RefuseJoinedFiles();

}  // namespace shapeline::internal
