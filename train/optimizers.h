#pragma once

#include <memory>

namespace shapeline::nn {
namespace internal {
class Optimizer;
}

// Immutable: its state belongs to the Trainer.
using OptimizerPtr = std::shared_ptr<const internal::Optimizer>;

struct SgdOptions {
  double rate = 1e-2;
  double momentum = 0;
  bool nesterov = false;
  // Adds this times each weight to its gradient.
  double weight_decay = 0;
};

// As torch.optim.SGD.
OptimizerPtr Sgd(const SgdOptions& options = {});

struct AdamOptions {
  double rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
};

// As torch.optim.Adam (Kingma and Ba, 2015).
OptimizerPtr Adam(const AdamOptions& options = {});

struct AdamWOptions {
  double rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  // Each step shrinks every weight by this times the rate.
  double weight_decay = 1e-2;
};

// As torch.optim.AdamW (Loshchilov and Hutter, 2019).
OptimizerPtr AdamW(const AdamWOptions& options = {});

}  // namespace shapeline::nn
