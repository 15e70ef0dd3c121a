#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "shapeline/storage/options.h"

namespace shapeline {

// $SHAPELINE_CACHE if that is set, else "shapeline" in the user's cache folder.
std::string DefaultIndexCache();

// How far Open has come in one pass over a stage's records. A graph takes
// several passes, of which those that read files are the long ones.
struct OpenProgress {
  // With the line that added it.
  std::string stage = {};
  int64_t done = 0;
  // 0 while files are being listed.
  int64_t total = 0;
};

struct LoaderOptions {
  uint64_t seed = 0;

  // 0 for the smaller of the CPU affinity and the cgroup quota. It never
  // changes a batch. Unless it is 1, more are added while they would only wait
  // for slow storage.
  int threads = 0;

  // This process's place among those that share each epoch.
  int rank = 0;
  int ranks = 1;

  // The most memory for batches that are loaded ahead. One batch always is.
  int64_t prefetch_bytes = int64_t{256} << 20;

  // How many bad records to skip on this rank before failing. Those that Open
  // finds leave the plan, with their partners; later ones become filler.
  int64_t skip_bad = 0;

  // The folder that keeps what Open measures, so that the next Open reads no
  // headers. Empty for none. Trouble with it costs time and nothing else.
  std::string index_cache = DefaultIndexCache();

  // A file from Loader::SaveIndex. Open takes listings and measurements from
  // it, and touches none of the files that it covers.
  std::string trusted_index = {};

  // Called now and then by Open, on the thread that called it, and at the end
  // of each pass with `done` equal to `total`. If it throws, Open fails.
  std::function<void(const OpenProgress&)> progress = {};

  // Picks further errors that `skip_bad` must not skip, beside those of
  // IsFatal; for example, all with an ExceptionOf. Called from many threads at
  // once.
  std::function<bool(const absl::Status& error)> is_fatal = {};

  // Beyond this size, `index_cache` loses its least recently used files.
  int64_t index_cache_bytes = int64_t{4} << 30;

  StorageOptions storage = {};
};

// `options` with `rank` and `ranks` from the variables that torchrun, Open MPI
// or Slurm's srun set, tried in that order; unchanged if there are none.
absl::StatusOr<LoaderOptions> WithRankFromEnvironment(LoaderOptions options);

}  // namespace shapeline
