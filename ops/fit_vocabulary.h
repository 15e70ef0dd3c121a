#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/dataset.h"
#include "shapeline/pipeline/vocabulary.h"

namespace shapeline {

struct FitVocabularyOptions {
  VocabularyOptions vocabulary = {};
  // Leave out rarer tokens.
  int64_t min_count = 1;
  // Keep the commonest tokens, up to this many ids in all; 0 for no limit.
  int64_t max_size = 0;
  // How the dataset is opened. Its `progress` also hears of the batches read.
  LoaderOptions loader = {};
};

// Reads a string[] field of every record of an unbatched dataset, and numbers
// its tokens in byte order:
//
//   FitVocabulary(lines, "text", {.vocabulary = {.unit = TokenUnit::kCharacter,
//                                                .blank = true}});
absl::StatusOr<Vocabulary> FitVocabulary(
    const Dataset& dataset, std::string_view field,
    const FitVocabularyOptions& options = {}, Where where = Where::current());

}  // namespace shapeline
