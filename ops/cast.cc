#include "shapeline/ops/cast.h"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>
#include <limits>
#include <utility>

#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/numbers.h"
#include "shapeline/ops/internal/simd/cast_floats.h"
#include "shapeline/ops/internal/simd/elementwise.h"
#include "shapeline/ops/internal/spec_rules.h"
#include "shapeline/pipeline/internal/interface/ops.h"

namespace shapeline {
namespace internal {
namespace {

// Converts all of a tensor into as many elements of another.
using Conversion =
    std::function<absl::Status(const TensorRef&, const MutableTensorRef&)>;

class ConvertKernel final : public WindowKernel {
 public:
  explicit ConvertKernel(Conversion convert) : convert_(std::move(convert)) {}

  absl::Status Run(KernelCall& call) override {
    return convert_(call.input(0), call.output(0));
  }

  absl::StatusOr<bool> FillWindow(const WindowCall& call, const Window& window,
                                  const MutableTensorRef& out) override {
    part_.Reset(call.input.dtype(), window.extents);
    SL_RETURN_IF_ERROR(call.input.Fill(window, part_.ref()));
    if (IsDenseCorner(window.extents, out.shape)) {
      SL_RETURN_IF_ERROR(convert_(part_.ref(), out));
      return true;
    }
    converted_.Reset(out.dtype, window.extents);
    SL_RETURN_IF_ERROR(convert_(part_.ref(), converted_.ref()));
    CopyWindow(converted_.ref(), Window::Corner(window.extents), out);
    return true;
  }

  Interval InputInterval(Interval output) const override { return output; }

 private:
  Conversion convert_;
  Tensor part_;
  Tensor converted_;
};

absl::Status ScaleValues(const ScaleOptions options, const TensorRef& in,
                         const MutableTensorRef& out) {
  ScaleToFloats(
      in.dtype, in.data, options.multiply, options.divide, options.add,
      std::span(reinterpret_cast<float*>(out.data), in.shape.elements()));
  return absl::OkStatus();
}

// Each CastValue returns false for a value that is refused.
template <typename From, std::integral To>
bool CastValue(From value, bool saturate, To& out) {
  using Limits = std::numeric_limits<To>;
  bool fits = false;
  if constexpr (std::is_integral_v<From>) {
    fits = std::in_range<To>(value);
  } else {
    if (std::isnan(value)) return false;
    value = std::nearbyint(value);
    // Both limits are powers of two, which a float holds exactly.
    fits = value >= static_cast<float>(Limits::min()) &&
           value < std::ldexp(1.0F, Limits::digits);
  }
  out = fits        ? static_cast<To>(value)
        : value > 0 ? Limits::max()
                    : Limits::min();
  return fits || saturate;
}

template <typename From, ShortFloat To>
bool CastValue(From value, bool saturate, To& out) {
  using Limits = std::numeric_limits<To>;
  out = To(value);
  if (!Overflows<To>(value)) return true;
  out = value > 0 ? Limits::max() : Limits::lowest();
  return saturate;
}

template <typename From>
bool CastValue(From value, bool saturate, bool& out) {
  out = value != 0;
  return saturate ? !std::isnan(value) : value == 0 || value == 1;
}

template <typename From>
bool CastValue(From value, bool /*saturate*/, float& out) {
  out = static_cast<float>(value);
  return true;
}

const char* CastAdvice(DType to) {
  return to == DType::kBool
             ? "; with `saturate`, every number but 0 becomes true"
             : "; use a wider type, or `saturate`";
}

// Returns the first value that is refused, or `end`.
template <typename From, typename To>
const From* CastRun(const From* in, const From* end, bool saturate, To* out) {
  while (in != end) {
    if constexpr (std::is_same_v<From, float>) {
      const int64_t done = CastFloats({in, end}, kDTypeOf<To>, saturate,
                                      reinterpret_cast<std::byte*>(out));
      in += done;
      out += done;
    }
    // Value by value past whatever stopped the vectors.
    for (const From* stop = in + std::min<int64_t>(end - in, 256); in != stop;
         ++in) {
      if (!CastValue(AsArithmetic(*in), saturate, *out++)) return in;
    }
  }
  return end;
}

absl::Status CastValues(bool saturate, const TensorRef& in,
                        const MutableTensorRef& out) {
  if (IsInteger(in.dtype) && out.dtype == DType::kF32)
    return ScaleValues({}, in, out);
  return VisitAnyDType(in.dtype, [&]<typename From>(std::type_identity<From>) {
    if constexpr (NumericElement<From>) {
      const auto* first = reinterpret_cast<const From*>(in.data);
      const From* const end = first + in.shape.elements();
      VisitAnyDType(out.dtype, [&]<typename To>(std::type_identity<To>) {
        if constexpr (NumericElement<To>) {
          first =
              CastRun(first, end, saturate, reinterpret_cast<To*>(out.data));
        }
      });
      if (first != end) {
        return BadData(out.dtype, " cannot hold the value ", +*first,
                       saturate ? "" : CastAdvice(out.dtype));
      }
    }
    return absl::OkStatus();
  });
}

class CastOp final : public Op {
 public:
  explicit CastOp(const CastOptions& options) : options_(options) {}

  std::string Describe() const override {
    return Description("Cast")
        .Add("to", options_.to)
        .Flag("saturate", options_.saturate)
        .str();
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(options_), {.version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    FieldSpec field = inputs[0];
    SL_RETURN_IF_ERROR(RequireNumbers(field));
    if (options_.to == DType::kString) {
      return Invalid("`to` must be a type of numbers");
    }
    if (field.dtype == DType::kBool) field.range = RangeOf(DType::kBool);
    const ValueRange held = RangeOf(options_.to);
    if (field.range && !options_.saturate &&
        (field.range->begin < held.begin || field.range->end > held.end)) {
      return Invalid(options_.to, " cannot hold ", field,
                     CastAdvice(options_.to));
    }
    if (!IsInteger(options_.to)) {
      field.range.reset();
      field.vocabulary.reset();
    } else if (field.range) {
      field.range = {std::clamp(field.range->begin, held.begin, held.end - 1),
                     std::clamp(field.range->end, held.begin + 1, held.end)};
    }
    field.dtype = options_.to;
    return std::vector{field};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> inputs) const override {
    // Scale's loop is vectorised, but it would turn a 16-bit -0 into +0.
    const DType from = inputs[0].dtype;
    return std::make_unique<ConvertKernel>(
        options_.to == DType::kF32 && from != DType::kF16 &&
                from != DType::kBF16
            ? Conversion(std::bind_front(ScaleValues, ScaleOptions()))
            : std::bind_front(CastValues, options_.saturate));
  }

 private:
  CastOptions options_;
};

class ScaleOp final : public Op {
 public:
  explicit ScaleOp(const ScaleOptions& options) : options_(options) {}

  std::string Describe() const override {
    return Description("Scale")
        .Add("multiply", options_.multiply, 1)
        .Add("divide", options_.divide, 1)
        .Add("add", options_.add, 0)
        .str();
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(options_), {.version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(RequireNumbers(inputs[0]));
    if (!std::isfinite(options_.multiply / options_.divide + options_.add)) {
      return Invalid("the options must be finite, and `divide` not 0");
    }
    return std::vector<FieldSpec>{
        {.axes = inputs[0].axes, .rate = inputs[0].rate}};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return std::make_unique<ConvertKernel>(
        std::bind_front(ScaleValues, options_));
  }

 private:
  ScaleOptions options_;
};

}  // namespace
}  // namespace internal

OpPtr Cast(const CastOptions& options) {
  return std::make_shared<internal::CastOp>(options);
}

OpPtr Scale(const ScaleOptions& options) {
  return std::make_shared<internal::ScaleOp>(options);
}

}  // namespace shapeline
