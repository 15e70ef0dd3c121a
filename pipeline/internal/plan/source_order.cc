#include "shapeline/pipeline/internal/plan/source_order.h"

#include <algorithm>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/plan/permutation.h"

namespace shapeline::internal {
namespace {

class SourceOrder final : public Order {
 public:
  SourceOrder(const Records& records, int64_t sources, uint64_t stage_seed)
      : Order(std::max(records.order->variation(), Variation::kOrder)),
        input_(records.order),
        keys_(records.keys),
        sources_(sources),
        stage_seed_(stage_seed) {}

  int64_t Size(Scratch& scratch, uint64_t pass) const override {
    return input_->Size(scratch, pass);
  }

  Visit At(Scratch& scratch, uint64_t pass, int64_t position) const override {
    const Layout& layout = scratch.Table<Layout>(
        this, pass, [&](Scratch& planning) { return LayOut(planning, pass); });
    const Offsets& dealt = layout.dealt;
    const int64_t first = dealt.Find(position).piece / sources_ * sources_;
    const int64_t begin = dealt.start(first);
    const int64_t end = dealt.start(std::min(first + sources_, dealt.pieces()));
    const auto [source, part] =
        dealt.Find(begin + Permute(position - begin, end - begin,
                                   HashOf(layout.key, first)));
    return Unshuffled().At(scratch, pass, layout.firsts[source] + part);
  }

  const Order& Unshuffled() const override { return input_->Unshuffled(); }

 private:
  // One pass's sources, in the order in which they are dealt to groups.
  struct Layout {
    uint64_t key;
    Offsets dealt = {};
    std::vector<int64_t> firsts = {};  // Their positions in Unshuffled().
  };

  Layout LayOut(Scratch& planning, uint64_t pass) const {
    Offsets found;
    for (const int64_t size = Size(planning, pass); found.total() < size;) {
      found.Add(CountParts(planning, pass, found.total(), size));
    }
    Layout layout = {HashOf(planning.seed(), stage_seed_, pass)};
    for (int64_t i = 0; i < found.pieces(); ++i) {
      const int64_t source = Permute(i, found.pieces(), layout.key);
      layout.dealt.Add(found.size(source));
      layout.firsts.push_back(found.start(source));
    }
    return layout;
  }

  // Of the source that starts at `first`, without looking at them all.
  int64_t CountParts(Scratch& planning, uint64_t pass, int64_t first,
                     int64_t size) const {
    const Visit start = Unshuffled().At(planning, pass, first);
    const uint64_t name = keys_(start.id).Hash(0);
    const auto has_part = [&](int64_t part) {
      if (first + part >= size) return false;
      const Visit visit = Unshuffled().At(planning, pass, first + part);
      return visit.pass == start.pass && visit.id == start.id + part &&
             keys_(visit.id).Hash(0) == name;
    };
    int64_t last = 0;
    int64_t step = 1;
    for (; has_part(last + step); step *= 2) last += step;
    while ((step /= 2) > 0) {
      if (has_part(last + step)) last += step;
    }
    return last + 1;
  }

  OrderPtr input_;
  Keys keys_;
  int64_t sources_;
  uint64_t stage_seed_;
};

}  // namespace

OrderPtr ShuffleBySources(const Records& records, int64_t sources,
                          uint64_t stage_seed) {
  return std::make_shared<SourceOrder>(records, sources, stage_seed);
}

}  // namespace shapeline::internal
