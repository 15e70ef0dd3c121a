#include <algorithm>
#include <utility>

#include "shapeline/pipeline/internal/hash.h"
#include "shapeline/pipeline/internal/node.h"
#include "shapeline/pipeline/internal/permutation.h"

namespace shapeline {
namespace internal {
namespace {

class Shuffled final : public Order {
 public:
  Shuffled(OrderPtr input, uint64_t stage_id)
      : Order(std::max(input->variation(), Variation::kOrder)),
        input_(std::move(input)),
        stage_id_(stage_id) {}

  int64_t Size(Scratch& scratch, uint64_t pass) const override {
    return input_->Size(scratch, pass);
  }

  Visit At(Scratch& scratch, uint64_t pass, int64_t position) const override {
    return input_->At(scratch, pass,
                      Permute(position, Size(scratch, pass),
                              HashOf(scratch.seed(), stage_id_, pass)));
  }

  const Order& Unshuffled() const override { return input_->Unshuffled(); }

 private:
  OrderPtr input_;
  uint64_t stage_id_;
};

}  // namespace
}  // namespace internal

Dataset Dataset::Shuffle(const ShuffleOptions& options, Where where) const {
  const std::string description = internal::Cat("Shuffle(", options.name, ')');
  return internal::AddStage(
      {description}, where, {*this}, [](internal::Node& node) {
        node.spec.row_order = RowOrder::kShuffled;
        node.DrawOrder();
        node.open = [](internal::Opening& opening) {
          internal::Records& records = opening.input();
          records.order = std::make_shared<internal::Shuffled>(
              records.order, opening.node().id);
          return std::move(records);
        };
        return absl::OkStatus();
      });
}

}  // namespace shapeline
