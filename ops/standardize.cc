#include "shapeline/ops/standardize.h"

#include <utility>

#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/simd/elementwise.h"
#include "shapeline/ops/internal/statistics_rules.h"

namespace shapeline {
namespace internal {
namespace {

class StandardizeKernel final : public Kernel {
 public:
  explicit StandardizeKernel(const Statistics& statistics) {
    // They repeat, so that a few features still fill the vectors.
    while (mean_.size() < 256) {
      for (size_t f = 0; f < statistics.mean.size(); ++f) {
        mean_.push_back(static_cast<float>(statistics.mean[f]));
        const auto stddev = static_cast<float>(statistics.stddev[f]);
        stddev_.push_back(stddev > 0 ? stddev : 1);
      }
    }
  }

  absl::Status Run(KernelCall& call) override {
    const TensorRef in = call.input(0);
    StandardizeValues(
        std::span(reinterpret_cast<const float*>(in.data), in.shape.elements()),
        mean_, stddev_.data(), reinterpret_cast<float*>(call.output(0).data));
    return absl::OkStatus();
  }

 private:
  std::vector<float> mean_;
  std::vector<float> stddev_;
};

class StandardizeOp final : public Op {
 public:
  explicit StandardizeOp(Statistics statistics)
      : statistics_(std::move(statistics)) {}

  std::string Describe() const override {
    return Cat("Standardize(", CountOf(std::ssize(statistics_.mean), "feature"),
               ')');
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(statistics_), {.version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(CheckStatistics(statistics_));
    const FieldSpec& field = inputs[0];
    if (field.dtype != DType::kF32) {
      return Invalid("expected f32, but found ", field,
                     "; Cast or Scale it first");
    }
    const int64_t features = std::ssize(statistics_.mean);
    if (features > 1 &&
        (field.rank() == 0 || !field.axes.back().SameAs(features))) {
      return Invalid("expected a last axis of ", features, ", but found ",
                     field);
    }
    return std::vector{field};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return std::make_unique<StandardizeKernel>(statistics_);
  }

 private:
  Statistics statistics_;
};

}  // namespace
}  // namespace internal

OpPtr Standardize(Statistics statistics) {
  return std::make_shared<internal::StandardizeOp>(std::move(statistics));
}

}  // namespace shapeline
