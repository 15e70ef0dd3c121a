#include "shapeline/io/internal/audio/audio_track.h"

#include <string>

#include "shapeline/base/errors.h"
#include "shapeline/io/internal/audio/audio_frames.h"
#include "shapeline/io/internal/other_formats.h"

namespace shapeline::internal {
namespace {

// A sync word of 12 bits, a version, and the layer 0 that no MP3 has.
bool StartsAdtsFrame(std::string_view head) {
  return head.size() >= 2 && (BigEndian(head.substr(0, 2)) & 0xFFF6) == 0xFFF0;
}

// ISO/IEC 13818-7: each frame's header has its size, in 13 bits.
absl::StatusOr<AudioTrack> ReadAdtsTrack(ByteSource& bytes) {
  constexpr int64_t kHeaderBytes = 7;
  AudioTrack track = {.container = TrackContainer::kAdts};
  for (;; ++track.packets) {
    SL_ASSIGN_OR_RETURN(const int64_t at, AfterId3Tags(bytes, track.bytes));
    SL_ASSIGN_OR_RETURN(const std::string& head, bytes.Peek(at, kHeaderBytes));
    if (!StartsAdtsFrame(head)) break;
    const auto size =
        std::ssize(head) < kHeaderBytes
            ? kHeaderBytes
            : static_cast<int64_t>(BigEndian(head.substr(3, 3)) >> 5 & 0x1FFF);
    if (at + size > bytes.size())
      return BadData("it is truncated: it ends within an AAC frame");
    if (size < kHeaderBytes) break;
    if ((head[6] & 3) != 0) {
      return BadData("it is AAC with several blocks in a frame, of which ",
                     "FFmpeg decodes only the first; convert it with `faad`");
    }
    track.bytes = at + size;
  }
  SL_RETURN_IF_ERROR(CheckOnlyTagsFollow(bytes, track.bytes, "AAC frame"));
  return track;
}

}  // namespace

absl::StatusOr<std::optional<AudioTrack>> FindAudioTrack(
    ByteSource& bytes, const ReadLimits& limits) {
  SL_ASSIGN_OR_RETURN(const std::string& start, bytes.Peek(0, 8));
  if (start.size() == 8 && start.ends_with("ftyp")) {
    // Some image formats have the same boxes.
    SL_RETURN_IF_ERROR(RefuseOtherFormat(bytes, Media::kAudio));
    return ReadMp4Track(bytes, limits);
  }
  if (start.starts_with("\x1A\x45\xDF\xA3")) return ReadMatroskaTrack(bytes);
  if (StartsAdtsFrame(start)) return ReadAdtsTrack(bytes);
  return std::nullopt;
}

absl::Status CheckOneAudioTrack(int64_t tracks) {
  if (tracks == 1) return absl::OkStatus();
  if (tracks == 0) return BadData("it has no audio track");
  return BadData("it has ", tracks,
                 " audio tracks; take one out with `ffmpeg -i IN -map 0:a:0 "
                 "OUT.flac`");
}

absl::Status CheckOnlyTagsFollow(ByteSource& bytes, int64_t at,
                                 std::string_view unit) {
  SL_ASSIGN_OR_RETURN(at, AfterId3Tags(bytes, at));
  SL_ASSIGN_OR_RETURN(const std::string& next, bytes.Peek(at, 8));
  if (next.empty() || next == "APETAGEX") return absl::OkStatus();
  if (next.find_first_not_of('\0') == std::string::npos) {
    return BadData("it is damaged: zeros follow its last whole ", unit,
                   ", as when a download was broken off");
  }
  return BadData("it is truncated or damaged: what follows its last whole ",
                 unit, " is neither audio nor a tag");
}

absl::Status RefuseJoinedFiles() {
  return BadData(
      "it is several files joined end to end, and only the first could be "
      "read; split it, or encode it as one");
}

}  // namespace shapeline::internal
