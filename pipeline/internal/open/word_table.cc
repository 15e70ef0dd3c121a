#include "shapeline/pipeline/internal/open/word_table.h"

#include <limits>

#include "shapeline/base/hash.h"

namespace shapeline::internal {
namespace {

template <typename T, typename... Wider>
Blob Narrowed(absl::Span<const int64_t> words, uint64_t all_bits) {
  if constexpr (sizeof...(Wider) > 0) {
    if (all_bits > std::numeric_limits<T>::max()) {
      return Narrowed<Wider...>(words, all_bits);
    }
  }
  return Blob::Of(std::vector<T>(words.begin(), words.end()));
}

Blob Narrowest(absl::Span<const int64_t> words) {
  uint64_t all_bits = 0;
  for (const int64_t word : words) all_bits |= word;
  return Narrowed<uint8_t, uint16_t, uint32_t, int64_t>(words, all_bits);
}

}  // namespace

WordTable::WordTable(absl::Span<const int64_t> words)
    : WordTable(Narrowest(words), std::ssize(words)) {}

uint64_t WordTable::Fingerprint(uint64_t seed) const {
  std::vector<int64_t> words(size_);
  for (int64_t i = 0; i < size_; ++i) words[i] = (*this)[i];
  return HashOf(seed, Blob::Of(std::move(words)).bytes);
}

}  // namespace shapeline::internal
