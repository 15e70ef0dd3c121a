#include "shapeline/ops/resize.h"

#include <algorithm>
#include <numeric>

#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/resizer.h"
#include "shapeline/ops/internal/spec_rules.h"

namespace shapeline {
namespace internal {
namespace {

class ResizeKernel final : public Kernel {
 public:
  explicit ResizeKernel(const ResizeOptions& options)
      : resizer_(options, Precision::kDouble) {}

  absl::Status Run(KernelCall& call) override {
    resizer_.Run(call.input(0), call.output(0));
    return absl::OkStatus();
  }

 private:
  Resizer resizer_;
};

// `other` when `extent` becomes `wanted`, in proportion.
int64_t InProportion(int64_t other, int64_t extent, int64_t wanted) {
  if (extent == 0) return 1;  // Check refuses the record.
  return std::max<int64_t>((2 * other * wanted + extent) / (2 * extent), 1);
}

class ResizeOp final : public Op {
 public:
  explicit ResizeOp(const ResizeOptions& options)
      : options_(options), size_{options.height, options.width} {}

  std::string Describe() const override {
    return Description("Resize")
        .Add("height", options_.height, 0)
        .Add("width", options_.width, 0)
        .Add("enlarge", options_.enlarge, 1)
        .Add("shrink", options_.shrink, 1)
        .Flag("nearest", options_.method == Interpolation::kNearest)
        .Flag("bilinear", options_.method == Interpolation::kBilinear)
        .Flag("bicubic", options_.method == Interpolation::kBicubic)
        .Flag("antialias=false", !options_.antialias)
        .Flag("mirror_edges", options_.mirror_edges)
        .str();
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(options_), {.version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    const bool by_factor = options_.enlarge != 1 || options_.shrink != 1;
    if (std::ranges::min(size_) < 0 || options_.enlarge < 1 ||
        options_.shrink < 1 || (by_factor && by_size())) {
      return Invalid(
          "give a positive `height` or `width`, or else `enlarge` or `shrink`");
    }
    const FieldSpec& image = inputs[0];
    SL_RETURN_IF_ERROR(RequireNumbers(image, 2));
    if (image.rank() > 3)
      return Invalid("expected an image, but found ", image);
    FieldSpec output = image;
    if (options_.method != Interpolation::kNearest) {
      const bool pixels = image.dtype == DType::kU8 ||
                          image.dtype == DType::kU16 ||
                          image.dtype == DType::kF32;
      const bool mask =
          image.range && (image.rank() == 2 || image.axes[2].max() == 1);
      if (!pixels && !IsInteger(image.dtype)) {
        return Invalid("only u8, u16 and f32 can be interpolated, but found ",
                       image,
                       "; Cast it to f32, or use Interpolation::kNearest");
      }
      if (!pixels || mask) {
        return Invalid(image,
                       " holds ids, which blending would change; use "
                       "Interpolation::kNearest, or Cast it to f32");
      }
      output.range.reset();
    }
    for (int axis = 0; axis < 2; ++axis) {
      output.axes[axis] = Resized(image, axis);
    }
    output.rate = 0;
    return std::vector{output};
  }

  absl::Status Check(CheckCall& call) const override {
    return RequirePixels(call.extents[0]);
  }

  absl::Status Extents(const ExtentsCall& call) const override {
    const Shape& image = call.extents[0];
    const int free = size_[0] == 0 ? 0 : 1;
    call.outputs[0][free] =
        InProportion(image[free], image[1 - free], size_[1 - free]);
    return absl::OkStatus();
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return std::make_unique<ResizeKernel>(options_);
  }

 private:
  bool by_size() const { return size_[0] != 0 || size_[1] != 0; }

  Axis Resized(const FieldSpec& image, int index) const {
    if (size_[index] != 0) return size_[index];
    const Axis& axis = image.axes[index];
    const Axis& other = image.axes[1 - index];
    const char* const name = index == 0 ? "height" : "width";
    if (!by_size()) {
      const int64_t common = std::gcd(options_.enlarge, options_.shrink);
      const int64_t down = options_.shrink / common;
      return axis.Derive(name, {.multiply = options_.enlarge / common,
                                .add = down - 1,
                                .divide = down});
    }
    if (axis.has_lengths() || other.has_lengths()) {
      return Axis::Variable(name, 1);
    }
    return InProportion(axis.max(), other.max(), size_[1 - index]);
  }

  ResizeOptions options_;
  Shape size_;
};

}  // namespace
}  // namespace internal

OpPtr Resize(const ResizeOptions& options) {
  return std::make_shared<internal::ResizeOp>(options);
}

}  // namespace shapeline
