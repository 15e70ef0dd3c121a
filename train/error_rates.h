// Word and character error rates: the fewest substitutions, deletions and
// insertions that turn a reference into a hypothesis, over the reference's
// length. Texts are UTF-8, and are compared as they are, so case, punctuation
// and Unicode form count. Words end at any run of Unicode white space.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "shapeline/pipeline/vocabulary.h"

namespace shapeline::nn {

// Of one pair, or added up over a corpus.
struct ErrorCount {
  int64_t edits = 0;
  // Of the references.
  int64_t length = 0;

  // It may exceed 1. Where the references are empty, it is the number of edits.
  double rate() const;

  ErrorCount& operator+=(const ErrorCount& more);
  bool operator==(const ErrorCount&) const = default;
};

ErrorCount CountWordErrors(std::string_view reference,
                           std::string_view hypothesis);
// In code points, with one space between words and none around them.
ErrorCount CountCharacterErrors(std::string_view reference,
                                std::string_view hypothesis);
ErrorCount CountTokenErrors(absl::Span<const int32_t> reference,
                            absl::Span<const int32_t> hypothesis);

// Of a corpus: all edits over all words or characters, not the mean of each
// text's rate. There must be one hypothesis for each reference.
absl::StatusOr<double> WordErrorRate(absl::Span<const std::string> references,
                                     absl::Span<const std::string> hypotheses);
absl::StatusOr<double> CharacterErrorRate(
    absl::Span<const std::string> references,
    absl::Span<const std::string> hypotheses);

// The words that these ids spell, with one space between them. If any token of
// the vocabulary starts with "▁" (U+2581), its tokens are SentencePiece pieces,
// and that mark alone starts a word. Otherwise they are joined as by
// Vocabulary::Decode.
std::string DecodeWords(const Vocabulary& vocabulary,
                        absl::Span<const int32_t> ids);

}  // namespace shapeline::nn
