#include "shapeline/ops/one_hot.h"

#include <utility>

#include "shapeline/base/text.h"
#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/pipeline/internal/interface/ops.h"

namespace shapeline {
namespace internal {
namespace {

absl::Status RunOneHot(KernelCall& call) {
  const TensorRef in = call.input(0);
  const MutableTensorRef out = call.output(0);
  const int64_t classes = out.shape[in.shape.rank()];
  Clear(out);
  return VisitDType(in.dtype, [&]<typename T>(std::type_identity<T>) {
    if constexpr (std::is_integral_v<T>) {
      auto* row = reinterpret_cast<float*>(out.data);
      for (const T id : absl::MakeSpan(reinterpret_cast<const T*>(in.data),
                                       in.shape.elements())) {
        if (std::cmp_less(id, 0) || std::cmp_greater_equal(id, classes)) {
          return BadData("the id ", +id, " is not in [0, ", classes, ')');
        }
        row[id] = 1;
        row += classes;
      }
    }
    return absl::OkStatus();
  });
}

class OneHotOp final : public Op {
 public:
  explicit OneHotOp(int64_t classes) : classes_(classes) {}

  std::string Describe() const override {
    return Description("OneHot").Add("classes", classes_, 0).str();
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(OneHotOptions{classes_}), {.version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    const FieldSpec& ids = inputs[0];
    if (!IsInteger(ids.dtype)) {
      return Invalid(
          "expected ids, but found ", ids,
          ids.dtype == DType::kString ? "" : "; Cast it to integers");
    }
    const ValueRange range = ids.range.value_or(ValueRange());
    const int64_t classes = classes_ != 0 ? classes_ : range.end;
    if (classes < 1) return Invalid("set a positive `classes` for ", ids);
    if (range.begin < 0 || range.end > classes) {
      return Invalid(ids, " does not fit ",
                     CountOf(classes, "class", "classes"));
    }
    FieldSpec output = {.axes = ids.axes};
    output.axes.emplace_back(classes);
    return std::vector{output};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return Kernel::From(RunOneHot);
  }

 private:
  int64_t classes_;
};

}  // namespace
}  // namespace internal

OpPtr OneHot(const OneHotOptions& options) {
  return std::make_shared<internal::OneHotOp>(options.classes);
}

}  // namespace shapeline
