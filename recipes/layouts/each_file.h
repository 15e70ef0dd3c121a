// Looking at many files at once, so that slow storage is not waited for in
// turn.
#pragma once

#include <cstddef>
#include <functional>
#include <type_traits>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/loader_options.h"
#include "shapeline/recipes/layouts/names.h"

namespace shapeline::recipes {

// Calls `visit` with each index into `paths`, on the threads of a loader with
// these options. So OpenFile, ReadAudioInfo and the like use its storage, and a
// failure of that storage is the error. No path may repeat.
absl::StatusOr<StorageCounts> ForEachFile(
    const Strings& paths, const LoaderOptions& options,
    const std::function<void(size_t)>& visit);

// What `read(path)` gives for each.
template <typename Read,
          typename Result = std::invoke_result_t<Read, const std::string&>>
absl::StatusOr<std::vector<Result>> ReadEach(const Strings& paths,
                                             const LoaderOptions& options,
                                             const Read& read) {
  std::vector<Result> results(paths.size());
  const absl::StatusOr<StorageCounts> done = ForEachFile(
      paths, options, [&](size_t i) { results[i] = read(paths[i]); });
  if (!done.ok()) return done.status();
  return results;
}

// As ForEachFile, for a `visit` that opens loaders of its own. It is to give
// them the options that it gets.
absl::Status ForEachWithLoader(
    const Strings& paths, const LoaderOptions& options,
    const std::function<void(size_t, const LoaderOptions&)>& visit);

}  // namespace shapeline::recipes
