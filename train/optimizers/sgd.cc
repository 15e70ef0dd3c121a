#include <cmath>

#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/graph/optimizer.h"
#include "shapeline/train/optimizers.h"

namespace shapeline::nn {
namespace internal {
namespace {

class SgdOptimizer final : public Optimizer {
 public:
  explicit SgdOptimizer(const SgdOptions& options) : options_(options) {}

  absl::Status Check() const override {
    const auto [rate, momentum, nesterov, weight_decay] = options_;
    if (!(rate > 0 && weight_decay >= 0 &&
          std::isfinite(rate + weight_decay))) {
      return Invalid(
          "Sgd: .rate must be positive and .weight_decay 0 or more, but they "
          "are ",
          rate, " and ", weight_decay);
    }
    if (!(momentum >= 0 && momentum < 1)) {
      return Invalid("Sgd: .momentum must be in [0, 1), but is ", momentum);
    }
    if (nesterov && momentum == 0) {
      return Invalid("Sgd: .nesterov needs .momentum");
    }
    return absl::OkStatus();
  }

  std::vector<std::string> Slots() const override {
    if (options_.momentum == 0) return {};
    return {"momentum_buffer"};
  }

  void Apply(Backend& backend, const Update& update) const override {
    backend.Sgd({.gradient_scale = update.gradient_scale,
                 .weight_decay = static_cast<float>(options_.weight_decay),
                 .momentum = static_cast<float>(options_.momentum),
                 .nesterov = options_.nesterov,
                 .rate = static_cast<float>(options_.rate * update.rate_scale)},
                update.count, update.weights,
                update.slots.empty() ? Floats() : update.slots[0]);
  }

 private:
  SgdOptions options_;
};

}  // namespace
}  // namespace internal

OptimizerPtr Sgd(const SgdOptions& options) {
  return std::make_shared<internal::SgdOptimizer>(options);
}

}  // namespace shapeline::nn
