#include "shapeline/ops/random_resized_crop.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/resizer.h"
#include "shapeline/ops/internal/scales.h"
#include "shapeline/pipeline/internal/interface/ops.h"

namespace shapeline {
namespace internal {
namespace {

// Gives the box's origin and extents along the first two axes.
Window DrawBox(const RandomResizedCropOptions& options, int64_t height,
               int64_t width, Random random) {
  const auto rounded = [](double length) {
    return std::max<int64_t>(std::llround(length), 1);
  };
  for (int tries = 0; tries < 10; ++tries) {
    const double area = static_cast<double>(height * width) *
                        random.Uniform(options.min_area, options.max_area);
    const double aspect = std::exp(random.Uniform(
        std::log(options.min_aspect), std::log(options.max_aspect)));
    const int64_t rows = rounded(std::sqrt(area / aspect));
    const int64_t columns = rounded(std::sqrt(area * aspect));
    if (rows <= height && columns <= width) {
      return {
          {random.Below(height - rows + 1), random.Below(width - columns + 1)},
          {rows, columns}};
    }
  }
  const int64_t rows = std::min(
      height, rounded(static_cast<double>(width) / options.min_aspect));
  const int64_t columns = std::min(
      width, rounded(static_cast<double>(height) * options.max_aspect));
  return {{(height - rows) / 2, (width - columns) / 2}, {rows, columns}};
}

ResizeOptions ResizeOfField(const RandomResizedCropOptions& options,
                            size_t field) {
  const int64_t scale = Scales(options.scales)[field];
  return {.height = options.height * scale,
          .width = options.width * scale,
          .method = options.methods.empty() ? Interpolation::kBilinear
                                            : options.methods[field]};
}

class ResizedCropKernel final : public WindowKernel {
 public:
  ResizedCropKernel(const RandomResizedCropOptions& options, size_t fields)
      : options_(options), scales_(options.scales) {
    for (size_t i = 0; i < fields; ++i)
      resizers_.emplace_back(ResizeOfField(options, i), Precision::kSingle);
  }

  absl::Status Run(KernelCall& call) override {
    for (int i = 0; i < std::ssize(resizers_); ++i) {
      const TensorRef image = call.input(i);
      const Window box = BoxOf(image.shape, i, call.random());
      crop_.Reset(image.dtype, box.extents);
      CopyWindow(image, box, crop_.ref());
      resizers_[i].Run(crop_.ref(), call.output(i));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<bool> FillWindow(const WindowCall& call, const Window& window,
                                  const MutableTensorRef& out) override {
    if (window.extents != call.extents || out.shape != call.extents)
      return false;
    SL_ASSIGN_OR_RETURN(const Shape image, call.input.Extents());
    const Window box = BoxOf(image, call.output, call.draws);
    crop_.Reset(out.dtype, box.extents);
    SL_RETURN_IF_ERROR(call.input.Fill(box, crop_.ref()));
    resizers_[call.output].Run(crop_.ref(), out);
    return true;
  }

  bool Narrows() const override { return true; }

 private:
  Window BoxOf(const Shape& image, int field, const Random& draws) const {
    const int64_t scale = scales_[field];
    const Window drawn =
        DrawBox(options_, image[0] / scale, image[1] / scale, draws);
    Window box = Window::Corner(image);
    for (int axis = 0; axis < 2; ++axis) {
      box.origin[axis] = drawn.origin[axis] * scale;
      box.extents[axis] = drawn.extents[axis] * scale;
    }
    return box;
  }

  RandomResizedCropOptions options_;
  Scales scales_;
  std::vector<Resizer> resizers_;
  Tensor crop_;
};

class ResizedCropOp final : public Op {
 public:
  explicit ResizedCropOp(const RandomResizedCropOptions& options)
      : options_(options), scales_(options.scales) {}

  std::string Describe() const override {
    const auto name = [](Interpolation method) {
      return std::array{"nearest", "bilinear", "bicubic"}.at(
          static_cast<int>(method));
    };
    return Description("RandomResizedCrop")
        .Add("size", Cat(options_.height, 'x', options_.width))
        .Add("area", Cat(options_.min_area, " to ", options_.max_area))
        .Add("aspect", Cat(options_.min_aspect, " to ", options_.max_aspect))
        .Add("methods", Join(options_.methods, ":", name), "")
        .Add("scales", scales_.ToString(), "")
        .str();
  }

  OpTraits traits() const override {
    return WithIdentity(
        IdentityOf(options_),
        {.inputs = kAny, .random = true, .moves = true, .version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    if (options_.height < 1 || options_.width < 1) {
      return Invalid("give a positive `height` and `width`");
    }
    if (!(0 < options_.min_area && options_.min_area <= options_.max_area &&
          options_.max_area <= 1)) {
      return Invalid(
          "`min_area` must be above 0 and at most `max_area`, and that at most "
          "1");
    }
    if (!(1e-3 <= options_.min_aspect &&
          options_.min_aspect <= options_.max_aspect &&
          options_.max_aspect <= 1e3)) {
      return Invalid(
          "`min_aspect` must be at most `max_aspect`, and both from 0.001 to "
          "1000");
    }
    if (!options_.methods.empty() && options_.methods.size() != inputs.size()) {
      return Invalid("`methods` needs one for each field, but has ",
                     options_.methods.size(), " for ", inputs.size());
    }
    SL_RETURN_IF_ERROR(scales_.Check(inputs.size()));
    std::vector<FieldSpec> outputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      SL_ASSIGN_OR_RETURN(
          const std::vector<FieldSpec> resized,
          Resize(ResizeOfField(options_, i))->OutputSpecs({inputs[i]}));
      outputs.push_back(resized[0]);
    }
    return outputs;
  }

  absl::Status Check(CheckCall& call) const override {
    SL_RETURN_IF_ERROR(scales_.CheckRatio(call, 2));
    return RequirePixels(call.extents[0]);
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> inputs) const override {
    return std::make_unique<ResizedCropKernel>(options_, inputs.size());
  }

 private:
  RandomResizedCropOptions options_;
  Scales scales_;
};

}  // namespace
}  // namespace internal

OpPtr RandomResizedCrop(const RandomResizedCropOptions& options) {
  return std::make_shared<internal::ResizedCropOp>(options);
}

}  // namespace shapeline
