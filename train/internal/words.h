// Splitting texts and decoding ids, for error rates.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "shapeline/pipeline/vocabulary.h"

namespace shapeline::nn::internal {

using TextParts = std::vector<std::string_view>;

TextParts SplitIntoWords(std::string_view text);
// Code points, with one space between words and none around them.
TextParts SplitIntoCharacters(std::string_view text);

// DecodeWords, with one scan of the vocabulary for all calls.
// The vocabulary must outlive it.
class WordDecoder {
 public:
  explicit WordDecoder(const Vocabulary& vocabulary);

  std::string Decode(absl::Span<const int32_t> ids) const;
  // Whether its ids can spell several words: it has word tokens, SentencePiece
  // pieces, or characters with a space among them.
  bool HasWordBoundaries() const;

 private:
  const Vocabulary* vocabulary_;
  bool has_pieces_;
};

}  // namespace shapeline::nn::internal
