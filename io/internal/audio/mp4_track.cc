// ISO/IEC 14496-12: a box is a size, a type and a body.
#include <algorithm>
#include <bit>
#include <initializer_list>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "shapeline/io/internal/audio/audio_track.h"
#include "shapeline/io/internal/file_errors.h"

namespace shapeline::internal {
namespace {

// Ticks beyond this are damage, and sums of them cannot overflow.
constexpr int64_t kMostMp4Ticks = int64_t{1} << 56;

std::string_view BytesFrom(std::string_view box, size_t offset) {
  return box.substr(std::min(offset, box.size()));
}

// 0 beyond the box's end, and -1 for 8 bytes with the highest bit set.
int64_t NumberAt(std::string_view box, size_t offset, size_t bytes = 4) {
  if (offset + bytes > box.size()) return 0;
  return std::clamp<int64_t>(
      static_cast<int64_t>(BigEndian(box.substr(offset, bytes))), -1,
      kMostMp4Ticks);
}

// Version 1 of a box has times of 8 bytes.
size_t TimeBytes(std::string_view box) {
  return NumberAt(box, 0, 1) == 1 ? 8 : 4;
}

// In mvhd and mdhd the timescale follows two times, and in tkhd the track's id.
int64_t NumberAfterTimes(std::string_view box) {
  return NumberAt(box, 4 + 2 * TimeBytes(box));
}

struct BoxHead {
  // `left` is the number of bytes from the box's start to its parent's end.
  BoxHead(std::string_view start, int64_t left)
      : type(BytesFrom(start, 4).substr(0, 4)), size(NumberAt(start, 0)) {
    if (size == 0) {
      size = left;
    } else if (size == 1) {
      bytes = 16;
      size = NumberAt(start, 8, 8);
    }
  }

  std::string_view type;
  int64_t bytes = 8;
  int64_t size;  // With the head.
};

std::vector<std::string_view> BoxesIn(std::string_view parent,
                                      std::string_view type) {
  std::vector<std::string_view> bodies;
  while (true) {
    const BoxHead head(parent, std::ssize(parent));
    if (head.size < head.bytes || head.size > std::ssize(parent)) return bodies;
    if (head.type == type)
      bodies.push_back(parent.substr(head.bytes, head.size - head.bytes));
    parent.remove_prefix(head.size);
  }
}

// Empty if there is none.
std::string_view BoxAt(std::string_view box,
                       std::initializer_list<std::string_view> path) {
  for (const std::string_view type : path) {
    const std::vector<std::string_view> found = BoxesIn(box, type);
    box = found.empty() ? std::string_view() : found[0];
  }
  return box;
}

class Mp4Walker {
 public:
  Mp4Walker(ByteSource& bytes, const ReadLimits& limits)
      : bytes_(bytes), limits_(limits) {}

  absl::StatusOr<AudioTrack> Walk() {
    int64_t& at = track_.bytes;
    std::string last;
    while (true) {
      SL_ASSIGN_OR_RETURN(const std::string& start, bytes_.Peek(at, 16));
      const int64_t left = bytes_.size() - at;
      const BoxHead head(start, left);
      const bool index = head.type == "moov" || head.type == "moof";
      if (head.size > left && (index || head.type == "mdat")) {
        return BadData("it is truncated: its MP4 box `", head.type,
                       "` ends at byte ", at + head.size, ", but the file at ",
                       bytes_.size());
      }
      if (head.size < head.bytes || head.size > left ||
          head.type.find('\0') != std::string::npos) {
        break;
      }
      if (head.type == "ftyp" && id_) return RefuseJoinedFiles();
      if (index) SL_RETURN_IF_ERROR(ReadIndex(at, head));
      last = head.type;
      at += head.size;
    }
    // The last box of a fragmented file is optional.
    if (!id_ || (fragmented_ && last != "mfra"))
      SL_RETURN_IF_ERROR(CheckOnlyTagsFollow(bytes_, at, "MP4 box"));
    if (!id_) {
      return BadData(
          "it is truncated: it lacks the MP4 box `moov`, which recorders write "
          "last");
    }
    if (last == "moof")
      return BadData("it is truncated: its last MP4 fragment has no samples");
    // An edit's duration is rounded to the movie's ticks, which may be coarse.
    if (!track_.end && edit_end_ && *edit_end_ + movie_tick_ <= duration_)
      track_.end = edit_end_;
    return track_;
  }

 private:
  absl::Status ReadIndex(int64_t at, const BoxHead& head) {
    if (head.size > limits_.header_bytes) {
      return OverLimit(Cat("its MP4 index has ", head.size, " bytes"),
                       limits_.header_bytes, "header_bytes");
    }
    SL_ASSIGN_OR_RETURN(const std::string& body,
                        bytes_.Peek(at + head.bytes, head.size - head.bytes));
    if (head.type == "moof") return ReadFragment(body);
    return id_ ? absl::OkStatus() : ReadMovie(body);
  }

  absl::Status ReadMovie(std::string_view moov) {
    std::vector<std::string_view> tracks = BoxesIn(moov, "trak");
    if (tracks.empty()) return BadData("it is damaged: it lists no tracks");
    for (const std::string_view trak : tracks)
      SL_RETURN_IF_ERROR(CheckPackets(PacketsOf(trak)));
    std::erase_if(tracks, [](std::string_view trak) {
      return !BytesFrom(BoxAt(trak, {"mdia", "hdlr"}), 8).starts_with("soun");
    });
    SL_RETURN_IF_ERROR(CheckOneAudioTrack(std::ssize(tracks)));
    const std::string_view trak = tracks[0];
    const std::string_view minf = BoxAt(trak, {"mdia", "minf"});
    SL_RETURN_IF_ERROR(CheckSamplesAreAtHand(minf));
    id_ = NumberAfterTimes(BoxAt(trak, {"tkhd"}));
    track_.packets = PacketsOf(trak);
    track_.timescale = NumberAfterTimes(BoxAt(trak, {"mdia", "mdhd"}));
    if (track_.timescale == 0)
      return BadData("it is damaged: its audio track has no timescale");
    const std::string_view stts = BoxAt(minf, {"stbl", "stts"});
    for (size_t at = 8; at + 8 <= stts.size(); at += 8)
      AddDurations(NumberAt(stts, at), NumberAt(stts, at + 4));
    for (const std::string_view trex : BoxesIn(BoxAt(moov, {"mvex"}), "trex")) {
      fragmented_ = true;
      if (NumberAt(trex, 4) == id_) default_duration_ = NumberAt(trex, 12);
    }
    SL_RETURN_IF_ERROR(ReadEdits(BoxAt(trak, {"edts", "elst"}),
                                 NumberAfterTimes(BoxAt(moov, {"mvhd"}))));
    ReadItunesGaps(BoxAt(moov, {"udta"}));
    return absl::OkStatus();
  }

  static int64_t PacketsOf(std::string_view trak) {
    const std::string_view stbl = BoxAt(trak, {"mdia", "minf", "stbl"});
    return std::max(NumberAt(BoxAt(stbl, {"stsz"}), 8),
                    NumberAt(BoxAt(stbl, {"stz2"}), 8));
  }

  // FFmpeg takes memory for each.
  absl::Status CheckPackets(int64_t packets) const {
    if (packets <= bytes_.size()) return absl::OkStatus();
    return BadData("it is truncated or damaged: ", bytes_.size(),
                   " bytes cannot hold the ", packets,
                   " packets that its index promises");
  }

  static absl::Status CheckSamplesAreAtHand(std::string_view minf) {
    const std::string_view entry =
        BytesFrom(BoxAt(minf, {"stbl", "stsd"}), 12).substr(0, 4);
    if (entry == "enca" || entry == "drms" || entry == "aavd")
      return BadData("its audio is encrypted");
    // The flag of a reference says that it is to this file.
    const std::string_view dref = BoxAt(minf, {"dinf", "dref"});
    if (NumberAt(dref, 8) > 12 && (NumberAt(dref, 16) & 1) == 0) {
      return BadData(
          "it only refers to audio in another file; give that file itself");
    }
    return absl::OkStatus();
  }

  void AddDurations(int64_t packets, int64_t each) {
    if (packets == 0) return;
    track_.last_duration = each;
    duration_ = each > (kMostMp4Ticks - duration_) / packets
                    ? kMostMp4Ticks
                    : duration_ + packets * each;
  }

  // Each edit is a duration, a start and a speed.
  absl::Status ReadEdits(std::string_view elst, int64_t movie_timescale) {
    const size_t bytes = TimeBytes(elst);
    for (size_t at = 8; at + 2 * bytes + 4 <= elst.size();
         at += 2 * bytes + 4) {
      const int64_t start = NumberAt(elst, at + bytes, bytes);
      // An empty edit only delays the audio against other tracks.
      if (start < 0 || (bytes == 4 && start > INT32_MAX)) continue;
      if (track_.begin) {
        return BadData(
            "its edit list joins several parts of its audio; convert it with "
            "`ffmpeg -i IN OUT.flac`");
      }
      track_.begin = start;
      const int64_t duration = NumberAt(elst, at, bytes);
      if (duration <= 0 || movie_timescale == 0) continue;
      edit_end_ =
          start + RescaleTicks(duration, movie_timescale, track_.timescale);
      movie_tick_ = (track_.timescale + movie_timescale - 1) / movie_timescale;
    }
    return absl::OkStatus();
  }

  // Apple's encoders state the priming, the padding and the length in a tag.
  void ReadItunesGaps(std::string_view udta) {
    constexpr std::string_view kName = "iTunSMPB";
    const size_t name = udta.find(kName);
    if (name == std::string::npos) return;
    const std::string_view data =
        BoxAt(udta.substr(name + kName.size()), {"data"});
    std::istringstream text(std::string(BytesFrom(data, 8)));
    int64_t unused = 0;
    int64_t priming = 0;
    int64_t length = 0;
    text >> std::hex >> unused >> priming >> unused >> length;
    // A program that cuts or encodes a file may copy its tags.
    const int64_t edited = track_.begin.value_or(0);
    if (!text || priming < 0 || length <= 0 || length > duration_ - priming ||
        duration_ - priming - length > kMostPaddingSamples ||
        (edited != 0 && edited != priming)) {
      return;
    }
    track_.begin = priming;
    // An edit that is shorter still was made afterwards.
    if (!edit_end_ || *edit_end_ - edited + movie_tick_ > length)
      track_.end = priming + length;
  }

  // Flags say which of their optional fields tfhd and trun have.
  absl::Status ReadFragment(std::string_view moof) {
    for (const std::string_view traf : BoxesIn(moof, "traf")) {
      const std::string_view tfhd = BoxAt(traf, {"tfhd"});
      const int64_t defaults = NumberAt(tfhd, 0);
      const int64_t usual =
          (defaults & 8) == 0
              ? default_duration_
              : NumberAt(tfhd, 8 + 8 * (defaults & 1) + 2 * (defaults & 2));
      for (const std::string_view trun : BoxesIn(traf, "trun")) {
        const int64_t packets = NumberAt(trun, 4);
        SL_RETURN_IF_ERROR(CheckPackets(fragment_packets_ += packets));
        if (NumberAt(tfhd, 4) != id_) continue;
        track_.packets += packets;
        const auto flags = static_cast<uint32_t>(NumberAt(trun, 0));
        if ((flags & 0x100) == 0) {
          AddDurations(packets, usual);
          continue;
        }
        const int64_t first = 2 + std::popcount(flags & 5);
        const int64_t fields = std::popcount(flags & 0xF00);
        for (int64_t i = 0; i < packets; ++i)
          AddDurations(1, NumberAt(trun, 4 * (first + i * fields)));
      }
    }
    return absl::OkStatus();
  }

  ByteSource& bytes_;
  ReadLimits limits_;
  AudioTrack track_ = {.container = TrackContainer::kMp4};
  std::optional<int64_t> id_;  // The track's, once the index has been read.
  bool fragmented_ = false;
  int64_t fragment_packets_ = 0;  // Of all tracks.
  // These are in the track's ticks.
  int64_t duration_ = 0;
  int64_t default_duration_ = 0;
  std::optional<int64_t> edit_end_;
  int64_t movie_tick_ = 0;
};

}  // namespace

int64_t RescaleTicks(int64_t ticks, int64_t from, int64_t to) {
  const absl::int128 scaled = (absl::int128(ticks) * to + from / 2) / from;
  return static_cast<int64_t>(std::min<absl::int128>(scaled, kMostMp4Ticks));
}

absl::StatusOr<AudioTrack> ReadMp4Track(ByteSource& bytes,
                                        const ReadLimits& limits) {
  return Mp4Walker(bytes, limits).Walk();
}

}  // namespace shapeline::internal
