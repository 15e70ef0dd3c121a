#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/dataset.h"
#include "shapeline/pipeline/op.h"
#include "shapeline/pipeline/vocabulary.h"

namespace shapeline {

struct FitVocabularyOptions {
  // How the dataset is opened.
  LoaderOptions loader = {};
};

// Reads a string[] field of every record of an unbatched dataset, and numbers
// its distinct values in byte order.
absl::StatusOr<Vocabulary> FitVocabulary(
    const Dataset& dataset, std::string_view field,
    const FitVocabularyOptions& options = {}, Where where = Where::current());

// string[] -> i32[] in [0, vocabulary.size()), with the vocabulary in its spec.
// Open finds the records whose label is not in it; they are bad.
OpPtr Encode(Vocabulary vocabulary);

}  // namespace shapeline
