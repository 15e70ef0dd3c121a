#include "shapeline/train/internal/graph/loss.h"
#include "shapeline/train/losses.h"

namespace shapeline::nn {
namespace internal {
namespace {

class DistanceLoss final : public Loss {
 public:
  explicit DistanceLoss(bool squared) : squared_(squared) {}

  std::string Describe() const override {
    return squared_ ? "MeanSquaredError" : "MeanAbsoluteError";
  }
  std::vector<std::string> Metrics(const FieldSpec& /*target*/) const override {
    return {"mse", "mae"};
  }
  Terms terms() const override { return Terms::kNumbers; }

  absl::Status Check(const FieldSpec& output,
                     const FieldSpec& target) const override {
    return ExpectOneShape(output, target);
  }

  LossSums Count(const LossTargets& targets) const override {
    const double numbers = targets.CountNumbers();
    return {numbers, numbers, numbers};
  }

  absl::Status Run(const LossCall& call) const override {
    call.backend.Distance(call.output, call.target, squared_, call.results);
    return absl::OkStatus();
  }

 private:
  bool squared_;
};

}  // namespace
}  // namespace internal

LossPtr MeanSquaredError() {
  return std::make_shared<internal::DistanceLoss>(/*squared=*/true);
}

LossPtr MeanAbsoluteError() {
  return std::make_shared<internal::DistanceLoss>(/*squared=*/false);
}

}  // namespace shapeline::nn
