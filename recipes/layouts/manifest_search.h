// Finding the manifests of a part of a corpus.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "shapeline/recipes/layouts/file_index.h"
#include "shapeline/recipes/layouts/manifest_columns.h"

namespace shapeline::recipes {

struct Manifest {
  std::string path;
  // Below the listing's root, or empty if it lies elsewhere.
  std::string name;
  SplitName split = SplitName::kNone;
  ManifestColumns columns = {};
};

Strings PathsOf(absl::Span<const Manifest> manifests);

// By its extension.
bool MayBeManifest(const std::string& path);

// The one that the user named, the one that fits, or else one for each folder,
// as LibriSpeech has for each chapter.
absl::StatusOr<std::vector<Manifest>> FindManifests(
    const CorpusPart& part, const ManifestFields& fields,
    const FileIndex& index);

// The error that lets the user choose one of them.
absl::Status SeveralManifests(const CorpusPart& part,
                              const ManifestFields& fields,
                              const std::vector<Manifest>& manifests);

}  // namespace shapeline::recipes
