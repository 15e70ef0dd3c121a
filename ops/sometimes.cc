#include "shapeline/ops/sometimes.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/pipeline/internal/interface/ops.h"

namespace shapeline {
namespace internal {
namespace {

bool SameLayout(const FieldSpec& a, const FieldSpec& b) {
  return a.dtype == b.dtype && a.rate == b.rate &&
         a.vocabulary == b.vocabulary &&
         std::ranges::equal(a.axes, b.axes, &Axis::SameAs);
}

class SometimesKernel final : public Kernel {
 public:
  SometimesKernel(double probability, std::unique_ptr<Kernel> kernel,
                  int64_t outputs)
      : probability_(probability),
        kernel_(std::move(kernel)),
        outputs_(outputs) {}

  absl::Status Run(KernelCall& call) override {
    if (call.random().Uniform() < probability_) return kernel_->Run(call);
    for (int i = 0; i < outputs_; ++i) Copy(call.input(i), call.output(i));
    return absl::OkStatus();
  }

 private:
  double probability_;
  std::unique_ptr<Kernel> kernel_;
  int64_t outputs_;
};

class SometimesOp final : public Op {
 public:
  SometimesOp(double probability, OpPtr op)
      : probability_(probability), op_(std::move(op)) {}

  std::string Describe() const override {
    return Cat("Sometimes(", probability_, ", ", op_->Describe(), ')');
  }

  OpTraits traits() const override {
    OpTraits traits = op_->traits();
    traits.identity = SometimesIdentity(probability_, *op_);
    traits.random = true;
    return traits;
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    if (!(0 <= probability_ && probability_ <= 1)) {
      return Invalid("the probability must be from 0 to 1");
    }
    if (op_->traits().sizing != Sizing::kRule) {
      return Invalid("its op must keep its inputs' extents, and declare that");
    }
    SL_ASSIGN_OR_RETURN(std::vector<FieldSpec> outputs,
                        op_->OutputSpecs(inputs));
    if (outputs.size() > inputs.size()) {
      return Invalid("its op gives more fields than it reads");
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!SameLayout(inputs[i], outputs[i])) {
        return Invalid("its op must keep types and extents, but makes ",
                       outputs[i], " of ", inputs[i]);
      }
      const std::optional<ValueRange>& before = inputs[i].range;
      std::optional<ValueRange>& after = outputs[i].range;
      after =
          before && after
              ? std::optional(ValueRange{std::min(before->begin, after->begin),
                                         std::max(before->end, after->end)})
              : std::nullopt;
    }
    return outputs;
  }

  absl::Status Check(CheckCall& call) const override {
    return op_->Check(call);
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> inputs) const override {
    return std::make_unique<SometimesKernel>(
        probability_, op_->MakeKernel(inputs),
        std::ssize(*op_->OutputSpecs(inputs)));
  }

 private:
  double probability_;
  OpPtr op_;
};

}  // namespace
}  // namespace internal

OpPtr Sometimes(double probability, OpPtr op) {
  if (op == nullptr) return nullptr;  // Map refuses it.
  return std::make_shared<internal::SometimesOp>(probability, std::move(op));
}

}  // namespace shapeline
