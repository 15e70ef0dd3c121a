#include "shapeline/io/internal/image/png_stream.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/strings/ascii.h"

namespace shapeline::internal {

PngStream::PngStream(ByteSource& bytes, int64_t first_chunk, bool whole)
    : bytes_(bytes), whole_(whole), offset_(first_chunk) {
  isal_inflate_init(&inflater_);
  inflater_.crc_flag = whole ? ISAL_ZLIB_NO_HDR_VER : ISAL_DEFLATE;
}

bool PngStream::Read(uint8_t* out, int64_t size) {
  if (!std::exchange(started_, true)) {
    // The zlib header: deflate, a window of at most 32 KiB, and no dictionary.
    if (!Refill() || inflater_.avail_in < 2) return false;
    const int header = input_[0] << 8 | input_[1];
    if ((header & 0x8F20) != 0x0800 || header % 31 != 0) return false;
    inflater_.next_in += 2;
    inflater_.avail_in -= 2;
  }
  inflater_.next_out = out;
  inflater_.avail_out = size;
  return Inflate() && inflater_.avail_out == 0;
}

bool PngStream::Finish() {
  if (!whole_) return SkipChunk();
  uint8_t surplus = 0;
  inflater_.next_out = &surplus;
  inflater_.avail_out = 1;
  if (!Inflate() || inflater_.avail_out == 0 || !SkipChunk()) return false;
  while (StartChunk()) {
    const bool last = type() == "IEND" && left_ == 0;
    const bool optional = absl::ascii_islower(type()[0]) &&
                          std::ranges::all_of(type(), absl::ascii_isalpha);
    if (!(last || optional) || !SkipChunk()) return false;
    if (last) return true;
  }
  return false;
}

bool PngStream::StartChunk() {
  if (!has_head_ &&
      !bytes_.ReadExactly(offset_, head_.data(), kHeadBytes).ok()) {
    return false;
  }
  has_head_ = false;
  offset_ += kHeadBytes;
  left_ = static_cast<int64_t>(BigEndian({head_.data(), 4}));
  crc_ = crc32_gzip_refl(0, reinterpret_cast<uint8_t*>(&head_[4]), 4);
  return left_ <= INT32_MAX;
}

int64_t PngStream::ReadPiece(int64_t held) {
  const int64_t size = std::min(left_, kInputBytes);
  const bool last = size == left_;
  // The CRC and the next chunk's head come with the same read.
  uint8_t* const piece = &input_[held];
  const int64_t got =
      bytes_
          .Read(offset_, absl::MakeSpan(reinterpret_cast<std::byte*>(piece),
                                        size + kCrcBytes + kHeadBytes))
          .value_or(0);
  if (got < size + kCrcBytes) return -1;
  crc_ = crc32_gzip_refl(crc_, piece, size);
  offset_ += size;
  left_ -= size;
  if (!last) return size;
  const char* const after = reinterpret_cast<char*>(piece + size);
  if (crc_ != BigEndian({after, kCrcBytes})) return -1;
  offset_ += kCrcBytes;
  left_ = -1;
  has_head_ = got == size + kCrcBytes + kHeadBytes;
  if (has_head_) std::memcpy(head_.data(), after + kCrcBytes, kHeadBytes);
  return size;
}

bool PngStream::SkipChunk() {
  while (left_ >= 0) {
    if (ReadPiece(0) < 0) return false;
  }
  return true;
}

// Each call of the inflater copies its window, so small chunks are joined.
bool PngStream::Refill() {
  int64_t held = 0;
  while (held < kInputBytes) {
    if (left_ < 0 && has_head_ && type() != "IDAT") break;
    if (left_ < 0 && (!StartChunk() || type() != "IDAT")) return false;
    const int64_t size = ReadPiece(held);
    if (size < 0) return false;
    held += size;
  }
  inflater_.next_in = input_.data();
  inflater_.avail_in = held;
  return held > 0;
}

// Until the output is full, or the stream ends.
bool PngStream::Inflate() {
  while (isal_inflate(&inflater_) == ISAL_DECOMP_OK) {
    if (inflater_.avail_out == 0 ||
        inflater_.block_state == ISAL_BLOCK_FINISH) {
      return true;
    }
    if (inflater_.avail_in > 0 || !Refill()) return false;
  }
  return false;
}

}  // namespace shapeline::internal
