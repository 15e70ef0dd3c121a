// The calls that treat each real place on its own.
#include <algorithm>
#include <vector>

#include "shapeline/train/internal/backend/cpu/cpu_backend.h"
#include "shapeline/train/internal/backend/cpu/kernels/arithmetic.h"

namespace shapeline::nn::internal::cpu {
namespace {

// The real places of a value, as the rows of a matrix.
class RealPlaces {
 public:
  explicit RealPlaces(const Extents& extents) {
    places_.reserve(extents.real_places());
    for (int64_t row = 0; row < extents.rows; ++row) {
      for (int64_t step = 0; step < extents.lengths[row]; ++step) {
        const int64_t first = (row * extents.steps + step) * extents.columns;
        for (int64_t i = 0; i < extents.column_lengths[row]; ++i) {
          places_.push_back(first + i);
        }
      }
    }
  }

  const std::vector<int64_t>& places() const { return places_; }
  Matrix Of(Floats x, int64_t width) const {
    return {x.address(), {std::ssize(places_), width, places_.data()}, {width}};
  }

 private:
  std::vector<int64_t> places_;
};

}  // namespace

void CpuBackend::EmbeddingForward(const Operand& ids, Variable table,
                                  const Operand& y) {
  const int64_t width = y.extents.width;
  workers_.ForEachStretch(y.extents, [&](const Stretch& at) {
    const auto* const id = reinterpret_cast<const int32_t*>(at.Values(ids));
    for (int64_t i = 0; i < at.places; ++i) {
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
  const RealPlaces real(y.extents);
  // One task, since ids repeat.
  workers_.ForEach(1, [&](int64_t /*task*/) {
    for (const int64_t place : real.places()) {
      AddScaled(width, 1, y.gradient.address() + place * width,
                table.gradient.address() + id[place] * width);
    }
  });
}

void CpuBackend::LinearForward(const Operand& x, const WeightAndBias& weights,
                               const Operand& y) {
  const int64_t in = x.extents.width;
  const int64_t out = y.extents.width;
  const RealPlaces real(x.extents);
  workers_.Multiply(
      real.Of(x.values, in),
      RowMajor(weights.weight.values.address(), out, in).Transposed(),
      real.Of(y.values, out), {.bias = weights.bias.values.address()});
  ZeroPadding(y.extents, y.values);
}

void CpuBackend::LinearBackward(const Operand& x, const WeightAndBias& weights,
                                const Operand& y) {
  const int64_t in = x.extents.width;
  const int64_t out = y.extents.width;
  const RealPlaces real(x.extents);
  const Matrix dy = real.Of(y.gradient, out);
  BiasBackward(y, weights.bias);
  workers_.Multiply(dy.Transposed(), real.Of(x.values, in),
                    RowMajor(weights.weight.gradient.address(), out, in),
                    {.result = true});
  if (!x.gradient) return;
  workers_.Multiply(dy, RowMajor(weights.weight.values.address(), out, in),
                    real.Of(x.gradient, in), {.result = true});
}

void CpuBackend::BiasBackward(const Operand& y, Variable bias) {
  AddScaled(y.extents.width, 1,
            workers_.SumPlaces(y.extents, y.gradient).data(),
            bias.gradient.address());
}

void CpuBackend::LayerNormForward(float epsilon, const Operand& x,
                                  const WeightAndBias& weights,
                                  const Operand& y) {
  const int64_t width = x.extents.width;
  const Normalizing layer = {width, epsilon, weights.weight.values.address()};
  workers_.ForEachStretch(x.extents, [&](const Stretch& at) {
    for (int64_t i = 0; i < at.places * width; i += width) {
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
  const Normalizing layer = {width, epsilon, weights.weight.values.address()};
  BiasBackward(y, weights.bias);
  const std::vector<float> dweight = workers_.SumStretches(
      x.extents, width, [&](const Stretch& at, float* sums) {
        for (int64_t i = 0; i < at.places * width; i += width) {
          NormalizeBackward(layer, at.Values(x) + i, at.Gradient(y) + i, sums,
                            x.gradient ? at.Gradient(x) + i : nullptr);
        }
      });
  AddScaled(width, 1, dweight.data(), weights.weight.gradient.address());
}

void CpuBackend::ActivationForward(Activation activation, const Operand& x,
                                   const Operand& y) {
  workers_.ForEachStretch(x.extents, [&](const Stretch& at) {
    Activate(activation, at.places, x.extents.width, at.Values(x),
             at.Values(y));
  });
  ZeroPadding(y.extents, y.values);
}

void CpuBackend::ActivationBackward(Activation activation, const Operand& x,
                                    const Operand& y) {
  workers_.ForEachStretch(x.extents, [&](const Stretch& at) {
    ActivateBackward(activation, at.places, x.extents.width, at.Values(x),
                     at.Values(y), at.Gradient(y), at.Gradient(x));
  });
}

void CpuBackend::Dropout(const DropoutMask& mask, const Extents& extents,
                         Floats x) {
  if (mask.rate == 0) return;
  const bool image = extents.step_axes == 2;
  workers_.ForEachStretch(extents, [&](const Stretch& at) {
    Drop(mask, mask.KeyOf(at.row, image ? at.step : 0),
         (image ? at.column : at.step) * extents.width,
         at.places * extents.width, at.In(extents, x));
  });
}

void CpuBackend::MultiplyForward(const Operand& a, const Operand& b,
                                 const Operand& y) {
  workers_.ForEachStretch(y.extents, [&](const Stretch& at) {
    MultiplyEach(at.places * y.extents.width, at.Values(a), at.Values(b),
                 /*add=*/false, at.Values(y));
  });
  ZeroPadding(y.extents, y.values);
}

void CpuBackend::MultiplyBackward(const Operand& a, const Operand& b,
                                  const Operand& y) {
  workers_.ForEachStretch(y.extents, [&](const Stretch& at) {
    const auto add = [&](const Operand& factor, const Operand& other) {
      if (!factor.gradient) return;
      MultiplyEach(at.places * y.extents.width, at.Gradient(y),
                   at.Values(other), /*add=*/true, at.Gradient(factor));
    };
    add(a, b);
    add(b, a);
  });
}

}  // namespace shapeline::nn::internal::cpu
