// RFC 8794 and RFC 9559: an element is an id, a size and a body.
#include <algorithm>
#include <bit>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "shapeline/base/errors.h"
#include "shapeline/io/internal/audio/audio_track.h"

namespace shapeline::internal {
namespace {

enum EbmlId : uint32_t {
  kEbmlHeader = 0x1A45DFA3,
  kEbmlSegment = 0x18538067,
  kEbmlTracks = 0x1654AE6B,
  kEbmlTrackEntry = 0xAE,
  kEbmlTrackNumber = 0xD7,
  kEbmlTrackType = 0x83,
  kEbmlEncryption = 0x5035,
  kEbmlEncodings = 0x6D80,
  kEbmlEncoding = 0x6240,
  kEbmlCluster = 0x1F43B675,
  kEbmlBlockGroup = 0xA0,
  kEbmlBlock = 0xA1,
  kEbmlSimpleBlock = 0xA3,
  kEbmlDiscardPadding = 0x75A2,
};

// An integer whose first byte says, by its leading zeros, how many it has.
struct EbmlNumber {
  explicit EbmlNumber(std::string_view text)
      : bytes(text.empty()
                  ? 1
                  : std::countl_zero(static_cast<uint8_t>(text[0])) + 1U) {
    if (bytes > 8) return;
    const uint64_t mask = (uint64_t{1} << 7 * bytes) - 1;
    value = BigEndian(text.substr(0, bytes)) & mask;
    unknown = value == mask;
  }

  size_t bytes;
  uint64_t value = 0;
  bool unknown = false;
};

class MatroskaWalker {
 public:
  explicit MatroskaWalker(ByteSource& bytes)
      : bytes_(bytes), end_(bytes.size()) {}

  absl::StatusOr<AudioTrack> Walk() {
    for (bool more = true; more && at_ < end_;) {
      SL_ASSIGN_OR_RETURN(more, ReadElement());
    }
    SL_ASSIGN_OR_RETURN(const std::string& next, bytes_.Peek(at_, 4));
    if (at_ > 0 && BigEndian(next) == kEbmlHeader) return RefuseJoinedFiles();
    if (at_ < promised_) {
      return BadData("it is damaged: its WebM elements give way to ",
                     BigEndian(next) == 0 ? "zeros" : "other bytes",
                     " at byte ", at_);
    }
    if (!sized_)
      SL_RETURN_IF_ERROR(CheckOnlyTagsFollow(bytes_, at_, "WebM element"));
    if (tracks_.empty())
      return BadData("it is truncated or damaged: it lists no tracks");
    std::erase_if(tracks_, [](const Track& track) { return !track.audio; });
    SL_RETURN_IF_ERROR(CheckOneAudioTrack(std::ssize(tracks_)));
    if (tracks_[0].encrypted) return BadData("its audio is encrypted");
    AudioTrack& track = blocks_[tracks_[0].number];
    track.container = TrackContainer::kMatroska;
    track.bytes = at_;
    return std::move(track);
  }

 private:
  struct Track {
    uint64_t number = 0;
    bool audio = false;
    bool encrypted = false;
  };

  // Steps into or over the element at `at_`. False if there is none.
  absl::StatusOr<bool> ReadElement() {
    SL_ASSIGN_OR_RETURN(const std::string& head, bytes_.Peek(at_, 32));
    // These would pass for ids.
    if (head.starts_with("TAG") || head.starts_with("ID3") ||
        head.starts_with("APETAGEX")) {
      return false;
    }
    const size_t id_bytes = EbmlNumber(head).bytes;
    if (id_bytes > 4) return false;
    const EbmlNumber size(head.substr(std::min(id_bytes, head.size())));
    const uint64_t id = BigEndian(head.substr(0, id_bytes));
    if (size.bytes > 8 || (id == kEbmlHeader && at_ > 0)) return false;
    const size_t head_bytes = id_bytes + size.bytes;
    // Live recorders leave the sizes of these unknown.
    const bool open =
        size.unknown && (id == kEbmlSegment || id == kEbmlCluster);
    const int64_t body = at_ + static_cast<int64_t>(head_bytes);
    const int64_t end = body + (open ? 0 : static_cast<int64_t>(size.value));
    if (end > end_ && sized_) return false;
    if (end > end_) {
      return BadData("it is truncated: a WebM element ends at byte ", end,
                     ", but the file at ", end_);
    }
    promised_ = std::max(promised_, end);
    if (id == kEbmlSegment && end > body) {
      sized_ = true;
      end_ = end;
    }
    const bool parent = Note(id, head.substr(head_bytes, end - body));
    at_ = parent ? body : end;
    return true;
  }

  // `start` is that of the element's body. Returns whether to look inside.
  bool Note(uint64_t id, std::string_view start) {
    switch (id) {
      case kEbmlTrackEntry:
        tracks_.emplace_back();
        return true;
      case kEbmlTrackNumber:
        if (!tracks_.empty()) tracks_.back().number = BigEndian(start);
        return false;
      case kEbmlTrackType:
        if (!tracks_.empty()) tracks_.back().audio = BigEndian(start) == 2;
        return false;
      case kEbmlEncryption:
        if (!tracks_.empty()) tracks_.back().encrypted = true;
        return false;
      case kEbmlBlock:
      case kEbmlSimpleBlock:
        CountPackets(start);
        return false;
      case kEbmlDiscardPadding:
        // It follows its block, and is signed.
        if (last_ != nullptr && !start.empty() && start.size() <= 8 &&
            (start[0] & 0x80) == 0) {
          last_->paddings[last_->packets] =
              static_cast<int64_t>(BigEndian(start));
        }
        return false;
      default:
        return id == kEbmlSegment || id == kEbmlTracks ||
               id == kEbmlEncodings || id == kEbmlEncoding ||
               id == kEbmlCluster || id == kEbmlBlockGroup;
    }
  }

  // A block starts with its track, a time in 2 bytes, and flags. If those say
  // that it is laced, the number of its further packets follows.
  void CountPackets(std::string_view block) {
    const EbmlNumber track(block);
    if (block.size() <= track.bytes + 3) return;
    const bool laced = (block[track.bytes + 2] & 6) != 0;
    last_ = &blocks_[track.value];
    last_->packets +=
        1 + (laced ? static_cast<uint8_t>(block[track.bytes + 3]) : 0);
  }

  ByteSource& bytes_;
  int64_t at_ = 0;
  int64_t end_;           // Of the segment, or else of the file.
  bool sized_ = false;    // Whether the segment states its size.
  int64_t promised_ = 0;  // The furthest end of any element.
  std::vector<Track> tracks_;
  std::map<uint64_t, AudioTrack> blocks_;  // By the number of their track.
  AudioTrack* last_ = nullptr;             // That of the last block.
};

}  // namespace

absl::StatusOr<AudioTrack> ReadMatroskaTrack(ByteSource& bytes) {
  return MatroskaWalker(bytes).Walk();
}

}  // namespace shapeline::internal
