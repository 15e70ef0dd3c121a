#include "shapeline/ops/crop.h"

#include <algorithm>

#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/offset_op.h"
#include "shapeline/ops/internal/scales.h"
#include "shapeline/ops/internal/spec_rules.h"

namespace shapeline {
namespace internal {
namespace {

class CropOp final : public OffsetOp {
 public:
  CropOp(const CropOptions& options, bool random)
      : options_(options),
        size_(options.length != 0 ? Shape{options.length}
                                  : Shape{options.height, options.width}),
        scales_(options.scales),
        random_(random) {}

  std::string Describe() const override {
    return Description(random_ ? "PairedRandomCrop" : "CenterCrop")
        .Add("size", Join(size_, "x"))
        .Add("scales", scales_.ToString(), "")
        .Flag("undersized=drop", options_.undersized == Undersized::kDrop)
        .Flag("undersized=pad", options_.undersized == Undersized::kPad)
        .str();
  }

  OpTraits traits() const override {
    return WithIdentity(
        CropIdentity(options_, random_),
        {.inputs = kAny, .random = random_, .moves = random_, .version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    if (std::ranges::min(size_) < 1 ||
        (options_.length != 0 && (options_.height | options_.width) != 0)) {
      return Invalid("give a positive `height` and `width`, or else `length`");
    }
    SL_RETURN_IF_ERROR(scales_.Check(inputs.size()));
    std::vector<FieldSpec> outputs(inputs.begin(), inputs.end());
    for (size_t i = 0; i < outputs.size(); ++i) {
      SL_RETURN_IF_ERROR(RequireNumbers(inputs[i], size_.rank()));
      for (int axis = 0; axis < size_.rank(); ++axis) {
        outputs[i].axes[axis] = size_[axis] * scales_[i];
      }
      if (options_.undersized == Undersized::kPad) {
        SL_RETURN_IF_ERROR(AdmitValue(0, outputs[i]));
      }
    }
    return outputs;
  }

  absl::Status Check(CheckCall& call) const override {
    bool small = false;
    for (int axis = 0; axis < size_.rank(); ++axis) {
      const int64_t steps = call.extents[0][axis] / scales_[0];
      for (size_t i = 0; i < call.extents.size(); ++i) {
        if (call.extents[i][axis] == steps * scales_[i]) continue;
        return BadData("the sizes do not fit the scales: ", scales_.Sizes(call),
                       "; if they are off by rounding, put TrimToMultiple "
                       "before the crop");
      }
      small |= steps < size_[axis];
    }
    if (!small) return absl::OkStatus();
    if (options_.undersized == Undersized::kError) {
      return BadData("it is smaller than the crop of ", Join(size_, "x"), ": ",
                     scales_.Sizes(call),
                     "; set `undersized` to drop or pad such records");
    }
    call.drop = options_.undersized == Undersized::kDrop;
    call.counts.Add(call.drop ? "records dropped as smaller than the crop"
                              : "records padded to the crop");
    return absl::OkStatus();
  }

  void Place(const Shape& input, int output, Random& random,
             Shape& origin) const override {
    for (int axis = 0; axis < size_.rank(); ++axis) {
      const int64_t spare = input[axis] / scales_[output] - size_[axis];
      const int64_t step =
          random_ ? random.Below(std::max<int64_t>(spare, 0) + 1) : spare / 2;
      origin[axis] = step * scales_[output];
    }
  }

 private:
  CropOptions options_;
  Shape size_;
  Scales scales_;
  bool random_;
};

}  // namespace
}  // namespace internal

OpPtr PairedRandomCrop(const CropOptions& options) {
  return std::make_shared<internal::CropOp>(options, /*random=*/true);
}

OpPtr CenterCrop(const CropOptions& options) {
  return std::make_shared<internal::CropOp>(options, /*random=*/false);
}

}  // namespace shapeline
