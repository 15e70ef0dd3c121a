#include "shapeline/ops/normalize.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/simd/elementwise.h"

namespace shapeline {
namespace internal {
namespace {

class NormalizeKernel final : public Kernel {
 public:
  explicit NormalizeKernel(const NormalizeOptions& options)
      : options_(options) {}

  absl::Status Run(KernelCall& call) override {
    const Shape shape = call.input(0).shape;
    const auto* in = reinterpret_cast<const float*>(call.input(0).data);
    auto* out = reinterpret_cast<float*>(call.output(0).data);
    const int64_t size = shape.elements();
    if (size == 0) return absl::OkStatus();
    const int64_t features = options_.per_feature ? size / shape[0] : 1;
    const int64_t steps = size / features;
    // The statistics repeat, so that a few features still fill the vectors.
    const int64_t period =
        features * std::min((255 + features) / features, steps);
    const std::span values(in, size);

    // Two passes in double: sums of squares lose a quiet signal on an offset.
    mean_.assign(period, 0);
    AddToSums(values, mean_);
    Average(features, steps, mean_);
    scale_.assign(period, 0);
    AddSquaredDeviations(values, mean_.data(), scale_);
    Average(features, steps, scale_);
    for (double& scale : scale_)
      scale = 1 / std::sqrt(scale + options_.epsilon);
    CenterAndScale(values, mean_, scale_.data(), out);
    return absl::OkStatus();
  }

 private:
  // Replaces each of a feature's partial sums by its mean over all steps.
  static void Average(int64_t features, int64_t steps,
                      std::vector<double>& sums) {
    for (int64_t feature = 0; feature < features; ++feature) {
      double total = 0;
      for (size_t i = feature; i < sums.size(); i += features) total += sums[i];
      total /= static_cast<double>(steps);
      for (size_t i = feature; i < sums.size(); i += features) sums[i] = total;
    }
  }

  NormalizeOptions options_;
  std::vector<double> mean_;
  std::vector<double> scale_;
};

class NormalizeOp final : public Op {
 public:
  explicit NormalizeOp(const NormalizeOptions& options) : options_(options) {}

  std::string Describe() const override {
    return Cat("Normalize(", options_.per_feature ? "per_feature, " : "",
               "epsilon=", options_.epsilon, ')');
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(options_), {.version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    if (!(options_.epsilon > 0)) return Invalid("`epsilon` must be positive");
    if (inputs[0].dtype != DType::kF32 || inputs[0].rank() == 0) {
      return Invalid("expected f32 with an axis, but found ", inputs[0],
                     inputs[0].rank() > 0 && inputs[0].dtype != DType::kString
                         ? "; Cast it to f32"
                         : "");
    }
    return std::vector{inputs[0]};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return std::make_unique<NormalizeKernel>(options_);
  }

 private:
  NormalizeOptions options_;
};

}  // namespace
}  // namespace internal

OpPtr Normalize(const NormalizeOptions& options) {
  return std::make_shared<internal::NormalizeOp>(options);
}

}  // namespace shapeline
