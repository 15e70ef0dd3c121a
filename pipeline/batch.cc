#include "shapeline/pipeline/batch.h"

#include <stdexcept>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/plan/batch_data.h"
#include "shapeline/pipeline/internal/records/record_names.h"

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

const Spec& BatchLayout::spec() const { return *data_->spec; }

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
  std::vector<std::string> keys;
  keys.reserve(rows());
  for (const internal::Visit& visit : data_->plan.visits) {
    keys.push_back(data_->records->keys(visit.id).ToString());
  }
  return keys;
}

std::vector<std::string> BatchLayout::sources(int64_t row) const {
  if (row < 0 || row >= rows()) return {};
  internal::Scratch scratch(internal::Purpose::kPlan, data_->epoch);
  return internal::FilesOf(data_->records->columns, scratch,
                           data_->plan.visits[row]);
}

absl::Span<const uint8_t> BatchLayout::resets() const {
  return data_->plan.resets;
}

int64_t BatchLayout::first_lane() const { return data_->plan.first_lane; }

int64_t BatchLayout::step_rows() const { return data_->step_rows; }

int64_t BatchLayout::step_tokens(std::string_view field) const {
  const int index = FindField(spec(), field);
  return index < 0 ? 0 : data_->fields[index].step_tokens;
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
