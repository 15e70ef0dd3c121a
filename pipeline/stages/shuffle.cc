#include <algorithm>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/open/open_context.h"
#include "shapeline/pipeline/internal/plan/local_order.h"
#include "shapeline/pipeline/internal/plan/permutation.h"
#include "shapeline/pipeline/internal/plan/source_order.h"
#include "shapeline/pipeline/stages/shuffle_cost.h"

namespace shapeline {
namespace internal {
namespace {

class Shuffled final : public Order {
 public:
  Shuffled(OrderPtr input, uint64_t stage_seed)
      : Order(std::max(input->variation(), Variation::kOrder)),
        input_(std::move(input)),
        stage_seed_(stage_seed) {}

  int64_t Size(Scratch& scratch, uint64_t pass) const override {
    return input_->Size(scratch, pass);
  }

  Visit At(Scratch& scratch, uint64_t pass, int64_t position) const override {
    return input_->At(scratch, pass,
                      Permute(position, Size(scratch, pass),
                              HashOf(scratch.seed(), stage_seed_, pass)));
  }

  void AtEach(Scratch& scratch, uint64_t pass,
              absl::Span<Visit> visits) const override {
    PermuteIds(visits, Size(scratch, pass),
               HashOf(scratch.seed(), stage_seed_, pass));
    input_->AtEach(scratch, pass, visits);
  }

  const Order& Unshuffled() const override { return input_->Unshuffled(); }

 private:
  OrderPtr input_;
  uint64_t stage_seed_;
};

absl::Status CheckShuffleOptions(const ShuffleOptions& options) {
  constexpr int64_t kMostStreams = 1 << 20;
  if (options.sources < 0) return Invalid("`sources` cannot be negative");
  if (options.window < 0) return Invalid("`window` cannot be negative");
  if (options.window > 0 && options.sources > 0) {
    return Invalid("give `sources` or a `window`, but not both");
  }
  if (options.streams < 1 || options.streams > kMostStreams) {
    return Invalid("`streams` must be from 1 to ", kMostStreams);
  }
  if (options.window == 0 && options.streams != ShuffleOptions().streams) {
    return Invalid("`streams` needs a `window`");
  }
  return absl::OkStatus();
}

absl::StatusOr<Records> OpenShuffle(OpenContext& context,
                                    const ShuffleOptions& options) {
  int64_t sources = options.sources;
  SL_RETURN_IF_ERROR(CheckShuffleCost(context, /*by_sources=*/sources > 0));
  Records& records = context.input();
  const uint64_t stage_seed = context.hashes().seed;
  records.windowed_by = options.window > 0 ? context.node().label : "";
  if (options.window > 0) {
    records.order = ShuffleInWindows(records.order, options.window,
                                     options.streams, stage_seed);
  } else if (sources == 0 || records.count == 0 ||
             records.keys(0).positions.rank() == 0) {
    // Records that are no parts are each a source of their own.
    records.order = std::make_shared<Shuffled>(records.order, stage_seed);
  } else {
    sources = std::min(sources, records.count);
    records.order = ShuffleBySources(records, sources, stage_seed);
    records.sources = std::max(records.sources, sources);
  }
  return std::move(records);
}

}  // namespace
}  // namespace internal

Dataset Dataset::Shuffle(const ShuffleOptions& options, Where where) const {
  using internal::Cat;
  std::vector<std::string> shown;
  if (!options.name.empty()) shown.push_back(options.name);
  if (options.sources != 0) shown.push_back(Cat("sources=", options.sources));
  if (options.window != 0) {
    shown.push_back(
        Cat("window=", options.window, ", streams=", options.streams));
  }
  const std::string display = Cat("Shuffle(", internal::Join(shown, ", "), ')');
  return internal::AddStage(
      {display, {internal::stage_name::Shuffle(options)}}, where, {*this},
      [&](internal::Node& node) {
        SL_RETURN_IF_ERROR(internal::CheckShuffleOptions(options));
        node.spec.row_order = RowOrder::kShuffled;
        node.lineage.DrawOrder();
        node.open = [options](internal::OpenContext& context) {
          return internal::OpenShuffle(context, options);
        };
        return absl::OkStatus();
      });
}

}  // namespace shapeline
