#include "shapeline/ops/spec_augment.h"

#include <algorithm>

#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/pipeline/internal/interface/ops.h"

namespace shapeline {
namespace internal {
namespace {

class SpecAugmentOp final : public Op {
 public:
  explicit SpecAugmentOp(const SpecAugmentOptions& options)
      : options_(options) {}

  std::string Describe() const override {
    return Description("SpecAugment")
        .Add("bins", Cat(options_.bin_masks, 'x', options_.max_bins))
        .Add("frames", Cat(options_.frame_masks, 'x', options_.max_frames))
        .Add("max_frame_share", options_.max_frame_share)
        .Add("value", options_.value, 0)
        .str();
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(options_), {.random = true, .version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(inputs[0].Expect(DType::kF32, {kAny, kAny}));
    if (options_.bin_masks < 0 || options_.max_bins < 0 ||
        options_.frame_masks < 0 || options_.max_frames < 0 ||
        !(0 <= options_.max_frame_share && options_.max_frame_share <= 1)) {
      return Invalid(
          "no count or limit can be negative, nor `max_frame_share` above 1");
    }
    return std::vector{inputs[0]};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return Kernel::From([this](KernelCall& call) {
      const auto masked = call.output(0).As<float, kAny, kAny>();
      Copy(call.input(0), call.output(0));
      Mask(masked, call.random());
      return absl::OkStatus();
    });
  }

 private:
  void Mask(View<float, kAny, kAny> features, Random& random) const {
    const int64_t frames = features.extent(0);
    const int64_t bins = features.extent(1);
    for (int mask = 0; mask < options_.bin_masks; ++mask) {
      const int64_t width = random.Below(std::min(options_.max_bins, bins) + 1);
      const int64_t first = random.Below(bins - width + 1);
      for (int64_t frame = 0; frame < frames; ++frame) {
        std::fill_n(features.row(frame).begin() + first, width, options_.value);
      }
    }
    const int64_t longest = std::min(
        options_.max_frames, static_cast<int64_t>(options_.max_frame_share *
                                                  static_cast<double>(frames)));
    for (int mask = 0; mask < options_.frame_masks; ++mask) {
      const int64_t run = random.Below(longest + 1);
      const int64_t first = random.Below(frames - run + 1);
      std::fill_n(features.begin() + first * bins, run * bins, options_.value);
    }
  }

  SpecAugmentOptions options_;
};

}  // namespace
}  // namespace internal

OpPtr SpecAugment(const SpecAugmentOptions& options) {
  return std::make_shared<internal::SpecAugmentOp>(options);
}

}  // namespace shapeline
