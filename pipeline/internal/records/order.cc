#include "shapeline/pipeline/internal/records/order.h"

#include <utility>

#include "shapeline/pipeline/internal/records/offsets.h"

namespace shapeline::internal {
namespace {

class Identity final : public Order {
 public:
  explicit Identity(int64_t count)
      : Order(Variation::kNothing), count_(count) {}

  int64_t Size(Scratch&, uint64_t) const override { return count_; }
  Visit At(Scratch&, uint64_t pass, int64_t position) const override {
    return {position, pass};
  }
  void AtEach(Scratch&, uint64_t pass,
              absl::Span<Visit> visits) const override {
    for (Visit& visit : visits) visit.pass = pass;
  }
  bool identity() const override { return true; }
  OrderPtr Expand(const Expansion& expansion) const override {
    return expansion.drawn ? Order::Expand(expansion)
                           : IdentityOrder(expansion.count);
  }

 private:
  int64_t count_;
};

class Expanded final : public Order {
 public:
  Expanded(OrderPtr parents, Expansion expansion)
      : Order(expansion.drawn || parents->variation() >= Variation::kMembers
                  ? Variation::kSize
                  : parents->variation()),
        parents_(std::move(parents)),
        expansion_(std::move(expansion)) {}

  int64_t Size(Scratch& scratch, uint64_t pass) const override {
    return Starts(scratch, variation() == Variation::kSize ? pass : 0).total();
  }

  Visit At(Scratch& scratch, uint64_t pass, int64_t position) const override {
    const auto [parent, within] =
        Starts(scratch, variation() == Variation::kNothing ? 0 : pass)
            .Find(position);
    Visit visit = parents_->At(scratch, pass, parent);
    visit.id = expansion_.ids(scratch, visit).begin + within;
    return visit;
  }

  OrderWindows Windows(Scratch& scratch, uint64_t pass) const override {
    const OrderWindows before = parents_->Windows(scratch, pass);
    OrderWindows after = {.streams = before.streams};
    for (int64_t i = 0; i < before.positions.pieces(); ++i) {
      after.positions.Add(
          Starts(scratch, pass).start(before.positions.start(i + 1)) -
          after.positions.total());
    }
    return after;
  }

  OrderPtr Expand(const Expansion& expansion) const override {
    if (!expansion_.kept || !expansion.kept) return Order::Expand(expansion);
    return parents_->Expand(Expansion::Keeping(
        std::make_shared<Selection>(expansion_.kept->Select(*expansion.kept))));
  }

 private:
  const Offsets& Starts(Scratch& scratch, uint64_t pass) const {
    return scratch.Table<Offsets>(this, pass, [&](Scratch& planning) {
      Offsets starts;
      const int64_t size = parents_->Size(planning, pass);
      for (int64_t position = 0; position < size; ++position) {
        const Interval ids =
            expansion_.ids(planning, parents_->At(planning, pass, position));
        starts.Add(ids.end - ids.begin);
      }
      return starts;
    });
  }

  OrderPtr parents_;
  Expansion expansion_;
};

}  // namespace

Expansion Expansion::Keeping(const SelectionPtr& kept) {
  return {.ids = [kept](Scratch&,
                        const Visit& visit) { return kept->IndexOf(visit.id); },
          .count = kept->size(),
          .kept = kept};
}

void Order::AtEach(Scratch& scratch, uint64_t pass,
                   absl::Span<Visit> visits) const {
  for (Visit& visit : visits) visit = At(scratch, pass, visit.id);
}

OrderPtr Order::Expand(const Expansion& expansion) const {
  return std::make_shared<Expanded>(shared_from_this(), expansion);
}

OrderPtr IdentityOrder(int64_t count) {
  return std::make_shared<Identity>(count);
}

}  // namespace shapeline::internal
