#include "shapeline/ops/flip.h"

#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/spec_rules.h"
#include "shapeline/ops/internal/strided.h"

namespace shapeline {
namespace internal {
namespace {

// Draws one of four ways to lay all its fields.
class ReorientOp : public Op {
 public:
  OpTraits traits() const final {
    return WithIdentity(
        Identity(),
        {.inputs = kAny, .random = true, .moves = true, .version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const final {
    for (const FieldSpec& image : inputs) {
      SL_RETURN_IF_ERROR(RequireNumbers(image, 2));
      SL_RETURN_IF_ERROR(Accept(image));
    }
    return std::vector<FieldSpec>(inputs.begin(), inputs.end());
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> inputs) const final {
    return Kernel::From([this, fields = std::ssize(inputs)](KernelCall& call) {
      const int64_t way = call.random().Below(4);
      for (int i = 0; i < fields; ++i) {
        Strided image(call.input(i));
        Reorient(way, image);
        image.CopyTo(call.output(i).data);
      }
      return absl::OkStatus();
    });
  }

 private:
  virtual OpIdentity Identity() const = 0;
  virtual absl::Status Accept(const FieldSpec& image) const = 0;
  virtual void Reorient(int64_t way, Strided& image) const = 0;
};

class RandomFlipOp final : public ReorientOp {
 public:
  explicit RandomFlipOp(const RandomFlipOptions& options) : options_(options) {}

  std::string Describe() const override {
    return Description("RandomFlip")
        .Flag("horizontal", options_.horizontal)
        .Flag("vertical", options_.vertical)
        .str();
  }

 private:
  OpIdentity Identity() const override { return IdentityOf(options_); }

  absl::Status Accept(const FieldSpec&) const override {
    if (options_.horizontal || options_.vertical) return absl::OkStatus();
    return Invalid("set `horizontal`, `vertical` or both");
  }

  void Reorient(int64_t way, Strided& image) const override {
    if (options_.horizontal && way % 2 == 1) image.Mirror(1);
    if (options_.vertical && way / 2 == 1) image.Mirror(0);
  }

  RandomFlipOptions options_;
};

class RandomRotate90Op final : public ReorientOp {
 public:
  std::string Describe() const override { return "RandomRotate90"; }

 private:
  OpIdentity Identity() const override { return RandomRotate90Identity(); }

  absl::Status Accept(const FieldSpec& image) const override {
    if (image.axes[0].SameAs(image.axes[1])) return absl::OkStatus();
    return Invalid("expected a square, but found ", image, "; crop it first");
  }

  void Reorient(int64_t way, Strided& image) const override {
    for (int64_t turn = 0; turn < way; ++turn) {
      image.Mirror(1);
      image.SwapAxes(0, 1);
    }
  }
};

}  // namespace
}  // namespace internal

OpPtr RandomFlip(const RandomFlipOptions& options) {
  return std::make_shared<internal::RandomFlipOp>(options);
}

OpPtr RandomRotate90() {
  return std::make_shared<internal::RandomRotate90Op>();
}

}  // namespace shapeline
