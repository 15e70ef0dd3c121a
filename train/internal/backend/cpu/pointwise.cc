// The calls that treat each real position on its own.
#include <algorithm>
#include <vector>

#include "shapeline/train/internal/backend/cpu/cpu_backend.h"
#include "shapeline/train/internal/backend/cpu/kernels/arithmetic.h"

namespace shapeline::nn::internal::cpu {
namespace {

// The real positions of a value, as the rows of a matrix.
class RealPositions {
 public:
  explicit RealPositions(const Extents& extents) {
    positions_.reserve(extents.real_positions());
    extents.ForEachPosition([&](int64_t row, int64_t step, int64_t column) {
      positions_.push_back((row * extents.steps + step) * extents.columns +
                           column);
    });
  }

  const std::vector<int64_t>& positions() const { return positions_; }
  Matrix Of(Floats x, int64_t width) const {
    return {x.address(),
            {std::ssize(positions_), width, positions_.data()},
            {width}};
  }

 private:
  std::vector<int64_t> positions_;
};

}  // namespace

void CpuBackend::EmbeddingForward(const Operand& ids, Variable table,
                                  const Operand& y) {
  const int64_t width = y.extents.width;
  workers_.ForEachSegment(y.extents, [&](const Segment& at) {
    const auto* const id = reinterpret_cast<const int32_t*>(at.Values(ids));
    for (int64_t i = 0; i < at.positions; ++i) {
      std::copy_n(table.values.address() + id[i] * width, width,
                  at.Values(y) + i * width);
    }
  });
  ZeroPadding(y.extents, y.values);
}

void CpuBackend::EmbeddingBackward(const Operand& ids, Variable table,
                                   const Operand& y, Workspace /*space*/) {
  const int64_t width = y.extents.width;
  const int32_t* const id = ids.values.As<int32_t>().address();
  const RealPositions real(y.extents);
  // One task, since ids repeat.
  workers_.ForEach(1, [&](int64_t /*task*/) {
    for (const int64_t position : real.positions()) {
      AddScaled(width, 1, y.gradient.address() + position * width,
                table.gradient.address() + id[position] * width);
    }
  });
}

void CpuBackend::LinearForward(const Operand& x, const WeightAndBias& weights,
                               const Operand& y) {
  const int64_t in = x.extents.width;
  const int64_t out = y.extents.width;
  const RealPositions real(x.extents);
  workers_.Matmul(
      real.Of(x.values, in),
      RowMajor(weights.weight.values.address(), out, in).Transposed(),
      real.Of(y.values, out), {.bias = weights.bias.values.address()});
  ZeroPadding(y.extents, y.values);
}

void CpuBackend::LinearBackward(const Operand& x, const WeightAndBias& weights,
                                const Operand& y) {
  const int64_t in = x.extents.width;
  const int64_t out = y.extents.width;
  const RealPositions real(x.extents);
  const Matrix dy = real.Of(y.gradient, out);
  BiasBackward(y, weights.bias);
  workers_.Matmul(dy.Transposed(), real.Of(x.values, in),
                  RowMajor(weights.weight.gradient.address(), out, in),
                  {.result = true});
  if (!x.gradient) return;
  workers_.Matmul(dy, RowMajor(weights.weight.values.address(), out, in),
                  real.Of(x.gradient, in), {.result = true});
}

void CpuBackend::BiasBackward(const Operand& y, Variable bias) {
  AddScaled(y.extents.width, 1,
            workers_.SumPositions(y.extents, y.gradient).data(),
            bias.gradient.address());
}

void CpuBackend::LayerNormForward(float epsilon, const Operand& x,
                                  const WeightAndBias& weights,
                                  const Operand& y) {
  const int64_t width = x.extents.width;
  const LayerNormArgs layer = {width, epsilon, weights.weight.values.address()};
  workers_.ForEachSegment(x.extents, [&](const Segment& at) {
    for (int64_t i = 0; i < at.positions * width; i += width) {
      Normalize(layer, at.Values(x) + i, weights.bias.values.address(),
                at.Values(y) + i);
    }
  });
  ZeroPadding(y.extents, y.values);
}

void CpuBackend::LayerNormBackward(float epsilon, const Operand& x,
                                   const WeightAndBias& weights,
                                   const Operand& y) {
  const int64_t width = x.extents.width;
  const LayerNormArgs layer = {width, epsilon, weights.weight.values.address()};
  BiasBackward(y, weights.bias);
  const std::vector<float> dweight = workers_.SumSegments(
      x.extents, width, [&](const Segment& at, float* sums) {
        for (int64_t i = 0; i < at.positions * width; i += width) {
          NormalizeBackward(layer, at.Values(x) + i, at.Gradient(y) + i, sums,
                            x.gradient ? at.Gradient(x) + i : nullptr);
        }
      });
  AddScaled(width, 1, dweight.data(), weights.weight.gradient.address());
}

void CpuBackend::ActivationForward(Activation activation, const Operand& x,
                                   const Operand& y) {
  workers_.ForEachSegment(x.extents, [&](const Segment& at) {
    Activate(activation, at.positions, x.extents.width, at.Values(x),
             at.Values(y));
  });
  ZeroPadding(y.extents, y.values);
}

void CpuBackend::ActivationBackward(Activation activation, const Operand& x,
                                    const Operand& y) {
  workers_.ForEachSegment(x.extents, [&](const Segment& at) {
    ActivateBackward(activation, at.positions, x.extents.width, at.Values(x),
                     at.Values(y), at.Gradient(y), at.Gradient(x));
  });
}

void CpuBackend::Dropout(const DropoutMask& mask, const Extents& extents,
                         Floats x) {
  if (mask.rate == 0) return;
  const bool image = extents.step_axes == 2;
  workers_.ForEachSegment(extents, [&](const Segment& at) {
    Drop(mask, mask.KeyOf(at.row, image ? at.step : 0),
         (image ? at.column : at.step) * extents.width,
         at.positions * extents.width, at.In(extents, x));
  });
}

void CpuBackend::MultiplyForward(const Operand& a, const Operand& b,
                                 const Operand& y) {
  workers_.ForEachSegment(y.extents, [&](const Segment& at) {
    MultiplyEach(at.positions * y.extents.width, at.Values(a), at.Values(b),
                 /*add=*/false, at.Values(y));
  });
  ZeroPadding(y.extents, y.values);
}

void CpuBackend::MultiplyBackward(const Operand& a, const Operand& b,
                                  const Operand& y) {
  workers_.ForEachSegment(y.extents, [&](const Segment& at) {
    const auto add = [&](const Operand& factor, const Operand& other) {
      if (!factor.gradient) return;
      MultiplyEach(at.positions * y.extents.width, at.Gradient(y),
                   at.Values(other), /*add=*/true, at.Gradient(factor));
    };
    add(a, b);
    add(b, a);
  });
}

}  // namespace shapeline::nn::internal::cpu
