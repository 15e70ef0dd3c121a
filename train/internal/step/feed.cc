#include "shapeline/train/internal/step/feed.h"

#include <algorithm>
#include <type_traits>

namespace shapeline::nn::internal {
namespace {

absl::Status CheckFits(const FieldSpec& input, bool any_width,
                       const FieldSpec& field) {
  bool fits = field.rank() == input.rank();
  if (input.dtype == DType::kF32) {
    fits = fits && field.dtype == DType::kF32 &&
           (any_width || !HasWidth(input) ||
            (HasWidth(field) && WidthOf(field) == WidthOf(input)));
  } else {
    // The range of a user's own batch takes in the zeros that pad it.
    fits = fits && IsInteger(field.dtype) && field.range && input.range &&
           field.range->begin >= std::min<int64_t>(input.range->begin, 0) &&
           field.range->end <= input.range->end;
  }
  if (!fits) {
    return Invalid("the model takes ", Signature(input), ", but the batch has ",
                   field);
  }
  if (input.vocabulary && field.vocabulary &&
      *input.vocabulary != *field.vocabulary) {
    return Invalid("the ids of ", Quote(input.name),
                   " stand for other tokens than the model's; Encode both "
                   "datasets with one vocabulary");
  }
  return absl::OkStatus();
}

absl::Status CheckMaskFits(const FieldSpec& mask, int step_axes,
                           const FieldSpec& field) {
  if (field.dtype == mask.dtype && field.rank() == mask.rank() &&
      (mask.rank() == 1 + step_axes ||
       (field.axes.back().fixed() &&
        field.axes.back().max() == mask.axes.back().max()))) {
    return absl::OkStatus();
  }
  return Invalid("the mask is ", mask, ", but the batch has ", field);
}

absl::StatusOr<Extents> InputExtents(const Graph& graph, int node,
                                     const BatchLayout& batch) {
  const FieldSpec& input = graph.nodes[node].spec;
  SL_RETURN_IF_ERROR(CheckBatchLayout(batch.spec()));
  SL_ASSIGN_OR_RETURN(const int index, batch.spec().IndexOf(input.name));
  const FieldSpec& field = batch.spec().fields[index];
  const std::optional<int>& mask_axes = graph.nodes[node].mask_step_axes;
  const bool any_width = graph.TakesAnyWidth(node);
  SL_RETURN_IF_ERROR(mask_axes ? CheckMaskFits(input, *mask_axes, field)
                               : CheckFits(input, any_width, field));
  SL_ASSIGN_OR_RETURN(const Shape shape, batch.shape(input.name));

  const int step_axes =
      mask_axes.value_or(any_width ? input.rank() - 1 : StepAxes(input));
  Extents extents = Extents::Vectors(
      batch.weights(),
      input.rank() > 1 + step_axes ? input.axes.back().max() : 1);
  extents.step_axes = step_axes;
  for (int axis = 1; axis <= extents.step_axes; ++axis) {
    (axis == 1 ? extents.steps : extents.columns) = shape[axis];
    auto& lengths = axis == 1 ? extents.lengths : extents.column_lengths;
    std::ranges::transform(lengths, batch.lengths(input.name, axis),
                           lengths.begin(), std::multiplies());
  }
  return extents;
}

// The padded extents of the tensor that a slice lies in.
Extents WholeOf(const Shape& shape, const Extents& slice) {
  return {.steps = slice.step_axes > 0 ? shape[1] : 1,
          .columns = slice.step_axes > 1 ? shape[2] : 1,
          .width = slice.width};
}

// Calls `copy(in_whole, in_slice, count)` for runs that cover the slice.
template <typename Copy>
void ForEachRun(const Extents& whole, int64_t first_row, const Extents& slice,
                const Copy& copy) {
  const int64_t lines = whole.columns == slice.columns ? 1 : slice.steps;
  for (int64_t row = 0; row < slice.rows; ++row) {
    for (int64_t line = 0; line < lines; ++line) {
      copy(whole.Offset(first_row + row, line), slice.Offset(row, line),
           slice.Offset(1) / lines);
    }
  }
}

bool IsPaddedAlike(const Extents& a, const Extents& b) {
  return a.steps == b.steps && a.columns == b.columns;
}

template <typename Number>
std::vector<Number> ReadSlice(const TensorRef& field, int64_t first_row,
                              const Extents& slice) {
  std::vector<Number> numbers(slice.elements());
  VisitAnyDType(field.dtype, [&]<typename T>(std::type_identity<T>) {
    if constexpr (std::is_arithmetic_v<T>) {
      ForEachRun(WholeOf(field.shape, slice), first_row, slice,
                 [&](int64_t in_whole, int64_t in_slice, int64_t count) {
                   std::copy_n(
                       reinterpret_cast<const T*>(field.data) + in_whole, count,
                       numbers.begin() + in_slice);
                 });
    }
  });
  for (int64_t row = 0; row < slice.rows; ++row) {
    for (int64_t step = 0; step < slice.steps; ++step) {
      const int64_t real =
          step < slice.lengths[row] ? slice.column_lengths[row] : 0;
      std::fill(numbers.begin() + slice.Offset(row, step, real),
                numbers.begin() + slice.Offset(row, step + 1), Number{0});
    }
  }
  return numbers;
}

}  // namespace

absl::StatusOr<Feed> Feed::Of(const Graph& graph, absl::Span<const int> order,
                              const BatchLayout& batch) {
  Feed feed = {.weights = {batch.weights().begin(), batch.weights().end()},
               .inputs = std::vector<Extents>(graph.nodes.size())};
  for (const int node : order) {
    if (graph.nodes[node].layer) continue;
    absl::StatusOr<Extents> found = InputExtents(graph, node, batch);
    if (!found.ok())
      return WithContext(graph.nodes[node].label, found.status());
    feed.inputs[node] = *std::move(found);
  }
  return feed;
}

void Feed::Drop(int64_t row) {
  weights[row] = 0;
  for (Extents& input : inputs) {
    if (input.rows > 0) input.lengths[row] = 0;
  }
}

Feed Feed::Slice(const Graph& graph, int64_t first, int64_t count) const {
  const auto rows_of = [&]<typename T>(const std::vector<T>& all) {
    return std::vector<T>(all.begin() + first, all.begin() + first + count);
  };
  Feed slice = {.first_row = first_row + first, .weights = rows_of(weights)};
  for (size_t node = 0; node < inputs.size(); ++node) {
    const Extents& whole = inputs[node];
    Extents& extents = slice.inputs.emplace_back();
    if (whole.rows == 0) continue;
    extents = {whole.step_axes,
               count,
               whole.steps,
               whole.columns,
               whole.width,
               rows_of(whole.lengths),
               rows_of(whole.column_lengths)};
    // A Reshape may rely on the extent of an axis that training had fixed.
    const auto is_free = [&](int axis) {
      return axis <= whole.step_axes &&
             !graph.nodes[node].spec.axes[axis].fixed();
    };
    if (is_free(1)) extents.steps = std::ranges::max(extents.lengths);
    if (!is_free(2)) continue;
    for (int64_t row = 0; row < count; ++row) {
      if (slice.weights[row] == 0) extents.column_lengths[row] = 0;
    }
    extents.columns = std::ranges::max(extents.column_lengths);
  }
  return slice;
}

int64_t Feed::real_rows() const { return std::ranges::count(weights, 1.0F); }

std::vector<int32_t> ReadIds(const TensorRef& field, int64_t first_row,
                             const Extents& slice) {
  return ReadSlice<int32_t>(field, first_row, slice);
}

std::vector<float> ReadFloats(const TensorRef& field, int64_t first_row,
                              const Extents& slice) {
  return ReadSlice<float>(field, first_row, slice);
}

void UploadFloats(Backend& backend, const TensorRef& field, int64_t first_row,
                  const Operand& slice) {
  const Extents whole = WholeOf(field.shape, slice.extents);
  const auto upload = [&](int64_t in_whole, int64_t in_slice, int64_t count) {
    backend.Upload(absl::MakeSpan(field.data + in_whole * kFloatBytes,
                                  count * kFloatBytes),
                   (slice.values + in_slice).As<std::byte>());
  };
  if (IsPaddedAlike(whole, slice.extents)) {
    upload(whole.Offset(first_row), 0, slice.extents.elements());
  } else {
    ForEachRun(whole, first_row, slice.extents, upload);
  }
  backend.ZeroPadding(slice.extents, slice.values);
}

void CopyFloats(Backend& backend, ConstFloats field, const Shape& shape,
                int64_t first_row, const Operand& slice) {
  const Extents padded = WholeOf(shape, slice.extents);
  Extents from = slice.extents;
  from.steps = padded.steps;
  from.columns = padded.columns;
  backend.Copy({from, slice.extents, from.width},
               field + from.Offset(first_row), slice.values);
}

absl::Status DownloadFloats(Backend& backend, const Operand& slice,
                            int64_t first_row, const MutableTensorRef& whole) {
  const Extents extents = WholeOf(whole.shape, slice.extents);
  auto* const to = reinterpret_cast<float*>(whole.data);
  if (IsPaddedAlike(extents, slice.extents)) {
    return backend.Download(slice.values,
                            absl::MakeSpan(to + extents.Offset(first_row),
                                           slice.extents.elements()));
  }
  std::vector<float> values(slice.extents.elements());
  SL_RETURN_IF_ERROR(backend.Download(slice.values, absl::MakeSpan(values)));
  ForEachRun(extents, first_row, slice.extents,
             [&](int64_t in_whole, int64_t in_slice, int64_t count) {
               std::copy_n(values.begin() + in_slice, count, to + in_whole);
             });
  return absl::OkStatus();
}

}  // namespace shapeline::nn::internal
