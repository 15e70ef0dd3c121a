#include "shapeline/ops/crop.h"

#include <algorithm>
#include <map>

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
        .Flag("true_lengths", options_.true_lengths)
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
    if (options_.true_lengths &&
        (options_.undersized != Undersized::kPad || options_.length == 0)) {
      return Invalid(
          "`true_lengths` needs a `length`, and `undersized` to be "
          "Undersized::kPad");
    }
    SL_RETURN_IF_ERROR(scales_.Check(inputs.size()));
    // Fields of one scale share their lengths.
    std::map<int64_t, Axis> padded;
    std::vector<FieldSpec> outputs(inputs.begin(), inputs.end());
    for (size_t i = 0; i < outputs.size(); ++i) {
      SL_RETURN_IF_ERROR(RequireNumbers(inputs[i], size_.rank()));
      for (int axis = 0; axis < size_.rank(); ++axis) {
        outputs[i].axes[axis] = size_[axis] * scales_[i];
      }
      if (options_.true_lengths) {
        const int64_t extent = size_[0] * scales_[i];
        outputs[i].axes[0] =
            padded.try_emplace(extent, Axis::Padded("length", extent))
                .first->second;
      }
      if (options_.undersized == Undersized::kPad) {
        SL_RETURN_IF_ERROR(AdmitValue(0, outputs[i]));
      }
    }
    return outputs;
  }

  absl::Status Check(CheckCall& call) const override {
    SL_RETURN_IF_ERROR(scales_.CheckRatio(call, size_.rank()));
    bool small = false;
    for (int axis = 0; axis < size_.rank(); ++axis) {
      small |= call.extents[0][axis] / scales_[0] < size_[axis];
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

  absl::Status Extents(const ExtentsCall& call) const override {
    for (size_t i = 0; options_.true_lengths && i < call.outputs.size(); ++i) {
      call.outputs[i][0] = std::min(call.extents[i][0], size_[0] * scales_[i]);
    }
    return absl::OkStatus();
  }

  void Place(const Shape& input, int output, Random& random,
             Shape& origin) const override {
    for (int axis = 0; axis < size_.rank(); ++axis) {
      int64_t spare = input[axis] / scales_[output] - size_[axis];
      if (options_.true_lengths) spare = std::max<int64_t>(spare, 0);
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
