#include "shapeline/io/decode_csv.h"

#include <algorithm>
#include <array>
#include <memory>
#include <set>
#include <utility>

#include "shapeline/io/internal/decoder_input.h"
#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/identities.h"
#include "shapeline/io/internal/text/number_table.h"
#include "shapeline/ops/internal/description.h"

namespace shapeline {
namespace internal {
namespace {

class DecodeCsvKernel final : public Kernel {
 public:
  explicit DecodeCsvKernel(const DecodeCsvOptions& options)
      : options_(options) {}

  absl::Status Measure(KernelCall& call, Counts& counts) override {
    SL_ASSIGN_OR_RETURN(const Shape shape, Read(call.input(0), &counts));
    call.SetExtents(0, shape);
    return absl::OkStatus();
  }

  absl::Status Run(KernelCall& call) override {
    SL_ASSIGN_OR_RETURN(const Shape shape, Read(call.input(0), nullptr));
    const MutableTensorRef out = call.output(0);
    SL_RETURN_IF_ERROR(CheckUnchanged(out.shape, shape));
    std::ranges::copy(values_, reinterpret_cast<float*>(out.data));
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<Shape> Read(const TensorRef& input, Counts* counts) {
    SL_ASSIGN_OR_RETURN(auto bytes, OpenInput(input));
    return ReadNumberTable(std::move(bytes), options_, values_, counts);
  }

  DecodeCsvOptions options_;
  std::vector<float> values_;
};

absl::Status CheckCsvOptions(const DecodeCsvOptions& options) {
  const auto repeats = [](const auto& items) {
    return std::set(items.begin(), items.end()).size() < items.size();
  };
  const std::array choices = {!options.columns.empty(),
                              !options.positions.empty(),
                              options.width != kAny};
  if (std::ranges::count(choices, true) > 1) {
    return Invalid("give just one of `columns`, `positions` and `width`");
  }
  if (!options.columns.empty() && !options.header.value_or(true)) {
    return Invalid("without a `header`, choose columns by their `positions`");
  }
  if (repeats(options.columns) || repeats(options.positions)) {
    return Invalid("a column is chosen twice");
  }
  if (options.skip_lines < 0 ||
      std::ranges::any_of(
          options.positions, [](int64_t at) { return at < 0; })) {
    return Invalid("`positions` and `skip_lines` cannot be negative");
  }
  if (options.width != kAny && options.width < 1)
    return Invalid("`width` must be 1 or more");
  if (options.fill != 0 && options.missing != MissingPolicy::kFill) {
    return Invalid("`fill` needs MissingPolicy::kFill");
  }
  if (std::string_view("\"\r\n.+-eE0123456789").find(options.delimiter) !=
      std::string_view::npos) {
    return Invalid(
        "the `delimiter` cannot be a quote, a line end or part of a number");
  }
  return absl::OkStatus();
}

class DecodeCsvOp final : public Op {
 public:
  explicit DecodeCsvOp(const DecodeCsvOptions& options) : options_(options) {}

  std::string Describe() const override {
    constexpr std::array kPolicies = {"error", "fill", "previous", "drop_row"};
    return Description("DecodeCsv")
        .Flag(Join(options_.columns, ", "), !options_.columns.empty())
        .Add("positions", Join(options_.positions, " "), "")
        .Add("width", options_.width, kAny)
        .Add("missing",
             std::string_view(kPolicies[static_cast<int>(options_.missing)]),
             "error")
        .Add("fill", options_.fill, 0.0F)
        .str();
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(options_), {.sizing = Sizing::kMeasured,
                                               .opens_path = true,
                                               .version = "1",
                                               .takes_bytes = true});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(ExpectPathOrBytes(inputs[0]));
    SL_RETURN_IF_ERROR(CheckCsvOptions(options_));
    const int64_t chosen =
        std::ssize(options_.columns) + std::ssize(options_.positions);
    const int64_t width = chosen > 0 ? chosen : options_.width;
    return std::vector<FieldSpec>{
        {.dtype = DType::kF32,
         .axes = {Axis::Variable("rows"),
                  width == kAny ? Axis::Variable("columns") : Axis(width)}}};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return std::make_unique<DecodeCsvKernel>(options_);
  }

 private:
  DecodeCsvOptions options_;
};

}  // namespace
}  // namespace internal

OpPtr DecodeCsv(const DecodeCsvOptions& options) {
  return std::make_shared<internal::DecodeCsvOp>(options);
}

}  // namespace shapeline
