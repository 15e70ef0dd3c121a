// Archives that are not read as they were given, and what to say about them.
#pragma once

#include <functional>
#include <string>

#include "absl/status/status.h"
#include "shapeline/recipes/layouts/file_tally.h"
#include "shapeline/recipes/layouts/listing.h"

namespace shapeline::recipes {

// The path of the first archive that `path` leads into, or empty.
std::string ArchiveAround(const std::string& path);

// "x.tar" for "x.tar.gz" if the listing has both, entered or not. Else empty.
std::string PlainTarOf(const Listing& listing, const std::string& name);

// Refuses x.tar beside x.zip, which would give each record twice. `flag` is the
// one that named the listing.
absl::Status CheckArchiveNames(const Listing& listing, const std::string& flag);

// Where the listing is of one archive that holds just one folder, makes that
// the root, so that keys are as when it is unpacked.
void EnterOnlyFolder(Listing& listing);

// Accounts for the archives that were not entered. Refuses those with records
// that the loose files lack, as either may be the corpus.
absl::Status LeaveOutArchives(
    const Listing& listing, const std::string& flag,
    const std::function<bool(const std::string&)>& is_record,
    const LoaderOptions& options, FileTally& tally);

// For a listing without records: an error about an archive that lies in another
// or lacks its extension, if there is one.
absl::Status CheckForUnreadArchives(const Listing& listing,
                                    const LoaderOptions& options);

}  // namespace shapeline::recipes
