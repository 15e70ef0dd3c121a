#include "shapeline/pipeline/batch.h"

#include <stdexcept>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/plan/epoch_plan.h"

namespace shapeline {
namespace {

// Spec::IndexOf without the cost of its message; -1 if there is no such field.
int FindField(const Spec& spec, std::string_view name) {
  for (int field = 0; field < std::ssize(spec.fields); ++field) {
    if (spec.fields[field].name == name) return field;
  }
  return -1;
}

}  // namespace

const Spec& BatchLayout::spec() const { return *data_->public_spec; }

absl::Span<const float> BatchLayout::weights() const { return data_->weights; }

absl::StatusOr<Shape> BatchLayout::shape(std::string_view field) const {
  SL_ASSIGN_OR_RETURN(const int index, spec().IndexOf(field));
  const Shape& shape = data_->fields[index].shape;
  return spec().batched ? shape : shape.WithoutFirst();
}

absl::Span<const int64_t> BatchLayout::lengths(std::string_view field) const {
  const int index = FindField(spec(), field);
  return index < 0 ? absl::Span<const int64_t>() : data_->Lengths(index);
}

absl::Span<const int64_t> BatchLayout::lengths(std::string_view field,
                                               int axis) const {
  const int index = FindField(spec(), field);
  const int first = spec().batched ? 1 : 0;
  if (index < 0 || axis < first || axis >= spec().fields[index].rank())
    return {};
  return data_->Lengths(index, axis - first);
}

std::vector<std::string> BatchLayout::keys() const {
  std::vector<std::string> keys(rows());
  for (int64_t row = 0; row < rows(); ++row) {
    const auto [begin, end] = data_->plan.VisitsOf(row);
    for (int64_t index = begin; index < end; ++index) {
      if (index > begin) keys[row] += " + ";
      keys[row] += data_->KeyOf(index);
    }
  }
  return keys;
}

std::vector<Segment> BatchLayout::segments(int64_t row) const {
  if (!data_->plan.packed) return {};
  const auto [begin, end] = data_->plan.VisitsOf(row);
  std::vector<Segment> segments;
  segments.reserve(end - begin);
  for (int64_t index = begin; index < end; ++index) {
    const internal::SegmentPlan& planned = data_->plan.segments[index];
    segments.push_back({data_->KeyOf(index), planned.begin, planned.length,
                        planned.offset, data_->errors.contains(index)});
  }
  return segments;
}

std::vector<int32_t> BatchLayout::cu_seq_lens() const {
  const std::optional<PackedAxes>& packed = spec().packed;
  if (!packed) return {};
  std::vector<int32_t> starts = {0};
  const auto add = [&](int64_t step) {
    if (step > starts.back()) starts.push_back(static_cast<int32_t>(step));
  };
  const int64_t length = packed->steps.max();
  for (int64_t row = 0; row < rows(); ++row) {
    const auto [begin, end] = data_->plan.VisitsOf(row);
    for (int64_t index = begin; index < end; ++index) {
      const internal::SegmentPlan& segment = data_->plan.segments[index];
      add(row * length + segment.begin + segment.length);
    }
    add((row + 1) * length);
  }
  return starts;
}

std::vector<std::string> BatchLayout::sources(int64_t row) const {
  if (row < 0 || row >= rows()) return {};
  internal::Scratch scratch(internal::Purpose::kPlan, data_->epoch);
  const auto [begin, end] = data_->plan.VisitsOf(row);
  internal::FileList list;
  for (int64_t index = begin; index < end; ++index) {
    for (const internal::ColumnPtr& column : data_->records->columns) {
      column->provenance()->ListFiles(scratch, data_->plan.visits[index], {},
                                      list);
    }
  }
  return list.Distinct();
}

absl::Span<const uint8_t> BatchLayout::resets() const {
  return data_->plan.resets;
}

int64_t BatchLayout::first_lane() const { return data_->plan.first_lane; }

int64_t BatchLayout::step_rows() const {
  const internal::Totals* others = internal::TotalsOfOtherRanks(*data_);
  return data_->RealRows() + (others != nullptr ? others->rows : 0);
}

int64_t BatchLayout::step_tokens(std::string_view field) const {
  const int index = FindField(spec(), field);
  if (index < 0) return 0;
  const internal::Totals* others = internal::TotalsOfOtherRanks(*data_);
  return data_->RealTokens(index) +
         (others != nullptr ? others->tokens[index] : 0);
}

const LoaderState& BatchLayout::state() const { return data_->state; }

absl::StatusOr<TensorRef> Batch::tensor(std::string_view field) const& {
  SL_ASSIGN_OR_RETURN(const int index, spec().IndexOf(field));
  const TensorRef values = data().fields[index].values.ref();
  return spec().batched ? values : values.row(0);
}

TensorRef Batch::BoundTensor(std::string_view field) const {
  const absl::StatusOr<TensorRef> values = tensor(field);
  if (!values.ok()) {
    throw std::invalid_argument(std::string(values.status().message()));
  }
  return *values;
}

}  // namespace shapeline
