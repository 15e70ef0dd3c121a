#include "shapeline/recipes/layouts/each_file.h"

#include <algorithm>
#include <numeric>

#include "shapeline/pipeline/sources.h"

namespace shapeline::recipes {

absl::StatusOr<StorageCounts> ForEachFile(
    const Strings& paths, const LoaderOptions& options,
    const std::function<void(size_t)>& visit) {
  if (paths.empty()) return StorageCounts();
  std::vector<int64_t> indices(paths.size());
  std::iota(indices.begin(), indices.end(), 0);
  const auto step = [&](int64_t index) {
    visit(index);
    return 0;
  };
  absl::StatusOr<Loader> loader =
      FromVector(indices, {.field = "file", .keys = paths})
          .Map("file", step, {.name = "Read"})
          .Batch(16, {.remainder = Remainder::kShort})
          .Open({.threads = options.threads,
                 .index_cache = "",
                 .storage = options.storage});
  if (!loader.ok()) return loader.status();
  OpenProgress files = {"Reading", 0, std::ssize(paths)};
  for (const absl::StatusOr<Batch>& batch : loader->NextEpoch()) {
    if (!batch.ok()) return batch.status();
    files.done += batch->step_rows();
    if (options.progress) options.progress(files);
  }
  return loader->report().storage;
}

absl::Status ForEachWithLoader(
    const Strings& paths, const LoaderOptions& options,
    const std::function<void(size_t, const LoaderOptions&)>& visit) {
  if (paths.size() == 1) {
    visit(0, options);
    return absl::OkStatus();
  }
  // The outer loader cannot see that the inner ones wait, and adds no threads.
  constexpr size_t kMostThreads = 32;
  LoaderOptions outer = options;
  if (options.threads != 1)
    outer.threads = static_cast<int>(std::min(paths.size(), kMostThreads));
  LoaderOptions inner = options;
  inner.threads = 1;
  inner.progress = nullptr;
  return ForEachFile(paths, outer, [&](size_t i) { visit(i, inner); }).status();
}

}  // namespace shapeline::recipes
