#include <cmath>

#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/graph/optimizer.h"
#include "shapeline/train/optimizers.h"

namespace shapeline::nn {
namespace internal {
namespace {

class AdamOptimizer final : public Optimizer {
 public:
  AdamOptimizer(const char* name, const AdamWOptions& options)
      : name_(name), options_(options) {}

  absl::Status Check() const override {
    const auto [rate, beta1, beta2, epsilon, weight_decay] = options_;
    if (!(rate > 0 && epsilon > 0 && std::isfinite(rate + epsilon))) {
      return Invalid(name_, ": .rate and .epsilon must be positive, but are ",
                     rate, " and ", epsilon);
    }
    if (!(beta1 >= 0 && beta1 < 1 && beta2 >= 0 && beta2 < 1)) {
      return Invalid(name_, ": .beta1 and .beta2 must be in [0, 1), but are ",
                     beta1, " and ", beta2);
    }
    if (!(weight_decay >= 0 && std::isfinite(weight_decay))) {
      return Invalid(name_, ": .weight_decay must be 0 or more, but is ",
                     weight_decay);
    }
    return absl::OkStatus();
  }

  std::vector<std::string> Slots() const override {
    return {"exp_avg", "exp_avg_sq"};
  }

  void Apply(Backend& backend, const Update& update) const override {
    // Both averages start at zero, and are short by these factors.
    const double mean_bias = 1 - std::pow(options_.beta1, update.number);
    const double square_bias = 1 - std::pow(options_.beta2, update.number);
    const double rate = options_.rate * update.rate_scale;
    backend.Adam(
        {.gradient_scale = update.gradient_scale,
         .weight_scale = static_cast<float>(1 - rate * options_.weight_decay),
         .beta1 = options_.beta1,
         .beta2 = options_.beta2,
         .step_size = static_cast<float>(rate / mean_bias),
         .root_scale = static_cast<float>(1 / std::sqrt(square_bias)),
         .epsilon = static_cast<float>(options_.epsilon)},
        update.count, update.weights, update.slots[0], update.slots[1]);
  }

 private:
  const char* name_;
  AdamWOptions options_;
};

}  // namespace
}  // namespace internal

OptimizerPtr Adam(const AdamOptions& options) {
  return std::make_shared<internal::AdamOptimizer>(
      "Adam", AdamWOptions{options.rate, options.beta1, options.beta2,
                           options.epsilon, /*weight_decay=*/0});
}

OptimizerPtr AdamW(const AdamWOptions& options) {
  return std::make_shared<internal::AdamOptimizer>("AdamW", options);
}

}  // namespace shapeline::nn
