#include "shapeline/ops/normalize.h"

#include <cmath>
#include <vector>

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/identities.h"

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

    // Two passes in double: sums of squares lose a quiet signal on an offset.
    moments_.assign(features, {});
    const auto for_each = [&](const auto& visit) {
      for (int64_t first = 0; first < size; first += features) {
        for (int64_t f = 0; f < features; ++f) visit(moments_[f], first + f);
      }
    };
    for_each([&](Moments& m, int64_t i) { m.mean += in[i]; });
    for (Moments& m : moments_) m.mean /= static_cast<double>(steps);
    for_each([&](Moments& m, int64_t i) {
      m.scale += (in[i] - m.mean) * (in[i] - m.mean);
    });
    for (Moments& m : moments_) {
      m.scale = 1 / std::sqrt(m.scale / static_cast<double>(steps) +
                              options_.epsilon);
    }
    for_each([&](const Moments& m, int64_t i) {
      out[i] = static_cast<float>((in[i] - m.mean) * m.scale);
    });
    return absl::OkStatus();
  }

 private:
  struct Moments {
    double mean = 0;
    double scale = 0;
  };

  NormalizeOptions options_;
  std::vector<Moments> moments_;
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
