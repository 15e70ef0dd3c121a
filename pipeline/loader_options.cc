#include "shapeline/pipeline/loader_options.h"

#include <cstdlib>
#include <utility>

#include "absl/strings/numbers.h"
#include "shapeline/base/errors.h"

namespace shapeline {

using internal::Cat;

std::string DefaultIndexCache() {
  if (const char* own = std::getenv("SHAPELINE_CACHE")) return own;
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache && *cache) {
    return Cat(cache, "/shapeline");
  }
  const char* home = std::getenv("HOME");
  return home && *home ? Cat(home, "/.cache/shapeline") : "";
}

absl::StatusOr<LoaderOptions> WithRankFromEnvironment(LoaderOptions options) {
  // Innermost launcher first. SLURM_NTASKS is no use: a batch script has it
  // too.
  constexpr std::pair<const char*, const char*> kLaunchers[] = {
      {"RANK", "WORLD_SIZE"},
      {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
      {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};
  for (const auto& [rank_name, ranks_name] : kLaunchers) {
    const char* rank = std::getenv(rank_name);
    const char* ranks = std::getenv(ranks_name);
    if (rank == nullptr || ranks == nullptr) continue;
    if (!absl::SimpleAtoi(rank, &options.rank) ||
        !absl::SimpleAtoi(ranks, &options.ranks) || options.rank < 0 ||
        options.rank >= options.ranks) {
      return internal::Invalid(rank_name, '=', internal::Quote(rank), " and ",
                               ranks_name, '=', internal::Quote(ranks),
                               " are not a rank and a number of ranks");
    }
    break;
  }
  return options;
}

}  // namespace shapeline
