// Stream::Unbatch, Shuffle and Take.
#include <utility>

#include "shapeline/pipeline/internal/graph/cut_spec.h"
#include "shapeline/pipeline/stream/stream_graph.h"

namespace shapeline {
namespace internal {
namespace {

class UnbatchSink final : public Sink {
 public:
  UnbatchSink(const SinkSetup& setup, Spec whole, Cut cut)
      : setup_(setup), whole_(std::move(whole)), cut_(std::move(cut)) {}

  bool Push(StreamItem item) override {
    if (!item.error.ok()) return setup_.next.Push(std::move(item));
    const int64_t parts = item.fields[cut_.fields.front()].shape()[0];
    std::vector<Tensor> wholes;
    for (const int field : cut_.fields) {
      const int64_t found = item.fields[field].shape()[0];
      if (found != parts) {
        return setup_.next.Push(item.Failed(
            setup_.label, UnequalParts(whole_, cut_, field, parts, found)));
      }
      wholes.push_back(std::move(item.fields[field]));
    }
    for (int64_t index = 0; index < parts; ++index) {
      StreamItem part = {.key = item.key, .fields = item.fields};
      part.key.positions.push_back(index);
      for (size_t i = 0; i < wholes.size(); ++i) {
        TensorRef values = wholes[i].ref().row(index);
        const auto lengths = item.part_lengths.find(cut_.fields[i]);
        if (lengths != item.part_lengths.end()) {
          values.shape[0] = lengths->second[index];
        }
        part.fields[cut_.fields[i]] = Tensor(values);
      }
      if (!setup_.next.Push(std::move(part))) return false;
    }
    return true;
  }

  void Finish() override { setup_.next.Finish(); }

 private:
  SinkSetup setup_;
  Spec whole_;
  Cut cut_;
};

class ShuffleSink final : public Sink {
 public:
  ShuffleSink(const SinkSetup& setup, int64_t window)
      : next_(setup.next),
        window_(window),
        random_(setup.core.options.seed, {setup.stage_seed, 0, setup.epoch}) {}

  bool Push(StreamItem item) override {
    if (!item.error.ok()) return next_.Push(std::move(item));
    held_.push_back(std::move(item));
    return std::ssize(held_) < window_ || PassOne();
  }

  void Finish() override {
    while (!held_.empty()) {
      if (!PassOne()) held_.clear();
    }
    next_.Finish();
  }

 private:
  bool PassOne() {
    std::swap(held_[random_.Below(std::ssize(held_))], held_.back());
    StreamItem item = std::move(held_.back());
    held_.pop_back();
    return next_.Push(std::move(item));
  }

  Sink& next_;
  int64_t window_;
  Random random_;
  std::vector<StreamItem> held_;
};

class TakeSink final : public Sink {
 public:
  TakeSink(Sink& next, int64_t count) : next_(next), left_(count) {}

  bool Push(StreamItem item) override {
    if (left_ == 0) return false;
    if (item.error.ok()) --left_;
    const bool wanted = next_.Push(std::move(item));
    // The consumer need not wait for the generator to notice.
    if (left_ == 0) next_.Finish();
    return wanted && left_ > 0;
  }

  void Finish() override { next_.Finish(); }

 private:
  Sink& next_;
  int64_t left_;
};

}  // namespace
}  // namespace internal

using internal::AddStreamStage;
using internal::Cat;
using internal::SinkSetup;
using internal::StreamStage;

Stream Stream::Unbatch(const UnbatchOptions& options, Where where) const {
  const std::string display =
      Cat("Unbatch(", internal::Join(options.fields.names(), ", "), ')');
  return AddStreamStage(
      *this,
      {display, {internal::stage_name::OfFields("Unbatch", options.fields)}},
      where, [&](Spec& spec, StreamStage& stage) {
        const Spec whole = spec;
        SL_ASSIGN_OR_RETURN(const internal::Cut cut,
                            internal::CutSpec(spec, options.fields));
        stage.make_sink = [whole, cut](const SinkSetup& setup) {
          return std::make_unique<internal::UnbatchSink>(setup, whole, cut);
        };
        return absl::OkStatus();
      });
}

Stream Stream::Shuffle(const StreamWindow& window, Where where) const {
  return AddStreamStage(*this,
                        {Cat("Shuffle(window=", window.records, ')'),
                         {internal::stage_name::StreamShuffle(window.records)}},
                        where, [&](Spec& spec, StreamStage& stage) {
                          if (window.records < 1)
                            return internal::Invalid("the window is empty");
                          spec.row_order = RowOrder::kShuffled;
                          stage.make_sink = [window](const SinkSetup& setup) {
                            return std::make_unique<internal::ShuffleSink>(
                                setup, window.records);
                          };
                          return absl::OkStatus();
                        });
}

Stream Stream::Take(int64_t count, Where where) const {
  return AddStreamStage(
      *this,
      {.display = Cat("Take(", count, ')'),
       .identity = {internal::stage_name::Of("Take", count)},
       .accepts_batches = true},
      where, [&](Spec&, StreamStage& stage) {
        if (count < 1) return internal::Invalid("the count must be at least 1");
        stage.make_sink = [count](const SinkSetup& setup) {
          return std::make_unique<internal::TakeSink>(setup.next, count);
        };
        return absl::OkStatus();
      });
}

}  // namespace shapeline
