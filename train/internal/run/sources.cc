#include "shapeline/train/internal/run/sources.h"

#include <algorithm>
#include <vector>

#include "shapeline/pipeline/internal/interface/trainer.h"

namespace shapeline::nn::internal {

absl::Status CheckLoaderRank(const Loader& loader, const Ranks& ranks) {
  const LoaderOptions& opened =
      shapeline::internal::LoaderAccess::Options(loader);
  if (ranks.count() == 1 ||
      (opened.rank == ranks.rank() && opened.ranks == ranks.count())) {
    return absl::OkStatus();
  }
  return Invalid("the loader is for rank ", opened.rank, " of ", opened.ranks,
                 ", but the trainer for rank ", ranks.rank(), " of ",
                 ranks.count(),
                 "; give Open the communicator's rank and ranks");
}

absl::Status RewindEpoch(Loader& loader, Ranks& ranks) {
  LoaderState start = loader.state();
  std::vector<double> epochs(ranks.count());
  epochs[ranks.rank()] = static_cast<double>(start.epoch);
  SL_RETURN_IF_ERROR(ranks.AllReduce(absl::MakeSpan(epochs), "epochs"));
  start.epoch = static_cast<int64_t>(std::ranges::max(epochs));
  start.consumed = 0;
  return start == loader.state() ? absl::OkStatus() : loader.Resume(start);
}

std::optional<Batch> PeekNextBatch(const BatchSource& source,
                                   const TrainerConfig& config) {
  const auto* const loader = dynamic_cast<const Loader*>(&source);
  if (!config.uploads_ahead() || loader == nullptr) return std::nullopt;
  return shapeline::internal::LoaderAccess::Peek(*loader);
}

}  // namespace shapeline::nn::internal
