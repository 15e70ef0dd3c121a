// Reading paths, labels and texts ahead of training.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/dataset.h"
#include "shapeline/recipes/layouts/names.h"

namespace shapeline::recipes {

// For LoaderOptions::skip_bad.
inline constexpr int64_t kAnyNumberOfBadRecords = int64_t{1} << 40;

// Calls `read` with options that skip all bad records: the loaders for training
// and testing meet them again, and they are counted there. If it fails even so,
// the error lists them, as they are the likely cause.
template <typename Read>
auto SkippingBadRecords(LoaderOptions options, const Read& read) {
  options.skip_bad = kAnyNumberOfBadRecords;
  auto lenient = read(options);
  if (lenient.ok() || IsFatal(lenient.status())) return lenient;
  options.skip_bad = 0;
  auto strict = read(options);
  if (strict.ok()) return lenient;
  return strict;
}

// For each of these string fields, its values in all records that are not bad.
absl::StatusOr<std::vector<Strings>> ReadColumns(const Dataset& dataset,
                                                 const Strings& fields,
                                                 const LoaderOptions& options,
                                                 Report* report = nullptr);
absl::StatusOr<Strings> ReadStrings(const Dataset& dataset,
                                    const std::string& field,
                                    const LoaderOptions& options);

// The same with just these options.
absl::StatusOr<std::vector<Strings>> LoadColumns(const Dataset& dataset,
                                                 const Strings& fields,
                                                 const LoaderOptions& options,
                                                 Report* report = nullptr);

}  // namespace shapeline::recipes
