// Megatron's token files.
#include <algorithm>

#include "shapeline/io/internal/array/token_index.h"
#include "shapeline/io/read_tokens.h"
#include "tests/fuzz/target.h"
#include "tests/io/token_files.h"

namespace shapeline::fuzz {
namespace {

// The input's first byte is the size of the .bin, and the rest is the .idx.
void FuzzTokens(std::string_view input) {
  if (input.empty()) return;
  static const testing::TempFolder folder;
  const auto bin_bytes = static_cast<uint8_t>(input[0]);
  const auto idx = internal::OpenFile(folder.Write("a.idx", input.substr(1)));
  Require(idx.ok(), "the input can be read");
  for (const TokenRecord record :
       {TokenRecord::kDocument, TokenRecord::kSequence}) {
    const auto index = internal::ReadTokenIndex(**idx, bin_bytes, record);
    if (!index.ok()) continue;
    Require(index->starts.front() == 0 &&
                std::ranges::is_sorted(index->starts) &&
                index->bin_bytes() == bin_bytes,
            "the records fill the .bin");
    std::string bin(input.substr(0, bin_bytes));
    bin.resize(bin_bytes);
    folder.Write("a.bin", bin);
    LoadAll(ReadTokens(folder / "a.idx", {.record = record}).Batch(4));
  }
}

Seeds TokenSeeds() {
  Seeds seeds;
  uint8_t type = 0;
  for (const int bytes : {1, 1, 2, 4, 8, 8, 4, 2}) {
    auto index = testing::MegatronIndex::Of({3, 0, 1, 2}, ++type, bytes);
    if (type % 2 == 0) index.documents = {0, 3, 3, 4};
    seeds.push_back(static_cast<char>(6 * bytes) + index.Bytes());
  }
  return seeds;
}

}  // namespace

std::vector<Target> TokenTargets() {
  return {{"tokens", FuzzTokens, TokenSeeds}};
}

}  // namespace shapeline::fuzz
