#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_format.h"
#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/open/open_context.h"

namespace shapeline {
namespace internal {
namespace {

// Where the pieces of one field lie in the sequence.
class Pieces {
 public:
  Pieces(ColumnPtr pieces, OrderPtr order)
      : pieces_(std::move(pieces)), order_(std::move(order)) {}

  const Column& column() const { return *pieces_; }

  // Calls `use(piece, part of it, steps before it)` for all that an interval of
  // the sequence covers.
  template <typename Use>
  absl::Status ForEach(Scratch& scratch, const Visit& visit, Interval interval,
                       const Use& use) const {
    const Offsets& starts = Starts(
        scratch, order_->variation() == Variation::kNothing ? 0 : visit.pass);
    for (int64_t step = interval.begin; step < interval.end;) {
      const auto [position, within] = starts.Find(step);
      const int64_t steps =
          std::min(starts.size(position) - within, interval.end - step);
      Visit piece = order_->At(scratch, visit.pass, position);
      piece.salt = visit.salt;
      SL_RETURN_IF_ERROR(
          use(piece, Interval{within, within + steps}, step - interval.begin));
      step += steps;
    }
    return absl::OkStatus();
  }

 private:
  const Offsets& Starts(Scratch& scratch, uint64_t pass) const {
    return scratch.Table<Offsets>(this, pass, [&](Scratch& planning) {
      Offsets starts;
      for (int64_t i = 0, size = order_->Size(planning, pass); i < size; ++i) {
        // Open has had the extents of every piece.
        starts.Add(pieces_->Extents(planning, order_->At(planning, pass, i))
                       .value_or(Shape{0})[0]);
      }
      return starts;
    });
  }

  ColumnPtr pieces_;
  OrderPtr order_;
};

class SplicedProvenance final : public Provenance {
 public:
  SplicedProvenance(std::shared_ptr<const Pieces> pieces, int64_t steps,
                    const Visit& longest)
      : pieces_(std::move(pieces)), steps_(steps), longest_(longest) {}

  void ListFiles(Scratch& scratch, const Visit& visit, Interval interval,
                 FileList& list) const override {
    interval.end = std::min(interval.end, steps_);
    const auto add = [&](const Visit& piece, Interval part, int64_t) {
      input().ListFiles(scratch, piece, part, list);
      return absl::OkStatus();
    };
    pieces_->ForEach(scratch, visit, interval, add).IgnoreError();
  }

  Recomputation FindRecomputation(Scratch& scratch, const Visit&,
                                  Access access) const override {
    return {input().FindRecomputation(scratch, longest_, access).values, true};
  }

 private:
  const Provenance& input() const { return *pieces_->column().provenance(); }

  std::shared_ptr<const Pieces> pieces_;
  int64_t steps_;
  Visit longest_;  // The piece in which a window is likeliest to lie.
};

class SplicedColumn final : public Column {
 public:
  SplicedColumn(std::shared_ptr<const Pieces> pieces, const Shape& extents,
                const Visit& longest)
      : Column(pieces->column().dtype(), std::make_shared<SplicedProvenance>(
                                             pieces, extents[0], longest)),
        pieces_(std::move(pieces)),
        extents_(extents) {}

  absl::StatusOr<Shape> Extents(Scratch&, const Visit&) const override {
    return extents_;
  }

  absl::Status Fill(Scratch& scratch, const Visit& visit, const Window& window,
                    const MutableTensorRef& out) const override {
    const auto fill = [&](const Visit& piece, Interval part, int64_t done) {
      Window inner = window;
      inner.origin[0] = part.begin;
      inner.extents[0] = part.end - part.begin;
      return pieces_->column().Fill(scratch, piece, inner,
                                    Rows(out, done, done + inner.extents[0]));
    };
    const int64_t first = window.origin[0];
    return pieces_->ForEach(scratch, visit, {first, first + window.extents[0]},
                            fill);
  }

 private:
  std::shared_ptr<const Pieces> pieces_;
  Shape extents_;
};

absl::StatusOr<Records> OpenSplice(OpenContext& context) {
  Records records = context.input();
  if (!records.emptied_by.empty()) return records;
  Scratch& scratch = context.worker().longest;
  const Order& order = records.order->Unshuffled();
  // The key stands for the pieces and the first field's lengths, so that Zip
  // notices two splices that would slip.
  uint64_t pieces = 0;
  for (ColumnPtr& column : records.columns) {
    Shape extents;
    int64_t steps = 0;
    Visit longest;
    int64_t most_steps = 0;
    for (int64_t i = 0, size = order.Size(scratch, 0); i < size; ++i) {
      const Visit visit = order.At(scratch, 0, i);
      SL_ASSIGN_OR_RETURN(extents, column->Extents(scratch, visit));
      steps += extents[0];
      if (extents[0] > most_steps) {
        most_steps = extents[0];
        longest = visit;
      }
      if (&column != &records.columns.front()) continue;
      pieces += HashOf(records.keys(visit.id).Hash(), extents[0],
                       order.variation() == Variation::kNothing ? i : 0);
    }
    extents[0] = steps;
    column = std::make_shared<SplicedColumn>(
        std::make_shared<Pieces>(column, records.order), extents, longest);
  }
  records.count = 1;
  records.order = IdentityOrder(1);
  records.skipped.clear();
  records.keys = [name = std::make_shared<const std::string>(absl::StrFormat(
                      "splice-%016x", pieces))](int64_t) { return Key{*name}; };
  return records;
}

absl::Status BuildSplice(Node& node) {
  if (node.lineage.sampled) {
    return Invalid(
        "its input holds other records in each epoch, so the "
        "sequence would have no one length; Splice before Mix or Take");
  }
  std::map<uint64_t, Axis> spliced;
  for (FieldSpec& field : node.spec.fields) {
    if (field.rank() == 0) {
      return Invalid(field, " has no axis to splice along; Select the others");
    }
    SL_RETURN_IF_ERROR(RequirePlanned(field, 0));
    if (AxisAccess::IsRandom(field.axes[0]) ||
        std::any_of(field.axes.begin() + 1, field.axes.end(),
                    std::mem_fn(&Axis::has_lengths))) {
      return Invalid(
          "in ", field,
          " the first axis must not be drawn, and the others must be "
          "numbers");
    }
    field.axes[0] = spliced
                        .try_emplace(AxisAccess::Identity(field.axes[0]),
                                     Axis::Variable("spliced"))
                        .first->second;
    field.random |= node.lineage.drawn_order != 0;
  }
  node.lineage.Reorder(node.identity.name);
  node.open = OpenSplice;
  return absl::OkStatus();
}

}  // namespace
}  // namespace internal

Dataset Dataset::Splice(Where where) const {
  return internal::AddStage({.display = "Splice", .identity = {"Splice"}},
                            where, {*this}, internal::BuildSplice);
}

}  // namespace shapeline
