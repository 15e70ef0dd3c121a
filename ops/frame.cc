#include "shapeline/ops/frame.h"

#include <cstring>

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/audio/framing.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/pipeline/internal/interface/ops.h"

namespace shapeline {
namespace internal {
namespace {

class FrameKernel final : public WindowKernel {
 public:
  explicit FrameKernel(const Framing& framing) : framing_(framing) {}

  absl::Status Run(KernelCall& call) override {
    const TensorRef in = call.input(0);
    const MutableTensorRef out = call.output(0);
    int64_t frame = 0;
    if (in.dtype != DType::kString && in.shape.elements() > 0) {
      // Whole frames of numbers need only a copy.
      const int64_t step = in.bytes() / in.shape[0];
      const int64_t bytes = framing_.length * step;
      for (; frame < out.shape[0] &&
             frame * framing_.hop + framing_.length <= in.shape[0];
           ++frame) {
        std::memcpy(out.data + frame * bytes,
                    in.data + frame * framing_.hop * step, bytes);
      }
    }
    for (; frame < out.shape[0]; ++frame) {
      const int64_t first = frame * framing_.hop;
      const int64_t length = framing_.TrueLength(in.shape[0], frame);
      Copy(Rows(in, first, first + length), out.row(frame));
      Clear(Rows(out.row(frame), length, framing_.length));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<bool> FillWindow(const WindowCall& call, const Window& window,
                                  const MutableTensorRef& out) override {
    if (window.extents[0] != 1) return false;
    Window samples = {window.origin.WithoutFirst(),
                      window.extents.WithoutFirst()};
    samples.origin[0] += window.origin[0] * framing_.hop;
    if (framing_.tail == Tail::kPad) {
      SL_ASSIGN_OR_RETURN(const Shape input, call.input.Extents());
      if (samples.origin[0] + samples.extents[0] > input[0]) return false;
    }
    SL_RETURN_IF_ERROR(call.input.Fill(samples, out.row(0)));
    return true;
  }

  std::optional<Placement> Within(const FieldSpec& input, const FieldSpec&,
                                  int) const override {
    const std::optional<Shape> step = FixedExtents(input, 1);
    if (!step || framing_.tail == Tail::kPad) return std::nullopt;
    return Placement{.pitch = framing_.hop * step->elements() *
                              ElementBytes(input.dtype)};
  }

  int64_t PartLength(const Shape& input, int64_t part) const override {
    return framing_.TrueLength(input[0], part);
  }

  Interval InputInterval(Interval frames) const override {
    if (frames.end == kUnbounded) return {};
    return {frames.begin * framing_.hop,
            (frames.end - 1) * framing_.hop + framing_.length};
  }

 private:
  Framing framing_;
};

class FrameOp final : public Op {
 public:
  explicit FrameOp(const FrameOptions& options)
      : framing_{options.length,
                 options.hop != 0 ? options.hop : options.length,
                 options.tail} {}

  std::string Describe() const override {
    return Cat("Frame(length=", framing_.length, ", hop=", framing_.hop,
               framing_.tail == Tail::kPad ? ", tail=pad)" : ")");
  }

  OpTraits traits() const override {
    return WithIdentity(
        IdentityOf(FrameOptions{framing_.length, framing_.hop, framing_.tail}),
        {.version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    if (framing_.length < 1 || framing_.hop < 1) {
      return Invalid("`length` and `hop` must be positive");
    }
    FieldSpec output = inputs[0];
    if (output.rank() == 0) {
      return Invalid("expected an axis to cut, but found ", output);
    }
    const Axis frames = output.axes[0].Derive("frames", framing_.rule());
    output.axes[0] = framing_.length;
    if (framing_.tail == Tail::kPad) {
      output.axes[0] = Axis::Padded("samples", framing_.length);
      if (output.range) {  // Padding is zeros.
        output.range = {std::min<int64_t>(output.range->begin, 0),
                        std::max<int64_t>(output.range->end, 1)};
      }
    }
    output.axes.insert(output.axes.begin(), frames);
    return std::vector{output};
  }

  absl::Status Check(CheckCall& call) const override {
    framing_.CountLosses(call.extents[0][0], call.counts);
    return absl::OkStatus();
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return std::make_unique<FrameKernel>(framing_);
  }

 private:
  Framing framing_;
};

}  // namespace
}  // namespace internal

OpPtr Frame(const FrameOptions& options) {
  return std::make_shared<internal::FrameOp>(options);
}

}  // namespace shapeline
