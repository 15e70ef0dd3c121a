// An op of your own. Its spec rule lets the planner bucket its outputs before
// the kernel has run.
#include <shapeline/shapeline.h>

#include <iostream>

namespace sl = shapeline;
using sl::kAny;

// f32[samples] -> f32[samples / factor]: the mean of each run of samples.
class AveragePool final : public sl::Op {
 public:
  explicit AveragePool(int64_t factor) : factor_(factor) {}

  std::string Describe() const override {
    return "AveragePool(" + std::to_string(factor_) + ")";
  }

  absl::StatusOr<std::vector<sl::FieldSpec>> OutputSpecs(
      absl::Span<const sl::FieldSpec> inputs) const override {
    if (factor_ < 1) return absl::InvalidArgumentError("the factor is below 1");
    absl::Status fits = inputs[0].Expect(sl::DType::kF32, {kAny});
    if (!fits.ok()) return fits;
    return std::vector<sl::FieldSpec>{
        {.axes = {inputs[0].axes[0].Derive("runs", {.divide = factor_})}}};
  }

  std::unique_ptr<sl::Kernel> MakeKernel(
      absl::Span<const sl::FieldSpec>) const override {
    return sl::Kernel::From([factor = factor_](sl::KernelCall& call) {
      const auto in = call.input(0).As<float, kAny>();
      const auto out = call.output(0).As<float, kAny>();
      for (int64_t run = 0; run < out.size(); ++run) {
        float sum = 0;
        for (int64_t i = 0; i < factor; ++i) sum += in(run * factor + i);
        out(run) = sum / static_cast<float>(factor);
      }
      return absl::OkStatus();
    });
  }

 private:
  int64_t factor_;
};

absl::Status Run() {
  const std::vector<std::vector<float>> signals = {{1, 3, 5, 7, 9}, {2, 4}};
  absl::StatusOr<sl::Loader> loader =
      sl::FromVector(signals, {.field = "x"})
          .Map("x", std::make_shared<AveragePool>(2))
          .Batch(2)
          .Open();
  if (!loader.ok()) return loader.status();
  const auto x = loader->Bind<float, 2, kAny>("x");
  if (!x.ok()) return x.status();

  std::cout << loader->spec() << '\n';
  for (const absl::StatusOr<sl::Batch>& batch : loader->NextEpoch()) {
    if (!batch.ok()) return batch.status();
    for (const float value : (*batch)[*x]) std::cout << value << ' ';
  }
  std::cout << '\n';
  return absl::OkStatus();
}

int main() {
  const absl::Status status = Run();
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
