// Checks the backward of your own layer or loss against its forward, by finite
// differences:
//
//   EXPECT_THAT(CheckGradients(Highway(), {steps.tensor()}), IsOk());
//
// The error names the first number whose gradient is wrong. Give small tensors,
// since the forward runs twice for each number.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "shapeline/pipeline/tensor.h"
#include "shapeline/train/custom_layer.h"
#include "shapeline/train/custom_loss.h"

namespace shapeline::testing {

struct CheckGradientsOptions {
  // How far each number is moved, either way. Like the tolerance, it is
  // relative for magnitudes over 1.
  double step = 2e-3;
  // How far a gradient may lie outside the slopes of those two moves. So a
  // kink, such as ReLU's, is no fault.
  double tolerance = 2e-3;
  // Of a layer's weights, and of its output's gradient.
  uint64_t seed = 0;
};

// `inputs` are one row of each: f32 whose last axis is its width, or i32 ids.
absl::Status CheckGradients(const nn::CustomLayer& layer,
                            std::vector<Tensor> inputs,
                            const CheckGradientsOptions& options = {});

// Of one term of the loss.
absl::Status CheckGradients(const nn::CustomLoss& loss, Tensor output,
                            const Tensor& target,
                            const CheckGradientsOptions& options = {});

}  // namespace shapeline::testing
