// Megatron's .idx, which is little-endian:
//
//   "MMIDIDX\0\0", u64 version, u8 type, u64 sequences, u64 document entries
//   i32 for each sequence: its length in tokens
//   i64 for each sequence: its offset in the .bin, in bytes
//   i64 for each entry: a document's first sequence; the last is their number
//   i8 for each sequence, in multimodal corpora only: its mode
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/io/internal/array/stored_numbers.h"
#include "shapeline/io/read_tokens.h"
#include "shapeline/storage/internal/byte_source.h"

namespace shapeline::internal {

struct TokenIndex {
  int64_t records() const { return std::ssize(starts) - 1; }
  int64_t bin_bytes() const { return starts.back() * type.bytes; }

  StoredType type;
  // Each record's first token in the .bin, and then the number of tokens.
  std::vector<int64_t> starts;
};

// The sequences must fill the .bin, which has `bin_bytes`, from end to end.
absl::StatusOr<TokenIndex> ReadTokenIndex(ByteSource& idx, int64_t bin_bytes,
                                          TokenRecord record);

}  // namespace shapeline::internal
