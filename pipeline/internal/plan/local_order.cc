#include "shapeline/pipeline/internal/plan/local_order.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/plan/permutation.h"

namespace shapeline::internal {
namespace {

constexpr int64_t kRunsInWindow = 8;

// Where piece `index` starts, of so many about equal pieces of `size`.
int64_t StartOfPiece(int64_t index, int64_t pieces, int64_t size) {
  return static_cast<int64_t>(absl::int128(size) * index / pieces);
}

class LocalOrder final : public Order {
 public:
  LocalOrder(OrderPtr input, int64_t window, int64_t streams,
             uint64_t stage_seed)
      : Order(std::max(input->variation(), Variation::kOrder)),
        input_(std::move(input)),
        window_(window),
        streams_(streams),
        stage_seed_(stage_seed) {}

  int64_t Size(Scratch& scratch, uint64_t pass) const override {
    return input_->Size(scratch, pass);
  }

  Visit At(Scratch& scratch, uint64_t pass, int64_t position) const override {
    const Layout& layout = LayoutOf(scratch, pass);
    const auto [window, within] = layout.windows.Find(position);
    const auto [run, offset] =
        layout.runs.Find(layout.windows.start(window) +
                         Permute(within, layout.windows.size(window),
                                 HashOf(layout.key, window)));
    return Unshuffled().At(scratch, pass,
                           (layout.firsts[run] + offset) % layout.runs.total());
  }

  OrderWindows Windows(Scratch& scratch, uint64_t pass) const override {
    return {LayoutOf(scratch, pass).windows, streams_};
  }

  const Order& Unshuffled() const override { return input_->Unshuffled(); }

 private:
  struct Layout {
    uint64_t key;
    Offsets windows = {};
    Offsets runs = {};                 // In the order in which they are dealt.
    std::vector<int64_t> firsts = {};  // Their positions in Unshuffled().
  };

  const Layout& LayoutOf(Scratch& scratch, uint64_t pass) const {
    return scratch.Table<Layout>(
        this, pass, [&](Scratch& planning) { return LayOut(planning, pass); });
  }

  Layout LayOut(Scratch& planning, uint64_t pass) const {
    Layout layout = {HashOf(planning.seed(), stage_seed_, pass)};
    const int64_t size = Size(planning, pass);
    if (size == 0) return layout;
    // Each stream gets as many windows, so that few are cut in two.
    const int64_t windows =
        std::min(((size - 1) / window_ / streams_ + 1) * streams_, size);
    // Or the same neighbours would share a run in every epoch.
    const auto shift = static_cast<int64_t>(HashOf(layout.key) % size);
    const int64_t runs = std::min(kRunsInWindow, size / windows);
    for (int64_t window = 0; window < windows; ++window) {
      for (int64_t run = 0; run < runs; ++run) {
        // The data is `runs` stripes, and each window has a run from each.
        const int64_t dealt =
            run * windows +
            Permute(window, windows, HashOf(layout.key, run, 0));
        const int64_t first = StartOfPiece(dealt, windows * runs, size);
        layout.runs.Add(StartOfPiece(dealt + 1, windows * runs, size) - first);
        layout.firsts.push_back(first + shift);
      }
      layout.windows.Add(layout.runs.total() - layout.windows.total());
    }
    return layout;
  }

  OrderPtr input_;
  int64_t window_;
  int64_t streams_;
  uint64_t stage_seed_;
};

class InterleavedSchedule final : public Schedule {
 public:
  explicit InterleavedSchedule(SchedulePtr by_window)
      : by_window_(std::move(by_window)), locality_(by_window_->locality()) {
    locality_.span *= locality_.streams;
  }

  int64_t size() const override { return by_window_->size(); }
  Locality locality() const override { return locality_; }
  Counts counts() const override { return by_window_->counts(); }

  Work WorkOf(int64_t batch) const override {
    return by_window_->WorkOf(ByWindow(batch));
  }

  void Rows(Scratch& scratch, int64_t batch, RowPlan& plan) const override {
    by_window_->Rows(scratch, ByWindow(batch), plan);
    // Two streams read their parts of one window at different times.
    for (int64_t& window : plan.windows) {
      window = window * locality_.streams + batch % locality_.streams;
    }
  }

 private:
  int64_t ByWindow(int64_t batch) const {
    const int64_t streams = locality_.streams;
    const int64_t stream = batch % streams;
    // The first streams take the batches that are left over.
    return stream * (size() / streams) + std::min(stream, size() % streams) +
           batch / streams;
  }

  SchedulePtr by_window_;
  Locality locality_;
};

}  // namespace

OrderPtr ShuffleInWindows(OrderPtr input, int64_t window, int64_t streams,
                          uint64_t stage_seed) {
  return std::make_shared<LocalOrder>(std::move(input), window, streams,
                                      stage_seed);
}

Schedule::Locality LocalityOf(int64_t streams, const Offsets& windows,
                              int64_t rows) {
  Schedule::Locality locality = {.streams = streams};
  for (int64_t i = 0; streams > 0 && i < windows.pieces(); ++i) {
    locality.span = std::max(locality.span, windows.size(i) / rows + 1);
  }
  return locality;
}

SchedulePtr InterleaveStreams(SchedulePtr by_window) {
  if (by_window->locality().streams == 0) return by_window;
  return std::make_shared<InterleavedSchedule>(std::move(by_window));
}

}  // namespace shapeline::internal
