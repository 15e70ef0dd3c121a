#include "shapeline/train/internal/cpu/cpu_backend.h"

#include <algorithm>
#include <cstdlib>

#include "shapeline/pipeline/internal/cpu_count.h"
#include "shapeline/train/internal/cpu/arithmetic.h"
#include "shapeline/train/internal/cpu/convolution.h"
#include "shapeline/train/internal/cpu/gru.h"
#include "shapeline/train/internal/cpu/workers.h"
#include "shapeline/train/internal/errors.h"

namespace shapeline::nn::internal {
namespace {

// Calls `visit(row, place)` for each real step; `place` counts padded steps.
template <typename Visit>
void ForEachRealStep(const Extents& extents, const Visit& visit) {
  for (int64_t row = 0; row < extents.rows; ++row) {
    for (int64_t step = 0; step < extents.lengths[row]; ++step) {
      visit(row, row * extents.steps + step);
    }
  }
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : workers_(threads) {}

  std::string name() const override { return "cpu"; }

  absl::StatusOr<Buffer> Allocate(int64_t count) override {
    const size_t bytes = Aligned(std::max<int64_t>(count, 1)) * sizeof(float);
    auto* memory =
        static_cast<float*>(std::aligned_alloc(kAlignmentBytes, bytes));
    if (memory == nullptr) {
      return absl::ResourceExhaustedError(
          Cat("cannot allocate ", bytes, " bytes on the CPU"));
    }
    return Buffer(Floats(memory), count, [](float* data) { std::free(data); });
  }

  void Upload(absl::Span<const std::byte> from,
              DevicePtr<std::byte> to) override {
    std::copy(from.begin(), from.end(), to.address());
  }

  absl::Status Download(ConstFloats from, absl::Span<float> to) override {
    std::copy_n(from.address(), to.size(), to.data());
    return absl::OkStatus();
  }

  void Zero(Floats x, int64_t count) override {
    std::fill_n(x.address(), count, 0.0F);
  }

  void ZeroPadding(const Extents& extents, Floats x) override {
    for (int64_t row = 0; row < extents.rows; ++row) {
      const int64_t length = extents.lengths[row];
      Zero(x + (row * extents.steps + length) * extents.width,
           (extents.steps - length) * extents.width);
    }
  }

  void MatMul(const Product& product, ConstFloats a, ConstFloats b,
              Floats c) override {
    workers_.MatMul(product, a.address(), b.address(), c.address());
  }

  Space ConvolutionSpace(const Convolution& convolution) override {
    return cpu::ConvolutionSpace(convolution);
  }

  void ConvolutionForward(const Convolution& convolution, ConstFloats x,
                          ConstFloats filter, Floats y,
                          Workspace space) override {
    cpu::ConvolutionForward(workers_, convolution, x, filter, y, space);
  }

  void ConvolutionBackward(const Convolution& convolution, Variable x,
                           Variable filter, ConstFloats dy,
                           Workspace space) override {
    cpu::ConvolutionBackward(workers_, convolution, x, filter, dy, space);
  }

  Space RnnSpace(const Recurrence& rnn) override { return cpu::GruSpace(rnn); }

  void RnnForward(const Recurrence& rnn, ConstFloats x,
                  absl::Span<const RnnWeights> weights, Floats y,
                  Workspace space) override {
    cpu::GruForward(workers_, rnn, x, weights, y, space);
  }

  void RnnBackward(const Recurrence& rnn, Variable x,
                   absl::Span<const RnnWeights> weights, Variable y,
                   Workspace space) override {
    cpu::GruBackward(workers_, rnn, x.gradient, weights, y.gradient, space);
  }

  void AddBias(const Extents& extents, ConstFloats bias, Floats y) override {
    ForEachRealStep(extents, [&](int64_t /*row*/, int64_t place) {
      cpu::AddScaled(extents.width, 1, bias.address(),
                     y.address() + place * extents.width);
    });
  }

  void BiasBackward(const Extents& extents, ConstFloats dy,
                    Floats dbias) override {
    ForEachRealStep(extents, [&](int64_t /*row*/, int64_t place) {
      cpu::AddScaled(extents.width, 1, dy.address() + place * extents.width,
                     dbias.address());
    });
  }

  void Relu(int64_t count, ConstFloats x, Floats y) override {
    // Written so that a NaN passes, and is noticed in the loss.
    std::transform(x.address(), x.address() + count, y.address(),
                   [](float value) { return value < 0 ? 0 : value; });
  }

  void ReluBackward(int64_t count, Variable y, Floats dx) override {
    for (int64_t i = 0; i < count; ++i) {
      const float dy = y.gradient.address()[i];
      dx.address()[i] += y.values.address()[i] > 0 ? dy : 0;
    }
  }

  void MeanOverTime(const Extents& in, ConstFloats x, Floats y) override {
    Zero(y, in.rows * in.width);
    ForEachRealStep(in, [&](int64_t row, int64_t place) {
      cpu::AddScaled(in.width, 1.0F / static_cast<float>(in.lengths[row]),
                     x.address() + place * in.width,
                     y.address() + row * in.width);
    });
  }

  void MeanOverTimeBackward(const Extents& in, ConstFloats dy,
                            Floats dx) override {
    ForEachRealStep(in, [&](int64_t row, int64_t place) {
      cpu::AddScaled(in.width, 1.0F / static_cast<float>(in.lengths[row]),
                     dy.address() + row * in.width,
                     dx.address() + place * in.width);
    });
  }

  void CrossEntropy(const Extents& extents, Variable logits,
                    DevicePtr<const int32_t> ids, int64_t id_steps, float scale,
                    Floats sums) override {
    const int64_t classes = extents.width;
    double loss = 0;
    int64_t right = 0;
    ForEachRealStep(extents, [&](int64_t row, int64_t place) {
      const float* x = logits.values.address() + place * classes;
      const int32_t id = ids.address()[row * id_steps + place % extents.steps];
      loss += cpu::SoftmaxLoss(classes, x, id, scale,
                               logits.gradient
                                   ? logits.gradient.address() + place * classes
                                   : nullptr);
      if (std::max_element(x, x + classes) == x + id) ++right;
    });
    sums.address()[0] = static_cast<float>(loss);
    sums.address()[1] = static_cast<float>(right);
  }

  void Norm(int64_t count, ConstFloats x, Floats result) override {
    *result.address() =
        static_cast<float>(cpu::EuclideanNorm(count, x.address()));
  }

  void Adam(const AdamStep& step, int64_t count, Variable weights, Floats mean,
            Floats square) override {
    constexpr int64_t kTask = int64_t{1} << 15;
    workers_.ForEach((count + kTask - 1) / kTask, [&](int64_t task) {
      const int64_t first = task * kTask;
      cpu::AdamUpdate(step, std::min(kTask, count - first),
                      weights.gradient.address() + first,
                      mean.address() + first, square.address() + first,
                      weights.values.address() + first);
    });
  }

 private:
  cpu::Workers workers_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Backend>> MakeCpuBackend(int threads) {
  if (threads < 0) {
    return Invalid("CpuDevice: .threads must not be negative, but is ",
                   threads);
  }
#ifdef SHAPELINE_AVX2
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
    return absl::FailedPreconditionError(
        "CpuDevice: this processor lacks AVX2 or FMA, which the library was "
        "built to use; build it again with -DSHAPELINE_AVX2=OFF");
  }
#endif
  return std::make_shared<CpuBackend>(
      threads > 0 ? threads : shapeline::internal::AvailableCpus());
}

}  // namespace shapeline::nn::internal
