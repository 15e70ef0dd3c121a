#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "shapeline/pipeline/loader_state.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/pipeline/tensor.h"

namespace shapeline {
namespace internal {
struct BatchData;
}
class BatchSource;

// A field whose type BatchSource::Bind has checked. It indexes a Batch.
template <Element T, int64_t... Extents>
class Binding {
 public:
  const std::string& name() const { return name_; }

 private:
  friend class BatchSource;
  explicit Binding(std::string_view name) : name_(name) {}

  std::string name_;
};

// One record, or one piece of a split record, in a packed row.
struct Segment {
  std::string key = {};
  // Its steps in the row.
  int64_t begin = 0;
  int64_t length = 0;
  // Its first step in the record. It is 0 unless the record was split.
  int64_t offset = 0;
  // Whether it failed to load, and LoaderOptions::skip_bad let that pass. It
  // keeps its place, which holds padding.
  bool skipped = false;
};

// All about a batch but its values. It is a cheap immutable handle, safe to
// read from many threads. Spans and references borrow from it.
//
// A dataset that was never batched gives one record at a time: one row, and no
// row axis.
class BatchLayout {
 public:
  explicit BatchLayout(std::shared_ptr<const internal::BatchData> data)
      : data_(std::move(data)) {}

  const Spec& spec() const;

  // Filler included.
  int64_t rows() const { return std::ssize(weights()); }

  // For each row 1, or 0 for filler, which holds the batch's shape and must be
  // left out of losses and metrics. Filler is a copy of a valid row, but for
  // fields with a pad value. After Pack it is all padding.
  absl::Span<const float> weights() const;

  // The field's padded extents.
  absl::StatusOr<Shape> shape(std::string_view field) const;

  // Each row's true length along the field's first axis that has lengths; the
  // rest is padding. Without such an axis it is the extent of a row's first
  // axis, or 1 for scalars. Empty only if there is no such field.
  absl::Span<const int64_t> lengths(std::string_view field) const;

  // The same along `axis` of shape(field). Empty if rows have no such axis.
  absl::Span<const int64_t> lengths(std::string_view field, int axis) const;

  // Each row's key, as "speaker/take" or, for frame 3 of it, "speaker/take#3".
  // After Pack, the keys of its records joined by " + ".
  std::vector<std::string> keys() const;

  // After Pack, a row's records in their order. Otherwise none.
  std::vector<Segment> segments(int64_t row) const;

  // After Pack: where each segment, and each row's padding, starts among the
  // steps of all rows end to end, and then the number of those steps. It is
  // what FlashAttention's kernels for variable lengths take. Otherwise empty.
  std::vector<int32_t> cu_seq_lens() const;

  // The files that a row was made from.
  std::vector<std::string> sources(int64_t row) const;

  // After Lanes: for each row, 1 if it does not continue the last batch's, and
  // the lane of row 0, counted over all ranks. Otherwise all 1, and 0.
  absl::Span<const uint8_t> resets() const;
  int64_t first_lane() const;

  // The rows, and the sum of lengths(field), of this step on all ranks, without
  // filler. Other ranks' shares are as planned, so with several ranks a record
  // that is skipped while loading still counts. The first call lays out those
  // shares, which takes time in proportion to the number of ranks.
  int64_t step_rows() const;
  int64_t step_tokens(std::string_view field) const;

  // Where to resume once this batch is consumed.
  const LoaderState& state() const;

 protected:
  const internal::BatchData& data() const { return *data_; }

 private:
  std::shared_ptr<const internal::BatchData> data_;
};

// One field of a batch that a user makes.
struct BatchField {
  std::string name = {};
  // Rows first. What lies beyond `lengths` is set to zero.
  Tensor values = {};
  // Each row's true length along axis 1. Empty if all rows are whole.
  std::vector<int64_t> lengths = {};
};

struct BatchParts {
  std::vector<BatchField> fields = {};
  // For each row 0 or 1. Empty for all 1.
  std::vector<float> weights = {};
  // For each row 0 if it continues the last batch's, as after Lanes, or else 1.
  // Empty for rows that are no lanes.
  std::vector<uint8_t> resets = {};
};

// A batch. Its memory stays its own until the last copy of the handle is gone,
// even if the loader goes first.
class Batch : public BatchLayout {
 public:
  using BatchLayout::BatchLayout;

  // A batch of the user's own tensors. Its keys are the row numbers. In its
  // spec axis 1 of a field with lengths is a variable, shared by fields with
  // equal lengths, and integers have the range of their values.
  static absl::StatusOr<Batch> FromTensors(BatchParts parts);

  // Throws std::invalid_argument if the binding is from a loader whose spec
  // does not fit this batch.
  template <Element T, int64_t... Extents>
  View<const T, Extents...> operator[](
      const Binding<T, Extents...>& binding) const& {
    return BoundTensor(binding.name()).template As<T, Extents...>();
  }
  template <Element T, int64_t... Extents>
  void operator[](const Binding<T, Extents...>&) const&& = delete;

  // The untyped values.
  absl::StatusOr<TensorRef> tensor(std::string_view field) const&;
  void tensor(std::string_view field) const&& = delete;

 private:
  TensorRef BoundTensor(std::string_view field) const;
};

}  // namespace shapeline
