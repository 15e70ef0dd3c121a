#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/open/open_context.h"

namespace shapeline {
namespace internal {
namespace {

class Repeated final : public Order {
 public:
  Repeated(OrderPtr input, int64_t count)
      : Order(input->variation()), input_(std::move(input)), count_(count) {}

  int64_t Size(Scratch& scratch, uint64_t pass) const override {
    return variation() == Variation::kSize
               ? Starts(scratch, pass).total()
               : AxisRule{.multiply = count_}(input_->Size(scratch, 0));
  }

  Visit At(Scratch& scratch, uint64_t pass, int64_t position) const override {
    Offsets::Place place;
    if (variation() == Variation::kSize) {
      place = Starts(scratch, pass).Find(position);
    } else {
      const int64_t size = input_->Size(scratch, 0);
      place = {position / size, position % size};
    }
    return input_->At(scratch, pass * count_ + place.piece, place.within);
  }

  // Expanding first needs no table over all the repetitions.
  OrderPtr Expand(const Expansion& expansion) const override {
    return std::make_shared<Repeated>(input_->Expand(expansion), count_);
  }

 private:
  const Offsets& Starts(Scratch& scratch, uint64_t pass) const {
    return scratch.Table<Offsets>(this, pass, [&](Scratch& planning) {
      Offsets starts;
      for (int64_t i = 0; i < count_; ++i) {
        starts.Add(input_->Size(planning, pass * count_ + i));
      }
      return starts;
    });
  }

  OrderPtr input_;
  int64_t count_;
};

}  // namespace
}  // namespace internal

Dataset Dataset::Repeat(int64_t count, Where where) const {
  const std::string display = internal::Cat("Repeat(", count, ')');
  return internal::AddStage(
      {display, {internal::stage_name::Of("Repeat", count)}}, where, {*this},
      [&](internal::Node& node) {
        if (count < 1) {
          return internal::Invalid(
              "the count must be at least 1; to repeat forever, call NextEpoch "
              "again");
        }
        node.lineage.Reorder(node.identity.name);
        if (count > 1)
          node.lineage.passes = internal::HashOf(node.lineage.passes, count);
        node.open = [count](internal::OpenContext& context) {
          internal::Records& records = context.input();
          records.order =
              std::make_shared<internal::Repeated>(records.order, count);
          return std::move(records);
        };
        return absl::OkStatus();
      });
}

}  // namespace shapeline
