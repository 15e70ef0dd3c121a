// The one place where a recipe asks which files there are.
#pragma once

#include <map>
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
  // Whether one file was named, or an archive that holds just one.
  bool one_file = false;
  // Counts what was left out, such as hidden files.
  Report report;

  bool Has(const std::string& name) const;
};

// `given` is a folder, a file or a glob, as for ListFiles. The paths lack a
// URL's secrets, so only loaders with the same listing cache can read them.
absl::StatusOr<Listing> ListCorpus(const std::string& given,
                                   const LoaderOptions& options);

// By path.
using ArchiveErrors = std::map<std::string, absl::Status>;

// Replaces each tar and zip file by the files in it, and returns those that
// cannot be listed. A compressed tar beside a .tar of its name stays a file.
absl::StatusOr<ArchiveErrors> EnterArchives(Listing& listing,
                                            const LoaderOptions& options);

// Whether any of the names lies in `folder`, which ends in a slash.
bool HasFolder(const Strings& sorted, const std::string& folder);

// Whether it is a file of a server that cannot list the folder around it.
bool IsOneFileOverHttp(const Listing& listing);

void AddCounts(const StorageCounts& more, StorageCounts& counts);

// Whether a report's warning is about all the loaders of a listing cache.
bool IsAboutStorage(const std::string& warning);

}  // namespace shapeline::recipes
