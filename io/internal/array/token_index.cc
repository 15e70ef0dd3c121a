#include "shapeline/io/internal/array/token_index.h"

#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "shapeline/base/errors.h"
#include "shapeline/io/internal/other_formats.h"

namespace shapeline::internal {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kIdxMagic("MMIDIDX\0\0", 9);
constexpr int64_t kIdxHeaderBytes = 34;
// Megatron itself numbers them in 32 bits.
constexpr uint64_t kMostIdxEntries = (uint64_t{1} << 31) + 1;

// By their codes, from 1 on.
constexpr std::array<StoredType, 8> kTokenTypes = {{{'u', 1},
                                                    {'i', 1},
                                                    {'i', 2},
                                                    {'i', 4},
                                                    {'i', 8},
                                                    {'f', 8},
                                                    {'f', 4},
                                                    {'u', 2}}};

struct IdxHeader {
  int64_t offsets_at() const { return kIdxHeaderBytes + 4 * sequences; }
  int64_t documents_at() const { return offsets_at() + 8 * sequences; }
  int64_t end() const { return documents_at() + 8 * document_entries; }

  StoredType type;
  int64_t sequences = 0;
  int64_t document_entries = 0;
};

absl::StatusOr<IdxHeader> ReadIdxHeader(ByteSource& idx) {
  SL_ASSIGN_OR_RETURN(const std::string bytes, idx.Peek(0, kIdxHeaderBytes));
  const std::string_view head = bytes;
  if (head.starts_with("TNTIDX")) {
    return BadData(
        "it is in Megatron's old `lazy` or `cached` format; preprocess the "
        "corpus again with --dataset-impl mmap");
  }
  if (!kIdxMagic.starts_with(head.substr(0, kIdxMagic.size()))) {
    if (head.starts_with("version https://git-lfs")) {
      return BadData("it is a Git LFS pointer; run `git lfs pull`");
    }
    return RefuseUnknownFormat(idx, "a Megatron index (MMIDIDX)");
  }
  if (std::ssize(head) < kIdxHeaderBytes) {
    return BadData("it is truncated: it ends in its header, after ",
                   CountOf(std::ssize(head), "byte"));
  }
  if (const uint64_t version = LittleEndian(head.substr(9, 8)); version != 1) {
    return BadData("it has version ", version, ", but only 1 is known");
  }
  const uint64_t code = LittleEndian(head.substr(17, 1));
  if (code < 1 || code > kTokenTypes.size()) {
    return BadData("its token type is ", code, ", but only 1 to 8 are known");
  }
  const uint64_t sequences = LittleEndian(head.substr(18, 8));
  const uint64_t entries = LittleEndian(head.substr(26, 8));
  const std::string counts =
      Cat("its header counts ", sequences, " sequences and ", entries,
          " document entries");
  if (sequences >= kMostIdxEntries || entries > kMostIdxEntries) {
    return BadData(counts, ", beyond the limit of 2^31");
  }
  const IdxHeader header = {kTokenTypes[code - 1],
                            static_cast<int64_t>(sequences),
                            static_cast<int64_t>(entries)};
  if (idx.size() != header.end() &&
      idx.size() != header.end() + header.sequences) {
    return BadData(
        idx.size() < header.end() ? "it is truncated: " : "it is too long: ",
        counts, ", which take ", header.end(), " bytes, but it has ",
        idx.size());
  }
  return header;
}

// Hands the numbers to `take` a block at a time, so that damage is found
// without reading what follows it.
template <typename T>
absl::Status ReadIdxBlocks(
    ByteSource& idx, int64_t at, int64_t count,
    absl::FunctionRef<absl::Status(int64_t first, absl::Span<const T>)> take) {
  constexpr int64_t kBlock = 1 << 18;
  constexpr int64_t kWidth = sizeof(T);
  std::vector<T> block;
  for (int64_t first = 0; first < count; first += kBlock) {
    block.resize(std::min(kBlock, count - first));
    SL_RETURN_IF_ERROR(idx.ReadExactly(at + first * kWidth, block.data(),
                                       std::ssize(block) * kWidth));
    SL_RETURN_IF_ERROR(take(first, block));
  }
  return absl::OkStatus();
}

// The last sequence alone shows most faults, however large the index is.
absl::Status CheckBinSize(ByteSource& idx, const IdxHeader& header,
                          int64_t bin_bytes) {
  int32_t length = 0;
  int64_t offset = 0;
  if (header.sequences > 0) {
    SL_RETURN_IF_ERROR(idx.ReadExactly(header.offsets_at() - 4, &length, 4));
    SL_RETURN_IF_ERROR(idx.ReadExactly(header.documents_at() - 8, &offset, 8));
  }
  if (length < 0 || offset < 0) {
    return BadData("it is damaged: its last sequence has the length ", length,
                   " and the offset ", offset);
  }
  const uint64_t end = static_cast<uint64_t>(offset) +
                       static_cast<uint64_t>(length) * header.type.bytes;
  if (std::cmp_equal(end, bin_bytes)) return absl::OkStatus();
  return BadData("its last sequence ends at byte ", end,
                 ", but the .bin file has ", CountOf(bin_bytes, "byte"), ": ",
                 std::cmp_greater(end, bin_bytes)
                     ? "that file is truncated, or belongs to another index"
                     : "the index is damaged, or belongs to another file");
}

absl::StatusOr<std::vector<int64_t>> ReadSequenceStarts(ByteSource& idx,
                                                        const IdxHeader& header,
                                                        int64_t bin_bytes) {
  const int64_t width = header.type.bytes;
  const int64_t tokens = bin_bytes / width;
  std::vector<int64_t> starts = {0};
  std::vector<int32_t> lengths;
  const auto take = [&](int64_t first, absl::Span<const int64_t> offsets) {
    lengths.resize(offsets.size());
    SL_RETURN_IF_ERROR(idx.ReadExactly(
        kIdxHeaderBytes + 4 * first, lengths.data(), 4 * std::ssize(lengths)));
    for (int64_t i = 0; i < std::ssize(offsets); ++i) {
      const int64_t start = starts.back();
      if (offsets[i] != start * width) {
        return BadData("it is damaged: sequence ", first + i,
                       " has the offset ", offsets[i],
                       ", but those before it end at byte ", start * width);
      }
      if (lengths[i] < 0 || lengths[i] > tokens - start) {
        return BadData("it is damaged: sequence ", first + i,
                       " has the length ", lengths[i], ", where the .bin has ",
                       CountOf(tokens - start, "token"), " left");
      }
      starts.push_back(start + lengths[i]);
    }
    return absl::OkStatus();
  };
  SL_RETURN_IF_ERROR(
      ReadIdxBlocks<int64_t>(idx, header.offsets_at(), header.sequences, take));
  return starts;
}

absl::Status RefuseDocuments(std::string_view fault) {
  return BadData(fault,
                 "; to read its sequences, set `record` to "
                 "TokenRecord::kSequence");
}

absl::Status CheckLastDocument(ByteSource& idx, const IdxHeader& header) {
  int64_t last = 0;
  if (header.document_entries > 0) {
    SL_RETURN_IF_ERROR(idx.ReadExactly(header.end() - 8, &last, 8));
  }
  if (last == header.sequences) return absl::OkStatus();
  return RefuseDocuments(Cat("its documents end at sequence ", last,
                             ", but it has ",
                             CountOf(header.sequences, "sequence")));
}

absl::StatusOr<std::vector<int64_t>> ReadDocumentStarts(
    ByteSource& idx, const IdxHeader& header,
    const std::vector<int64_t>& sequence_starts) {
  std::vector<int64_t> starts = {0};
  int64_t previous = 0;
  const auto take = [&](int64_t first, absl::Span<const int64_t> entries) {
    for (int64_t i = 0; i < std::ssize(entries); ++i) {
      const int64_t most = first + i == 0 ? 0 : header.sequences;
      if (entries[i] < previous || entries[i] > most) {
        return RefuseDocuments(
            Cat("it is damaged: document ", first + i, " starts at sequence ",
                entries[i], ", which is not within ", previous, " to ", most));
      }
      previous = entries[i];
      if (first + i > 0) starts.push_back(sequence_starts[previous]);
    }
    return absl::OkStatus();
  };
  SL_RETURN_IF_ERROR(ReadIdxBlocks<int64_t>(idx, header.documents_at(),
                                            header.document_entries, take));
  return starts;
}

}  // namespace

absl::StatusOr<TokenIndex> ReadTokenIndex(ByteSource& idx, int64_t bin_bytes,
                                          TokenRecord record) {
  const bool by_document = record == TokenRecord::kDocument;
  SL_ASSIGN_OR_RETURN(const IdxHeader header, ReadIdxHeader(idx));
  SL_RETURN_IF_ERROR(CheckBinSize(idx, header, bin_bytes));
  if (by_document) SL_RETURN_IF_ERROR(CheckLastDocument(idx, header));
  SL_ASSIGN_OR_RETURN(std::vector<int64_t> starts,
                      ReadSequenceStarts(idx, header, bin_bytes));
  if (by_document) {
    SL_ASSIGN_OR_RETURN(starts, ReadDocumentStarts(idx, header, starts));
  }
  starts.shrink_to_fit();
  return TokenIndex{header.type, std::move(starts)};
}

}  // namespace shapeline::internal
