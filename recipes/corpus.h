// Finding a recipe's files.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/recipes/recipe.h"

namespace shapeline::recipes {

// The files below a folder that have one of the extensions, as paths in
// `field`.
Dataset ListFolder(const std::string& folder, const std::string& field,
                   const std::vector<std::string>& extensions);
Dataset ListAudio(const std::string& folder, const std::string& field);
Dataset ListImages(const std::string& folder, const std::string& field);

// One record that holds this path, which is never taken for a pattern.
Dataset OneFile(const std::string& path, const std::string& field);

// The names of the folders in `folder` that are not hidden, in byte order.
std::vector<std::string> FoldersIn(const std::string& folder);

// The folder of this name, in any letter case, or else where it would be.
std::string FolderNamed(const std::string& parent, const std::string& name);

// All values of a string field.
absl::StatusOr<std::vector<std::string>> ReadStrings(
    const Dataset& dataset, const std::string& field,
    const LoaderOptions& options);

// The lowest rate in a sample of the audio files in `field`, kept from 8 kHz to
// `highest`. Open reports the files that cannot be read.
absl::StatusOr<int> LowestRate(const Dataset& files, const std::string& field,
                               int highest, const LoaderOptions& options);

// What `list` finds in the two folders, or nine tenths and a tenth of one.
DatasetSplit TrainAndTest(
    const DataOptions& options,
    const std::function<Dataset(const std::string& folder)>& list);

}  // namespace shapeline::recipes
