#include "shapeline/io/internal/audio/audio_frames.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "shapeline/base/errors.h"
#include "shapeline/io/internal/audio/flac_kernels.h"

namespace shapeline::internal {
namespace {

// How many zero bytes there are from `at` on, up to `most`.
absl::StatusOr<int64_t> CountZeros(ByteSource& bytes, int64_t at,
                                   int64_t most) {
  int64_t zeros = 0;
  for (int64_t step = 16; zeros < most; step = 4096) {
    SL_ASSIGN_OR_RETURN(const std::string& block, bytes.Peek(at + zeros, step));
    const auto run = static_cast<int64_t>(
        std::min(block.find_first_not_of('\0'), block.size()));
    zeros += run;
    if (run < step) break;
  }
  return std::min(zeros, most);
}

struct MpegFrame {
  int64_t bytes;
  int64_t samples;
  int64_t side_bytes;  // Those before the place of a Xing tag.
};

// The header of ISO/IEC 11172-3 and 13818-3. Frames of a free bit rate do not
// state their size, and count as none.
std::optional<MpegFrame> ParseMpegFrame(std::string_view head) {
  // Kilobits a second: MPEG-1 layers 1, 2 and 3; later layer 1; later others.
  static constexpr std::array<std::array<int64_t, 14>, 5> kBitRates = {{
      {32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448},
      {32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},
      {32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},
      {32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256},
      {8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
  }};
  static constexpr std::array<int64_t, 3> kRates = {44100, 48000, 32000};
  if (head.size() < 4) return std::nullopt;
  const uint64_t word = BigEndian(head.substr(0, 4));
  const auto bits = [word](int lowest, int count) {
    return static_cast<int>(word >> lowest & ((1U << count) - 1));
  };
  const int version = bits(19, 2);  // 3 is MPEG-1, 2 MPEG-2 and 0 MPEG-2.5.
  const int layer = 4 - bits(17, 2);
  const int bit_rate = bits(12, 4);
  if (bits(21, 11) != 0x7FF || version == 1 || layer == 4 || bit_rate == 0 ||
      bit_rate == 15 || bits(10, 2) == 3) {
    return std::nullopt;
  }
  const bool mpeg1 = version == 3;
  const int64_t rate = kRates[bits(10, 2)] / (mpeg1 ? 1 : version == 2 ? 2 : 4);
  const int64_t kilobits =
      kBitRates[mpeg1 ? layer - 1 : std::min(layer + 2, 4)][bit_rate - 1];
  const int64_t samples = layer == 1 ? 384 : layer == 2 || mpeg1 ? 1152 : 576;
  const int64_t slot_bytes = layer == 1 ? 4 : 1;
  const int64_t slots =
      samples * kilobits * 125 / rate / slot_bytes + bits(9, 1);
  const bool mono = bits(6, 2) == 3;
  return MpegFrame{slots * slot_bytes, samples,
                   4 + (mpeg1 ? (mono ? 17 : 32) : (mono ? 9 : 17))};
}

// Whether a run of frames starts anywhere from `at` on.
absl::StatusOr<bool> HasMpegFrames(ByteSource& bytes, int64_t at) {
  // Fewer turn up by chance in a tag's picture.
  constexpr int kRun = 4;
  while (at < bytes.size()) {
    SL_ASSIGN_OR_RETURN(const std::string& block, bytes.Peek(at, 1 << 14));
    for (size_t i = block.find('\xFF'); i != std::string::npos;
         i = block.find('\xFF', i + 1)) {
      int64_t next = at + static_cast<int64_t>(i);
      for (int run = 1;; ++run) {
        SL_ASSIGN_OR_RETURN(const std::string& head, bytes.Peek(next, 4));
        const std::optional<MpegFrame> frame = ParseMpegFrame(head);
        if (!frame) break;
        if (run == kRun) return true;
        next += frame->bytes;
      }
    }
    at += std::ssize(block);
  }
  return false;
}

// What the tag in the first frame states; 0 for what it does not.
struct XingTag {
  uint64_t frames = 0;
  uint64_t bytes = 0;
};

// None if no frame starts the file.
absl::StatusOr<std::optional<XingTag>> ReadXingTag(ByteSource& bytes) {
  SL_ASSIGN_OR_RETURN(const int64_t at, AfterId3Tags(bytes, 0));
  SL_ASSIGN_OR_RETURN(const std::string& head, bytes.Peek(at, 4));
  const std::optional<MpegFrame> frame = ParseMpegFrame(head);
  if (!frame) return std::nullopt;
  SL_ASSIGN_OR_RETURN(const std::string& tag,
                      bytes.Peek(at + frame->side_bytes, 16));
  if (tag.size() < 16 ||
      !(tag.starts_with("Xing") || tag.starts_with("Info")) ||
      (tag[7] & 1) == 0) {
    return XingTag();
  }
  return XingTag{BigEndian(tag.substr(8, 4)),
                 (tag[7] & 2) != 0 ? BigEndian(tag.substr(12)) : 0};
}

}  // namespace

absl::StatusOr<int64_t> AfterId3Tags(ByteSource& bytes, int64_t at) {
  while (true) {
    SL_ASSIGN_OR_RETURN(const std::string& head, bytes.Peek(at, 10));
    if (head.starts_with("TAG")) {
      at += 128;
    } else if (head.size() == 10 && head.starts_with("ID3")) {
      int64_t size = 0;
      for (const char byte : head.substr(6)) size = size << 7 | (byte & 0x7F);
      const bool has_footer = (head[5] & 0x10) != 0;
      at += size + (has_footer ? 20 : 10);
    } else {
      return at;
    }
  }
}

absl::StatusOr<int64_t> FindAudioStart(ByteSource& bytes) {
  constexpr int64_t kMostPadding = 1 << 20;
  SL_ASSIGN_OR_RETURN(const int64_t after_tags, AfterId3Tags(bytes, 0));
  if (after_tags >= bytes.size()) {
    return BadData("it is truncated: it has an ID3 tag and no audio");
  }
  SL_ASSIGN_OR_RETURN(const int64_t zeros,
                      CountZeros(bytes, after_tags, kMostPadding));
  if (zeros == 0) return after_tags;
  // Some formats start with zeros, so they are padding only before MPEG frames.
  int64_t at = after_tags + zeros;
  for (int frames = 0; frames < 2; ++frames) {
    SL_ASSIGN_OR_RETURN(const std::string& head, bytes.Peek(at, 4));
    const std::optional<MpegFrame> frame = ParseMpegFrame(head);
    if (!frame) return after_tags;
    at += frame->bytes;
  }
  return after_tags + zeros;
}

// RFC 3533: 27 bytes of header, the sizes of the segments, and the segments.
absl::Status CheckOggPages(ByteSource& bytes) {
  constexpr int kFirstPage = 2;
  constexpr int kLastPage = 4;
  bool ended = false;
  for (int64_t at = 0; at < bytes.size();) {
    SL_ASSIGN_OR_RETURN(const std::string& page, bytes.Peek(at, 27 + 255));
    if (page.size() < 27 || !page.starts_with("OggS")) break;
    if (ended && (page[5] & kFirstPage) != 0) {
      return BadData(
          "it chains several Ogg streams, and only the first could be read; "
          "split it, or encode it as one");
    }
    const int segments = static_cast<uint8_t>(page[26]);
    at += 27 + segments;
    for (const char size : page.substr(27, segments))
      at += static_cast<uint8_t>(size);
    ended = (page[5] & kLastPage) != 0 && at <= bytes.size();
  }
  if (ended) return absl::OkStatus();
  return BadData("it is truncated or damaged: its last Ogg page is missing");
}

// RFC 9639. A frame ends with its own CRC, which brings the sum back to zero.
absl::Status CheckFlacFrames(ByteSource& bytes) {
  SL_ASSIGN_OR_RETURN(int64_t at, AfterId3Tags(bytes, 0));
  at += 4;
  for (bool last = false; !last;) {
    std::string block(4, '\0');
    SL_RETURN_IF_ERROR(bytes.ReadExactly(at, block.data(), 4));
    last = (block[0] & 0x80) != 0;
    at += 4 + static_cast<int64_t>(BigEndian(block.substr(1)));
  }
  uint16_t crc = 0;
  while (at < bytes.size()) {
    SL_ASSIGN_OR_RETURN(const std::string& block, bytes.Peek(at, 1 << 16));
    at += std::ssize(block);
    crc = FlacCrc16(
        {reinterpret_cast<const uint8_t*>(block.data()), block.size()}, crc);
  }
  if (crc == 0 && at == bytes.size()) return absl::OkStatus();
  return BadData("it is truncated or damaged: its FLAC frames are not whole");
}

absl::StatusOr<bool> IsMpegAudio(ByteSource& bytes) {
  SL_ASSIGN_OR_RETURN(std::string head, bytes.Peek(0, 4));
  // A free bit rate is as good as any.
  if (head.size() == 4 && (head[2] & 0xF0) == 0) head[2] |= 0x10;
  return ParseMpegFrame(head).has_value();
}

absl::StatusOr<int64_t> CountMpegSamples(ByteSource& bytes) {
  SL_ASSIGN_OR_RETURN(const std::optional<XingTag> tag, ReadXingTag(bytes));
  const XingTag stated = tag.value_or(XingTag());
  uint64_t frames = 0;
  int64_t samples = 0;
  int64_t at = 0;
  while (true) {
    SL_ASSIGN_OR_RETURN(at, AfterId3Tags(bytes, at));
    SL_ASSIGN_OR_RETURN(const std::string& head, bytes.Peek(at, 4));
    const std::optional<MpegFrame> frame = ParseMpegFrame(head);
    const bool cut = frame ? at + frame->bytes > bytes.size()
                           : head.size() < 4 && head.starts_with('\xFF');
    if (cut) return BadData("it is truncated: it ends within an MPEG frame");
    if (!frame) break;
    ++frames;
    at += frame->bytes;
    samples += frame->samples;
  }
  // With no frame at all, they are of a free bit rate.
  if (frames > 0) {
    SL_ASSIGN_OR_RETURN(const bool resumed, HasMpegFrames(bytes, at));
    if (resumed) {
      return BadData(
          "it is damaged: its MPEG frames break off at byte ", at,
          " and go on later; `ffmpeg -i IN OUT.flac` saves the rest");
    }
  }
  // A downloader that reserves the whole file leaves zeros where it stopped.
  // Without a stated length, fewer than these may be a tagger's padding.
  constexpr int64_t kMostPadding = 2048;
  SL_ASSIGN_OR_RETURN(const int64_t zeros, CountZeros(bytes, at, kMostPadding));
  if (frames > 0 &&
      (stated.frames == 0 ? zeros == kMostPadding
                          : frames < stated.frames && zeros >= 4)) {
    return BadData("it is damaged: its MPEG frames give way to zeros after ",
                   frames, " of them, as when a download was broken off");
  }
  // Encoders differ on whether the tag's own frame counts.
  if (frames < stated.frames ||
      (frames == stated.frames && std::cmp_greater(stated.bytes, at))) {
    return BadData("it is truncated: its header promises ", stated.frames,
                   " MPEG frames, but only ", frames - 1, " follow");
  }
  return samples;
}

}  // namespace shapeline::internal
