// Eigen's view of a run of floats, for this folder's source files alone.
#pragma once

#include <Eigen/Core>

namespace shapeline::nn::internal::cpu {

using Vector = Eigen::Map<Eigen::ArrayXf>;
using ConstVector = Eigen::Map<const Eigen::ArrayXf>;

}  // namespace shapeline::nn::internal::cpu
