// Finds the files that --data and --test name, before any layout is tried.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "shapeline/recipes/corpus.h"
#include "shapeline/recipes/layouts/file_tally.h"
#include "shapeline/recipes/layouts/listing.h"

namespace shapeline::recipes {

// What --data or --test names.
struct NamedData {
  std::shared_ptr<Listing> listing;
  // Empty, or the folder of the listing that it is.
  std::string folder = {};
  // Empty, or the manifest that it is.
  std::string manifest = {};
  // Below the listing's root: the files that may be records.
  Strings files = {};
};

struct NamedSets {
  NamedData data;
  // It has no listing without --test, and shares that of `data` if it lies
  // there.
  NamedData test;
};

// `tally` hears of the archives that are left out.
absl::StatusOr<NamedSets> ListNamedSets(const DataOptions& options,
                                        const CorpusKind& kind,
                                        FileTally& tally);

// What --validation names. It shares the listing of `data` if it lies there.
absl::StatusOr<NamedData> ListValidationSet(const DataOptions& options,
                                            const CorpusKind& kind,
                                            const NamedData& data);

// The error for a `path` that has no records of this kind.
absl::Status NoFiles(const std::string& path, const Listing& listing,
                     const CorpusKind& kind, const LoaderOptions& options);

}  // namespace shapeline::recipes
