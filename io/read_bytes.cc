#include "shapeline/io/read_bytes.h"

#include "shapeline/io/internal/decoder_input.h"
#include "shapeline/io/internal/facts/header_facts.h"
#include "shapeline/io/internal/file_errors.h"

namespace shapeline {
namespace internal {
namespace {

class ReadBytesKernel final : public Kernel {
 public:
  absl::Status Measure(KernelCall& call, Counts& counts) override {
    if (const auto facts =
            FindFacts(call.input(0), {.pixels = INT64_MAX}, counts)) {
      call.SetExtents(0, {facts->size});
      return absl::OkStatus();
    }
    SL_ASSIGN_OR_RETURN(const auto file, OpenInput(call.input(0)));
    call.SetExtents(0, {file->size()});
    return absl::OkStatus();
  }

  absl::Status Run(KernelCall& call) override {
    SL_ASSIGN_OR_RETURN(const auto file, OpenInput(call.input(0)));
    const MutableTensorRef out = call.output(0);
    SL_RETURN_IF_ERROR(CheckUnchanged(out.shape, {file->size()}));
    return file->ReadExactly(0, out.data, out.bytes());
  }
};

class ReadBytesOp final : public Op {
 public:
  std::string Describe() const override { return "ReadBytes"; }

  OpTraits traits() const override {
    return {.sizing = Sizing::kMeasured,
            .opens_path = true,
            .version = "1",
            .identity = "ReadBytes"};
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(inputs[0].Expect(DType::kString, {}));
    return std::vector<FieldSpec>{
        {.dtype = DType::kU8, .axes = {Axis::Variable("bytes")}}};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return std::make_unique<ReadBytesKernel>();
  }
};

}  // namespace
}  // namespace internal

OpPtr ReadBytes() { return std::make_shared<internal::ReadBytesOp>(); }

}  // namespace shapeline
