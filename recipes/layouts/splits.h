// Finding a corpus's own training, validation and test files.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/recipes/layouts/layout.h"

namespace shapeline::recipes {

// What a folder's or file's name says, as in "dev-clean" or "ptb.train".
SplitName SplitNamed(const std::string& name);

// "training", "validation" or "test".
std::string InWords(SplitName split);

struct SplitFiles {
  std::vector<CorpusFile> files;
  // The folders that hold them, or for names a few of the files.
  Strings places;
};
using Splits = std::map<SplitName, SplitFiles>;

// Empty if the paths show no split. Otherwise there are training files and
// others, and kNone has those that belong to no split. `choice` is --split.
absl::StatusOr<Splits> FindSplits(const std::string& root, const Strings& paths,
                                  const std::string& choice);

}  // namespace shapeline::recipes
