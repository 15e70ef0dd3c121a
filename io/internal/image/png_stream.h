#pragma once

#include <isa-l/igzip_lib.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

// What the IDAT chunks of a PNG inflate to. It checks the CRC of every chunk
// that it reads from. After a method has returned false it is of no more use.
class PngStream {
 public:
  // `first_chunk` is where the first IDAT starts. Only a stream that will be
  // read `whole` has its own checksum worked out.
  PngStream(ByteSource& bytes, int64_t first_chunk, bool whole);

  bool Read(uint8_t* out, int64_t size);

  // Checks the rest of the chunk; for a whole stream, that it ends here, and
  // the rest of the file.
  bool Finish();

 private:
  static constexpr int64_t kCrcBytes = 4;
  static constexpr int64_t kHeadBytes = 8;
  static constexpr int64_t kInputBytes = 1 << 16;

  std::string_view type() const { return {head_.data() + 4, 4}; }

  bool StartChunk();
  // Reads on in the chunk, to `input_` at `held`. Gives the bytes that it
  // added, or -1.
  int64_t ReadPiece(int64_t held);
  bool SkipChunk();
  bool Refill();
  bool Inflate();

  ByteSource& bytes_;
  const bool whole_;
  int64_t offset_;         // Of the next byte to read.
  int64_t left_ = -1;      // Of the chunk's data, or -1 between chunks.
  bool has_head_ = false;  // Whether `head_` is the next chunk's.
  bool started_ = false;
  uint32_t crc_ = 0;
  std::array<char, kHeadBytes> head_ = {};
  inflate_state inflater_;
  std::array<uint8_t, 2 * kInputBytes + kCrcBytes + kHeadBytes> input_;
};

}  // namespace shapeline::internal
