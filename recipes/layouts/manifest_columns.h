// Working out a manifest's form and columns from its first lines.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/io/read_manifest.h"
#include "shapeline/recipes/layouts/layout.h"

namespace shapeline::recipes {

// What a recipe reads from a manifest.
struct ManifestFields {
  // Gets the path, as "audio".
  std::string file;
  // "label" or "text".
  std::string value;
  // Whether rows may be segments of their files, as in NeMo's manifests. If any
  // has an offset, records also get "start" and "duration", in seconds as text.
  bool segments = false;
};

struct ManifestColumns {
  // Those of a list without a header are named by their number, from 1.
  Strings names = {};
  bool header = true;
  char delimiter = 0;
  std::string file = {};
  std::string value = {};
  // Empty, or the columns that give each row's split, and its start and
  // duration in its file.
  std::string split = {};
  std::string offset = {};
  std::string duration = {};
  // Empty, or a column that may be such a start, or a clip's place in the
  // recording that it was cut from.
  std::string start = {};
  // Whether the value's column was taken only as there is no other.
  bool by_elimination = false;

  // Reads the file's and the value's column into their fields, and each of
  // `more` into a field of its own name.
  ReadManifestOptions Options(const ManifestFields& fields,
                              ColumnType file_type,
                              const Strings& more = {}) const;

  std::string Describe(const ManifestFields& fields) const;
};

// kNotFound if the file is no such list. `is_file` says whether a cell names a
// file of the corpus.
absl::StatusOr<ManifestColumns> FindColumns(
    const std::string& path, const ManifestFields& fields,
    const CorpusPart& part, const LoaderOptions& loader,
    const std::function<bool(const std::string&)>& is_file);

// The key of the label or text in `objects`, a few JSON files such as `path`.
absl::StatusOr<std::string> FindJsonKey(const std::string& path,
                                        const std::string& objects,
                                        const ManifestFields& fields,
                                        const CorpusPart& part);

}  // namespace shapeline::recipes
