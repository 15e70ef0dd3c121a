#include <utility>

#include "shapeline/pipeline/stages/union.h"

namespace shapeline {
namespace internal {
namespace {

class Concatenated final : public Order {
 public:
  explicit Concatenated(Branches branches)
      : Order(branches.variation()), branches_(std::move(branches)) {}

  int64_t Size(Scratch& scratch, uint64_t pass) const override {
    return Starts(scratch, pass).total();
  }

  Visit At(Scratch& scratch, uint64_t pass, int64_t position) const override {
    const auto [branch, within] = Starts(scratch, pass).Find(position);
    return branches_.At(scratch, branch, pass, within);
  }

 private:
  const Offsets& Starts(Scratch& scratch, uint64_t pass) const {
    if (variation() != Variation::kSize) pass = 0;
    return scratch.Table<Offsets>(this, pass, [&](Scratch& planning) {
      Offsets starts;
      for (int64_t branch = 0; branch < branches_.size(); ++branch) {
        starts.Add(branches_.Size(planning, branch, pass));
      }
      return starts;
    });
  }

  Branches branches_;
};

}  // namespace
}  // namespace internal

Dataset Concat(const std::vector<Dataset>& datasets, Where where) {
  return internal::AddStage(
      {.display = "Concat", .identity = {"Concat"}}, where, datasets,
      [](internal::Node& node) {
        // Or appending in a loop would send each record through every Concat.
        node.flattens = true;
        node.open = [](internal::OpenContext& context) {
          const internal::Branches branches(context);
          return UniteRecords(
              context, branches,
              std::make_shared<internal::Concatenated>(branches));
        };
        return UniteSpecs(node);
      });
}

}  // namespace shapeline
