#include "shapeline/pipeline/stages/parts.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/records/record_cache.h"
#include "shapeline/pipeline/internal/records/routed_column.h"

namespace shapeline::internal {
namespace {

// Parts cost no memory of their own: ids follow from the parents' offsets.
using Starts = std::shared_ptr<const Offsets>;

// The record that a part was cut from, and the part's number in it.
std::pair<Visit, int64_t> FindParent(const Offsets& starts, Visit visit) {
  const auto [parent, part] = starts.Find(visit.id);
  visit.id = parent;
  return {visit, part};
}

class PartProvenance final : public Provenance {
 public:
  // `length` is how much of the parent's first axis a part has, or 0 for all.
  PartProvenance(ProvenancePtr parent, Starts starts, int64_t length)
      : parent_(std::move(parent)),
        starts_(std::move(starts)),
        length_(length) {}

  void ListFiles(Scratch& scratch, const Visit& visit, Interval interval,
                 FileList& list) const override {
    const auto [whole, part] = FindParent(*starts_, visit);
    if (length_ > 0) interval = {part * length_, (part + 1) * length_};
    parent_->ListFiles(scratch, whole, interval, list);
  }

  Recomputation FindRecomputation(Scratch& scratch, const Visit& visit,
                                  Access access) const override {
    const Visit whole = FindParent(*starts_, visit).first;
    if (starts_->size(whole.id) <= Recomputation::kTolerated) {
      access = Access::kOnce;
    } else if (length_ > 0) {
      access = Access::kWindowPerPart;
    } else if (access == Access::kOnce) {
      access = Access::kWholePerPart;
    }
    return parent_->FindRecomputation(scratch, whole, access);
  }

  bool HoldsPaths() const override { return parent_->HoldsPaths(); }
  bool RunsOps() const override { return parent_->RunsOps(); }

 private:
  ProvenancePtr parent_;
  Starts starts_;
  int64_t length_;
};

class ParentRouter final : public Router {
 public:
  explicit ParentRouter(Starts starts) : starts_(std::move(starts)) {}

  Target Route(Scratch&, const Visit& visit) const override {
    return {FindParent(*starts_, visit).first};
  }

 private:
  Starts starts_;
};

class PartColumn final : public Column {
 public:
  PartColumn(ColumnPtr parent, const FieldSpec& field, Starts starts,
             const Cut& cut)
      : Column(
            parent->dtype(),
            std::make_shared<PartProvenance>(parent->provenance(), starts,
                                             std::max<int64_t>(cut.length, 1)),
            parent->depth() + 1),
        parent_(std::move(parent)),
        starts_(std::move(starts)),
        length_(cut.length),
        has_lengths_(cut.length > 0 ? cut.keep_tail : HasPartLengths(field)),
        inner_(FixedExtents(field, 1)) {}

  absl::StatusOr<Shape> Extents(Scratch& scratch,
                                const Visit& visit) const override {
    const auto [whole, part] = FindParent(*starts_, visit);
    SL_ASSIGN_OR_RETURN(Shape extents, parent_->Extents(scratch, whole));
    if (length_ > 0) {
      extents[0] = std::clamp<int64_t>(extents[0] - part * length_,
                                       has_lengths_ ? 0 : length_, length_);
      return extents;
    }
    extents = extents.WithoutFirst();
    if (has_lengths_) {
      const int64_t length = parent_->PartLength(scratch, whole, part);
      if (length != kAny) extents[0] = length;
    }
    return extents;
  }

  absl::Status Fill(Scratch& scratch, const Visit& visit, const Window& window,
                    const MutableTensorRef& out) const override {
    const auto [whole, part] = FindParent(*starts_, visit);
    if (length_ > 0) {
      Window shifted = window;
      shifted.origin[0] += part * length_;
      return parent_->Fill(scratch, whole, shifted, out);
    }
    return parent_->Fill(
        scratch, whole,
        {window.origin.WithFirst(part), window.extents.WithFirst(1)},
        {out.dtype, out.data, out.shape.WithFirst(1)});
  }

  const Addresses* Locate(Scratch& scratch,
                          absl::Span<const Visit> visits) const override {
    if (has_lengths_ || !inner_) return nullptr;
    Run& run = scratch.State<Run>(this);
    if (!visits.empty() && SameVisits(visits, run.visits)) return &run.found;
    run.visits.clear();
    run.wholes.assign(visits.begin(), visits.end());
    run.parts.resize(visits.size());
    for (size_t i = 0; i < visits.size(); ++i) {
      const auto [parent, part] = starts_->Find(visits[i].id);
      run.wholes[i].id = parent;
      run.parts[i] = part;
    }
    const Addresses* wholes = parent_->Locate(scratch, run.wholes);
    if (wholes == nullptr) return nullptr;
    const int64_t pitch = wholes->pitch != 0
                              ? wholes->pitch
                              : inner_->elements() * ElementBytes(dtype());
    const int64_t step = pitch * std::max<int64_t>(length_, 1);
    run.found.pitch = length_ > 0 ? wholes->pitch : 0;
    run.found.starts.resize(visits.size());
    for (size_t i = 0; i < visits.size(); ++i) {
      run.found.starts[i] = wholes->starts[i] + run.parts[i] * step;
    }
    run.visits.assign(visits.begin(), visits.end());
    return &run.found;
  }

  std::optional<Hash128> ValueKey(Scratch& scratch,
                                  const Visit& visit) const override {
    const auto [whole, part] = FindParent(*starts_, visit);
    const std::optional<Hash128> parent = ParentKey(scratch, whole);
    if (!parent) return std::nullopt;
    return Hash128Of(*parent, "part", part, length_, has_lengths_);
  }

 private:
  // It may hash all of the parent, so a thread keeps those of long ones.
  std::optional<Hash128> ParentKey(Scratch& scratch, const Visit& whole) const {
    constexpr int64_t kManyParts = 64;
    if (starts_->size(whole.id) < kManyParts) {
      return parent_->ValueKey(scratch, whole);
    }
    using Known = absl::flat_hash_map<std::tuple<int64_t, uint64_t, uint64_t>,
                                      std::optional<Hash128>>;
    auto& key =
        scratch.State<Known>(&parent_)[{whole.id, whole.pass, whole.salt}];
    if (!key) key = parent_->ValueKey(scratch, whole);
    return key;
  }

  struct Run {
    std::vector<Visit> visits;
    std::vector<Visit> wholes;
    std::vector<int64_t> parts;
    Addresses found;
  };

  ColumnPtr parent_;
  Starts starts_;
  int64_t length_;
  bool has_lengths_;
  std::optional<Shape> inner_;  // The parent's extents beyond the first.
};

// A field that is not cut: each part gets all of its parent's.
class InheritedColumn final : public RoutedColumn {
 public:
  InheritedColumn(const ColumnPtr& parent, const Starts& starts)
      : RoutedColumn(
            {parent}, std::make_shared<ParentRouter>(starts),
            std::make_shared<PartProvenance>(parent->provenance(), starts, 0)) {
  }

  absl::Status Fill(Scratch& scratch, const Visit& visit, const Window& window,
                    const MutableTensorRef& out) const override {
    // For a window of the parent, the stage that makes it shares its result.
    SL_ASSIGN_OR_RETURN(const bool share, Shares(scratch, visit, window));
    if (!share) return RoutedColumn::Fill(scratch, visit, window, out);
    SL_ASSIGN_OR_RETURN(const TensorRef values, Get(scratch, visit));
    CopyWindow(values, window, out);
    return absl::OkStatus();
  }

  absl::StatusOr<TensorRef> Get(Scratch& scratch,
                                const Visit& visit) const override {
    if (scratch.cached_records() == 0) return RoutedColumn::Get(scratch, visit);
    const auto load = [&]() -> absl::StatusOr<std::vector<Tensor>> {
      SL_ASSIGN_OR_RETURN(const TensorRef values,
                          RoutedColumn::Get(scratch, visit));
      std::vector<Tensor> copy;
      copy.emplace_back(values);
      return copy;
    };
    auto& last = scratch.State<CachedValues>(this);
    SL_ASSIGN_OR_RETURN(
        last,
        LoadOnce(scratch, this, router().Route(scratch, visit).visit, load));
    return last->front().ref();
  }

 private:
  absl::StatusOr<bool> Shares(Scratch& scratch, const Visit& visit,
                              const Window& window) const {
    if (scratch.cached_records() == 0) return false;
    SL_ASSIGN_OR_RETURN(const Shape extents, Extents(scratch, visit));
    return window.extents == extents;
  }
};

int64_t PartsIn(const Cut& cut, int64_t extent) {
  if (cut.length == 0) return extent;
  return (extent + (cut.keep_tail ? cut.length - 1 : 0)) / cut.length;
}

// The first extent, which the fields to cut must agree on.
absl::StatusOr<int64_t> CommonExtent(const Spec& spec, const Records& records,
                                     const Cut& cut, Scratch& scratch,
                                     const Visit& visit) {
  int64_t common = kAny;
  for (const int field : cut.fields) {
    SL_ASSIGN_OR_RETURN(const Shape extents,
                        records.columns[field]->Extents(scratch, visit));
    if (common != kAny && extents[0] != common) {
      return UnequalParts(spec, cut, field, common, extents[0]);
    }
    common = extents[0];
  }
  return common;
}

absl::StatusOr<Records> OpenCut(OpenContext& context, const Cut& cut,
                                bool drawn) {
  const Spec& spec = context.node().inputs.front()->spec;
  const Records& input = context.input();
  const auto check = [&](OpenWorker& worker, int64_t id) {
    SL_ASSIGN_OR_RETURN(const int64_t extent,
                        CommonExtent(spec, input, cut, worker.longest, {id}));
    if (cut.length > 0 && !cut.keep_tail) {
      worker.counts.Add("steps dropped from tails", extent % cut.length);
    }
    return absl::OkStatus();
  };
  SL_ASSIGN_OR_RETURN(const RecordErrors errors, context.ForEach(input, check));
  Records records = context.Reject(input, errors);

  // Ids are laid out for the longest draw; a pass uses those that it draws.
  const auto parts_of = [cut, first = records.columns[cut.fields.front()]](
                            Scratch& scratch, const Visit& visit) {
    const absl::StatusOr<Shape> extents = first->Extents(scratch, visit);
    // One part, so that the error is met when it loads.
    return extents.ok() ? PartsIn(cut, (*extents)[0]) : 1;
  };
  const auto starts = std::make_shared<Offsets>();
  for (int64_t id = 0; id < records.count; ++id) {
    starts->Add(parts_of(context.worker().longest, {id}));
  }
  records.count = starts->total();
  records.keys = [starts, keys = std::move(records.keys)](int64_t id) {
    const auto [parent, part] = starts->Find(id);
    Key key = keys(parent);
    key.positions.push_back(part);
    return key;
  };
  for (int field = 0; field < std::ssize(records.columns); ++field) {
    ColumnPtr& column = records.columns[field];
    if (std::ranges::count(cut.fields, field) > 0) {
      column =
          std::make_shared<PartColumn>(column, spec.fields[field], starts, cut);
    } else {
      column = std::make_shared<InheritedColumn>(column, starts);
    }
  }
  records.order = records.order->Expand(
      {.ids =
           [starts, parts_of, drawn](Scratch& scratch, const Visit& visit) {
             int64_t parts = starts->size(visit.id);
             if (drawn) parts = std::min(parts, parts_of(scratch, visit));
             const int64_t first = starts->start(visit.id);
             return Interval{first, first + parts};
           },
       .count = records.count,
       .drawn = drawn});
  return records;
}

}  // namespace

absl::Status AddCut(Node& node, const Fields& fields, int64_t length,
                    bool keep_tail) {
  SL_ASSIGN_OR_RETURN(const Cut cut,
                      CutSpec(node.spec, fields, length, keep_tail));
  const Spec& input = node.inputs.front()->spec;
  const bool drawn =
      AxisAccess::IsRandom(input.fields[cut.fields.front()].axes[0]);
  node.lineage.Reorder("parts");
  if (drawn) {
    node.lineage.DrawOrder();
    node.lineage.sampled = true;
  }
  node.open = [cut, drawn](OpenContext& context) {
    return OpenCut(context, cut, drawn);
  };
  return absl::OkStatus();
}

}  // namespace shapeline::internal
