#include "shapeline/io/decode_array.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "shapeline/io/internal/array/array_file.h"
#include "shapeline/io/internal/array/npz_archive.h"
#include "shapeline/io/internal/decoder_input.h"
#include "shapeline/io/internal/facts/header_facts.h"
#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/identities.h"
#include "shapeline/pipeline/internal/interface/ops.h"

namespace shapeline {
namespace internal {
namespace {

// The options that DecodeArray and DecodeRaw share.
struct ArrayReading {
  std::string description;
  OpIdentity identity;
  absl::Status misuse;
  DType dtype;
  Shape shape;
  std::optional<ValueRange> range;
  std::function<absl::StatusOr<ArrayFile>(std::unique_ptr<ByteSource>)> open;
  // Nothing unless a sidecar's facts show that `open` would succeed.
  std::function<std::optional<ArrayFacts::Array>(const TensorRef&, Counts&)>
      look_up;

  FieldSpec Field() const {
    FieldSpec field = {.dtype = dtype, .range = range};
    for (const int64_t extent : shape) {
      const std::string name =
          field.axes.empty() ? "length" : Cat("axis", field.rank());
      field.axes.push_back(extent == kAny ? Axis::Variable(name)
                                          : Axis(extent));
    }
    return field;
  }
};

class DecodeArrayKernel final : public WindowKernel {
 public:
  explicit DecodeArrayKernel(const ArrayReading& reading)
      : reading_(reading), field_(reading.Field()) {}

  absl::Status Measure(KernelCall& call, Counts& counts) override {
    std::optional<ArrayFacts::Array> array =
        reading_.look_up(call.input(0), counts);
    if (!array) {
      SL_RETURN_IF_ERROR(Open(call.input(0)));
      array = {{}, file_->layout(), file_->seekable()};
    }
    seeks_ = array->seekable;
    const ArrayLayout& layout = array->layout;
    const auto fits = [](int64_t wanted, int64_t found) {
      return wanted == kAny || wanted == found;
    };
    if (!std::ranges::equal(reading_.shape, layout.shape, fits)) {
      return BadData("expected the `shape` ", reading_.shape, ", but found ",
                     layout.TypeName(), layout.shape);
    }
    call.SetExtents(0, layout.shape);
    const StoredType wanted = StoredType::Of(reading_.dtype);
    if (layout.type.kind != wanted.kind || layout.type.bytes != wanted.bytes) {
      counts.Add("arrays converted to the declared type");
    }
    return absl::OkStatus();
  }

  absl::Status Run(KernelCall& call) override {
    const MutableTensorRef out = call.output(0);
    SL_RETURN_IF_ERROR(Open(call.input(0)));
    SL_RETURN_IF_ERROR(CheckUnchanged(out.shape, file_->layout().shape));
    return file_->Read(0, out);
  }

  absl::StatusOr<bool> FillWindow(const WindowCall& call, const Window& window,
                                  const MutableTensorRef& out) override {
    SL_ASSIGN_OR_RETURN(const TensorRef input, call.input.Get());
    SL_RETURN_IF_ERROR(Open(input));
    if (!file_->seekable()) return false;
    SL_RETURN_IF_ERROR(CheckUnchanged(call.extents, file_->layout().shape));
    const bool direct = IsDenseCorner(window.extents, call.extents) &&
                        IsDenseCorner(window.extents, out.shape);
    if (!direct) {
      rows_.Reset(out.dtype,
                  call.extents.WithoutFirst().WithFirst(window.extents[0]));
    }
    const MutableTensorRef rows =
        direct ? Rows(out, 0, window.extents[0]) : rows_.ref();
    SL_RETURN_IF_ERROR(file_->Read(window.origin[0], rows));
    SL_RETURN_IF_ERROR(CheckRange(field_, rows));
    if (direct) return true;
    Window within = window;
    within.origin[0] = 0;
    CopyWindow(rows, within, out);
    return true;
  }

  bool Seeks() const override { return seeks_; }

 private:
  // The last file stays open, since its frames often come one after another.
  absl::Status Open(const TensorRef& input) {
    if (file_.ok() && path_.Is(input)) return absl::OkStatus();
    SL_ASSIGN_OR_RETURN(auto bytes, OpenInput(input));
    file_ = reading_.open(std::move(bytes));
    path_.Set(input);
    return file_.status();
  }

  ArrayReading reading_;
  FieldSpec field_;
  LastPath path_;
  bool seeks_ = false;
  absl::StatusOr<ArrayFile> file_;
  Tensor rows_;
};

class DecodeArrayOp final : public Op {
 public:
  explicit DecodeArrayOp(ArrayReading reading) : reading_(std::move(reading)) {}

  std::string Describe() const override {
    return Cat(reading_.description,
               reading_.range ? Cat(", in ", *reading_.range) : "", ')');
  }

  OpTraits traits() const override {
    return WithIdentity(reading_.identity, {.sizing = Sizing::kMeasured,
                                            .opens_path = true,
                                            .version = "1",
                                            .revision = kArrayRevision,
                                            .takes_bytes = true});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(ExpectPathOrBytes(inputs[0]));
    SL_RETURN_IF_ERROR(reading_.misuse);
    if (reading_.dtype == DType::kString) {
      return Invalid("`dtype` must be a type of numbers");
    }
    if (reading_.range && !IsInteger(reading_.dtype)) {
      return Invalid("a `range` needs a `dtype` of integers");
    }
    return std::vector{reading_.Field()};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return std::make_unique<DecodeArrayKernel>(reading_);
  }

 private:
  ArrayReading reading_;
};

std::optional<ArrayFacts::Array> LookUpNumpy(const TensorRef& input,
                                             const DecodeArrayOptions& options,
                                             Counts& counts) {
  const auto facts = FindFactsOf<ArrayFacts>(input, options.limits, counts);
  const ArrayFacts::Array* array =
      facts ? facts->Find(options.member) : nullptr;
  if (array == nullptr) return std::nullopt;
  return *array;
}

std::optional<ArrayFacts::Array> LookUpRaw(const TensorRef& input, DType stored,
                                           const DecodeRawOptions& options,
                                           Counts& counts) {
  const std::optional<HeaderFacts> facts = FindFacts(input, {}, counts);
  if (!facts || std::holds_alternative<ArrayFacts>(facts->content))
    return std::nullopt;
  const auto layout = ArrayFile::RawLayout(facts->size, stored, options);
  if (!layout.ok()) return std::nullopt;
  return ArrayFacts::Array{{}, *layout, true};
}

absl::Status CheckRawOptions(const DecodeRawOptions& options) {
  if (options.stored.value_or(DType::kString) == DType::kString) {
    return Invalid("give the type of the file's numbers as `stored`");
  }
  if (options.skip_bytes < 0) return Invalid("`skip_bytes` cannot be negative");
  for (int axis = 1; axis < options.shape.rank(); ++axis) {
    if (options.shape[axis] > 0) continue;
    return Invalid("all axes of `shape` but the first need an extent");
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace internal

using internal::ArrayFile;
using internal::Cat;

OpPtr DecodeArray(const DecodeArrayOptions& options) {
  return std::make_shared<internal::DecodeArrayOp>(internal::ArrayReading{
      Cat("DecodeArray(", options.member, options.member.empty() ? "" : ": ",
          options.dtype, options.shape),
      internal::IdentityOf(options), absl::OkStatus(), options.dtype,
      options.shape, options.range,
      [options](std::unique_ptr<ByteSource> bytes) {
        return ArrayFile::OpenNumpy(std::move(bytes), options.member,
                                    options.limits);
      },
      [options](const TensorRef& input, Counts& counts) {
        return internal::LookUpNumpy(input, options, counts);
      }});
}

OpPtr DecodeRaw(const DecodeRawOptions& options) {
  const DType stored = options.stored.value_or(DType::kU8);
  const DType dtype = options.dtype.value_or(stored);
  return std::make_shared<internal::DecodeArrayOp>(internal::ArrayReading{
      Cat("DecodeRaw(", dtype, options.shape, ", stored=", stored,
          options.big_endian ? ", big-endian" : "",
          options.skip_bytes > 0 ? Cat(", skip=", options.skip_bytes) : ""),
      internal::IdentityOf(options), internal::CheckRawOptions(options), dtype,
      options.shape, options.range,
      [options, stored](std::unique_ptr<ByteSource> bytes) {
        return ArrayFile::OpenRaw(std::move(bytes), stored, options);
      },
      [options, stored](const TensorRef& input, Counts& counts) {
        return internal::LookUpRaw(input, stored, options, counts);
      }});
}

absl::StatusOr<ArrayInfo> ReadArrayInfo(const std::string& path,
                                        const ReadArrayInfoOptions& options) {
  return internal::NamingFile(path, [&]() -> absl::StatusOr<ArrayInfo> {
    SL_ASSIGN_OR_RETURN(auto bytes, OpenFile(path));
    SL_ASSIGN_OR_RETURN(
        const ArrayFile file,
        ArrayFile::OpenNumpy(std::move(bytes), options.member, options.limits));
    const internal::ArrayLayout& layout = file.layout();
    return ArrayInfo{layout.type.Nearest(), layout.shape, layout.TypeName()};
  });
}

absl::StatusOr<std::vector<std::string>> ListArrayMembers(
    const std::string& path) {
  using Names = std::vector<std::string>;
  return internal::NamingFile(path, [&]() -> absl::StatusOr<Names> {
    SL_ASSIGN_OR_RETURN(auto bytes, internal::OpenFile(path));
    SL_ASSIGN_OR_RETURN(const bool zip, internal::IsZip(*bytes));
    if (zip) return internal::ListNpz(std::move(bytes));
    return Names(1);
  });
}

}  // namespace shapeline
