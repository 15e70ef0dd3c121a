#pragma once

#include <memory>

namespace shapeline::nn {
namespace internal {
class Optimizer;
}

// Immutable: its state belongs to the Trainer.
using OptimizerPtr = std::shared_ptr<const internal::Optimizer>;

struct AdamOptions {
  double rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
};

// As torch.optim.Adam (Kingma and Ba, 2015).
OptimizerPtr Adam(const AdamOptions& options = {});

}  // namespace shapeline::nn
