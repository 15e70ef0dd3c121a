// Understanding a corpus as it was downloaded: which files are records, in
// which layout, and which are for testing.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/recipes/layouts/layout.h"
#include "shapeline/recipes/layouts/strings.h"
#include "shapeline/recipes/recipe.h"

namespace shapeline::recipes {

Strings AudioExtensions();
Strings ImageExtensions();

// What a recipe can read.
struct CorpusKind {
  Strings extensions;
  // Of two that fit equally well, the first is taken.
  std::vector<Layout> layouts;
  // Whether records are running text. Then a README is none of them, a file
  // that is named may have any extension, and the recipe itself holds out a
  // tenth.
  bool running_text = false;
};

struct Corpus {
  Reading train;
  // Empty if a tenth of `train` is to be held out.
  std::optional<Reading> test;
  Understanding understanding;
  // Whether a tenth of `train` is left out although there is a `test`.
  bool leaves_out_tenth = false;

  // What `make` gives for the two, or nine tenths and a tenth of one.
  DatasetSplit TrainAndTest(const std::function<Dataset(const Reading&)>& make =
                                &Reading::Records) const;
};

// Lists --data once, and --test and --validation once unless they lie within.
// It reads manifests and a few headers, but decodes nothing.
absl::StatusOr<Corpus> Understand(const DataOptions& options,
                                  const CorpusKind& kind);

// Validation data is read as test data is, so its errors need its own flag.
absl::Status AboutValidationData(const absl::Status& error);

// Files in `field`, whose texts are in a manifest or in a .txt for each.
CorpusKind WithTranscripts(const std::string& field, const Strings& extensions);

// The records of such a corpus, with the text itself in "text".
Dataset Transcribed(const Reading& reading);

// FitVocabulary, over the records that are not bad.
absl::StatusOr<Vocabulary> FitTokens(const Dataset& records,
                                     const std::string& field,
                                     const VocabularyOptions& vocabulary,
                                     const LoaderOptions& options);

// One record that holds this path, which is never taken for a pattern.
Dataset OneFile(const std::string& path, const std::string& field);

// The lowest rate in a sample of the audio files in `field`, kept from 8 kHz to
// `highest`. Open reports the files that cannot be read.
absl::StatusOr<int> LowestRate(const Dataset& files, const std::string& field,
                               int highest, const LoaderOptions& options);

}  // namespace shapeline::recipes
