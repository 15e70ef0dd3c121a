#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace shapeline {

// $SHAPELINE_CACHE if that is set, else "shapeline" in the user's cache folder.
std::string DefaultIndexCache();

struct LoaderOptions {
  uint64_t seed = 0;

  // 0 for the smaller of the CPU affinity and the cgroup quota. It never
  // changes a batch.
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
};

// `options` with `rank` and `ranks` from the variables that torchrun, Open MPI
// or Slurm's srun set, tried in that order; unchanged if there are none.
absl::StatusOr<LoaderOptions> WithRankFromEnvironment(LoaderOptions options);

}  // namespace shapeline
