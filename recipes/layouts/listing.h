// The one place where a recipe asks which files there are.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/loader_options.h"
#include "shapeline/pipeline/report.h"
#include "shapeline/recipes/layouts/names.h"

namespace shapeline::recipes {

struct Listing {
  // Empty, or with a closing slash. A file's path is this and then its name.
  std::string root;
  // In byte order.
  Strings names;
  // False where a file or a glob was named, so that each file was asked for.
  bool whole_folder = true;
  // Counts what was left out, such as hidden files.
  Report report;

  bool Has(const std::string& name) const;
};

// `path` is a folder, a file or a glob, as for ListFiles.
absl::StatusOr<Listing> ListCorpus(const std::string& path,
                                   const LoaderOptions& options);

}  // namespace shapeline::recipes
