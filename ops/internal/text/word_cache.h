#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/ops/internal/text/token_map.h"
#include "shapeline/ops/tokenizer.h"

namespace shapeline::internal {

// Encodes a text word by word, and remembers the ids of short words. Words are
// cut only at a single space, since a run of spaces may be a token.
class WordCache {
 public:
  // Fails for a tokenizer that encodes the words of a sample text differently
  // when they stand alone. The tokenizer must outlive the cache.
  static absl::StatusOr<WordCache> For(const Tokenizer& tokenizer);

  absl::Status Append(std::string_view text, std::vector<int32_t>& ids);

 private:
  WordCache(const Tokenizer& tokenizer, bool keeps_space)
      : tokenizer_(&tokenizer), keeps_space_(keeps_space) {}

  absl::Status AppendWord(std::string_view word, std::vector<int32_t>& ids);

  const Tokenizer* tokenizer_;
  // Whether a word includes the space before it. SentencePiece adds its own.
  bool keeps_space_;
  TokenMap places_;           // Of each word's first id in `ids_`.
  std::vector<int32_t> ids_;  // For each word, their number and then the ids.
};

}  // namespace shapeline::internal
