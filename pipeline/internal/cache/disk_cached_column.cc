#include "shapeline/pipeline/internal/cache/disk_cached_column.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/cache/stored_tensor.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"

namespace shapeline::internal {
namespace {

// The files of a stored record are not fetched ahead.
class DiskProvenance final : public Provenance {
 public:
  DiskProvenance(ColumnPtr input, std::shared_ptr<ValueStore> store,
                 OnMiss on_miss)
      : input_(std::move(input)), store_(std::move(store)), on_miss_(on_miss) {}

  void ListFiles(Scratch& scratch, const Visit& visit, Interval interval,
                 FileList& list) const override {
    const bool narrowed = list.narrowed;
    if (list.reads != nullptr) {
      RefreshOncePerEpoch(*store_, scratch);
      const std::optional<Hash128> key = input_->ValueKey(scratch, visit);
      if (key && store_->Contains(*key)) return;
      if (key && on_miss_ == OnMiss::kStore) {  // It will be loaded whole.
        list.narrowed = false;
        interval = {};
      }
    }
    input_->provenance()->ListFiles(scratch, visit, interval, list);
    list.narrowed = narrowed;
  }
  Recomputation FindRecomputation(Scratch& scratch, const Visit& visit,
                                  Access access) const override {
    return input_->provenance()->FindRecomputation(scratch, visit, access);
  }
  bool HoldsPaths() const override {
    return input_->provenance()->HoldsPaths();
  }
  bool RunsOps() const override { return true; }

 private:
  ColumnPtr input_;
  std::shared_ptr<ValueStore> store_;
  OnMiss on_miss_;
};

bool LiesWithin(const Window& window, const Shape& extents) {
  for (int axis = 0; axis < extents.rank(); ++axis) {
    if (window.origin[axis] + window.extents[axis] > extents[axis]) {
      return false;
    }
  }
  return true;
}

class DiskColumn final : public ForwardingColumn {
 public:
  DiskColumn(const ColumnPtr& input, const FieldSpec& field,
             std::shared_ptr<ValueStore> store, OnMiss on_miss)
      : ForwardingColumn(
            input, std::make_shared<DiskProvenance>(input, store, on_miss),
            input->depth() + 1),
        store_(std::move(store)),
        on_miss_(on_miss),
        rank_(field.rank()),
        deferred_(std::ranges::any_of(field.axes, AxisAccess::IsDeferred)) {}

  absl::StatusOr<Shape> Extents(Scratch& scratch,
                                const Visit& visit) const override {
    // The input would run its bounded op to tell.
    if (deferred_ && scratch.purpose() == Purpose::kLoad) {
      SL_ASSIGN_OR_RETURN(const TensorRef values, Get(scratch, visit));
      return values.shape;
    }
    return input().Extents(scratch, visit);
  }

  absl::Status Fill(Scratch& scratch, const Visit& visit, const Window& window,
                    const MutableTensorRef& out) const override {
    SL_ASSIGN_OR_RETURN(const auto values, Load(scratch, visit));
    if (!values || !LiesWithin(window, values->shape)) {
      return input().Fill(scratch, visit, window, out);
    }
    CopyWindow(*values, window, out);
    return absl::OkStatus();
  }

  absl::StatusOr<TensorRef> Get(Scratch& scratch,
                                const Visit& visit) const override {
    SL_ASSIGN_OR_RETURN(const auto values, Load(scratch, visit));
    return values ? *values : input().Get(scratch, visit);
  }

  // A run would be computed without a look at the store.
  const Addresses* Locate(Scratch&, absl::Span<const Visit>) const override {
    return nullptr;
  }

 private:
  // One thread's last record.
  struct Last {
    std::optional<Visit> visit;
    TensorReader reader;
    // Nothing if it is the input's to give.
    std::optional<TensorRef> values;
    Tensor computed;
  };

  absl::StatusOr<std::optional<TensorRef>> Load(Scratch& scratch,
                                                const Visit& visit) const {
    Last& last = scratch.State<Last>(this);
    if (last.visit == visit) return last.values;
    last.visit.reset();
    last.values.reset();
    RefreshOncePerEpoch(*store_, scratch);
    const std::optional<Hash128> key = ValueKey(scratch, visit);
    if (key) last.values = last.reader.Get(*store_, *key, dtype(), rank_);
    if (last.values && !deferred_) {
      // Where the plan is out of date, the op says so.
      SL_ASSIGN_OR_RETURN(const Shape planned, input().Extents(scratch, visit));
      if (planned != last.values->shape) last.values.reset();
    }
    if (!last.values && on_miss_ == OnMiss::kStore) {
      if (key) {
        SL_ASSIGN_OR_RETURN(const TensorRef values,
                            input().Get(scratch, visit));
        PutTensor(*store_, *key, values);
        // The input's own copy lasts only until another column turns it.
        last.computed.Reset(dtype(), values.shape);
        Copy(values, last.computed.ref());
        last.values = std::as_const(last.computed).ref();
      } else {
        store_->CountNotStored();
      }
    }
    last.visit = visit;
    return last.values;
  }

  std::shared_ptr<ValueStore> store_;
  OnMiss on_miss_;
  int rank_;
  bool deferred_;
};

}  // namespace

ColumnPtr DiskCachedColumn(ColumnPtr input, const FieldSpec& field,
                           std::shared_ptr<ValueStore> store, OnMiss on_miss) {
  if (!input->provenance()->RunsOps()) return input;
  return std::make_shared<DiskColumn>(input, field, std::move(store), on_miss);
}

void RefreshOncePerEpoch(ValueStore& store, Scratch& scratch) {
  scratch.Table<bool>(&store, 0, [&](Scratch&) {
    store.Refresh();
    return true;
  });
}

}  // namespace shapeline::internal
