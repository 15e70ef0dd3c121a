#include "shapeline/ops/statistics.h"

#include <algorithm>
#include <cmath>

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/simd/elementwise.h"
#include "shapeline/ops/internal/whole_epoch.h"
#include "shapeline/pipeline/internal/interface/ops.h"

namespace shapeline {
namespace internal {
namespace {

// Merges records by the update of Chan, Golub and LeVeque (1979), since sums of
// squares lose a quiet signal on an offset.
class RunningMoments {
 public:
  explicit RunningMoments(int64_t features)
      : mean_(features), squares_(features), own_(features) {}

  // Returns false if a value is not finite.
  bool Add(absl::Span<const float> values) {
    const size_t features = mean_.size();
    if (values.empty()) return true;
    const int64_t steps = std::ssize(values) / std::ssize(mean_);
    std::ranges::fill(own_, 0);
    AddToSums(values, own_);
    const double share =
        static_cast<double>(steps) / static_cast<double>(count_ + steps);
    for (size_t f = 0; f < features; ++f) {
      if (!std::isfinite(own_[f])) return false;
      own_[f] /= static_cast<double>(steps);
      const double gap = own_[f] - mean_[f];
      mean_[f] += gap * share;
      squares_[f] += gap * gap * static_cast<double>(count_) * share;
    }
    AddSquaredDeviations(values, own_.data(), squares_);
    count_ += steps;
    return true;
  }

  Statistics Finish() const {
    Statistics statistics = {mean_, squares_, count_};
    for (double& value : statistics.stddev)
      value = std::sqrt(value / static_cast<double>(count_));
    return statistics;
  }

 private:
  int64_t count_ = 0;
  std::vector<double> mean_;
  std::vector<double> squares_;  // Of the distances from the mean, summed.
  std::vector<double> own_;      // The last record's mean.
};

// A record's values without their padding, in `spare` if there is any.
TensorRef Unpadded(const Batch& record, std::string_view field, Tensor& spare) {
  const TensorRef values = *record.tensor(field);
  Shape extents = values.shape;
  for (int axis = 0; axis < extents.rank(); ++axis) {
    extents[axis] = record.lengths(field, axis)[0];
  }
  if (extents == values.shape) return values;
  spare.Reset(values.dtype, extents);
  CopyWindow(values, Window::Corner(extents), spare.ref());
  return spare.ref();
}

absl::StatusOr<Statistics> ReadStatistics(const Dataset& records,
                                          std::string_view field,
                                          int64_t features,
                                          const FitStatisticsOptions& options,
                                          const std::string& label) {
  RunningMoments moments(features);
  Tensor spare;
  const auto add = [&](const Batch& record) {
    if (record.weights()[0] == 0) return absl::OkStatus();
    const TensorRef values = Unpadded(record, field, spare);
    if (moments.Add(absl::MakeSpan(reinterpret_cast<const float*>(values.data),
                                   values.shape.elements()))) {
      return absl::OkStatus();
    }
    return BadData(label, ": record ", Quote(record.keys()[0]), ": ",
                   Quote(field), " holds a NaN or an infinity");
  };
  SL_RETURN_IF_ERROR(ReadWholeEpoch(records, options.loader, label, add));
  Statistics statistics = moments.Finish();
  if (statistics.count == 0)
    return BadData(label, ": ", Quote(field), " has no values");
  return statistics;
}

}  // namespace
}  // namespace internal

absl::StatusOr<Statistics> FitStatistics(const Dataset& dataset,
                                         std::string_view field,
                                         const FitStatisticsOptions& options,
                                         Where where) {
  using internal::Invalid;
  const std::string label = internal::Label("FitStatistics", where);
  const Dataset records = dataset.Select(field, where);
  SL_RETURN_IF_ERROR(records.status());
  const FieldSpec spec = records.spec().fields[0];
  if (records.spec().batched)
    return Invalid(label, ": give it the dataset before it is batched");
  if (spec.dtype != DType::kF32) {
    return Invalid(label, ": expected f32, but found ", spec,
                   "; Cast or Scale it first");
  }
  const bool per_feature = options.per_feature && spec.rank() > 0;
  if (per_feature && spec.axes.back().has_lengths()) {
    return Invalid(
        label, ": the last axis of ", spec,
        " varies, so it has no features; set `per_feature` to false");
  }
  return internal::ReadStatistics(
      records, field, per_feature ? spec.axes.back().max() : 1, options, label);
}

}  // namespace shapeline
