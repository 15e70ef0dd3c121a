#include "shapeline/io/decode_image.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "shapeline/io/internal/decoder_input.h"
#include "shapeline/io/internal/facts/header_facts.h"
#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/identities.h"
#include "shapeline/io/internal/image/image_file.h"
#include "shapeline/io/internal/image/pixels.h"
#include "shapeline/pipeline/internal/interface/ops.h"

namespace shapeline {
namespace internal {
namespace {

// How an EXIF orientation makes the upright image: the stored rows and columns
// are reversed first, and then the axes are swapped.
struct Turn {
  explicit Turn(int orientation)
      : reverse_rows(orientation == 3 || orientation == 4 || orientation == 6 ||
                     orientation == 7),
        reverse_columns(orientation == 2 || orientation == 3 ||
                        orientation >= 7),
        swap_axes(orientation >= 5) {}

  // The stored pixels that a window of the upright image shows.
  Region Source(const ImageHeader& header, const Window& window) const {
    const int rows = swap_axes ? 1 : 0;
    Region region = {window.origin[rows], window.origin[1 - rows],
                     window.extents[rows], window.extents[1 - rows]};
    if (reverse_rows) region.top = header.height - region.top - region.height;
    if (reverse_columns)
      region.left = header.width - region.left - region.width;
    return region;
  }

  Shape Extents(const ImageHeader& header, int channels) const {
    return swap_axes ? Shape{header.width, header.height, channels}
                     : Shape{header.height, header.width, channels};
  }

  bool reverse_rows;
  bool reverse_columns;
  bool swap_axes;
};

class DecodeImageKernel final : public WindowKernel {
 public:
  explicit DecodeImageKernel(const DecodeImageOptions& options)
      : options_(options) {}

  absl::Status Measure(KernelCall& call, Counts& counts) override {
    SL_ASSIGN_OR_RETURN(const ImageHeader header,
                        HeaderOf(call.input(0), counts));
    call.SetExtents(0, TurnOf(header).Extents(header, options_.channels));
    if (options_.indices) return absl::OkStatus();
    const auto count_if = [&](bool holds, std::string_view what) {
      counts.Add(what, holds ? 1 : 0);
    };
    count_if(header.channels >= 3 && options_.channels < 3,
             "images reduced to grey");
    count_if(header.channels % 2 == 0 && options_.channels % 2 == 1,
             "images whose alpha channel was removed");
    count_if(header.bits == 16 && options_.dtype == DType::kU8,
             "images reduced to 8 bits");
    count_if(options_.orient && header.orientation != 1,
             "images turned upright");
    return absl::OkStatus();
  }

  absl::Status Run(KernelCall& call) override {
    const MutableTensorRef out = call.output(0);
    return Decode(call.input(0), out.shape, Window::Corner(out.shape), out);
  }

  absl::StatusOr<bool> FillWindow(const WindowCall& call, const Window& window,
                                  const MutableTensorRef& out) override {
    if (window.extents.elements() == 0) return true;
    if (window.extents[2] != options_.channels) return false;
    SL_ASSIGN_OR_RETURN(const TensorRef input, call.input.Get());
    SL_RETURN_IF_ERROR(Decode(input, call.extents, window, out));
    return true;
  }

 private:
  Turn TurnOf(const ImageHeader& header) const {
    return Turn(options_.orient ? header.orientation : 1);
  }

  // By how much `reduce_to` allows an image to be reduced.
  int DivisorOf(const ImageHeader& header) const {
    if (options_.reduce_to == 0) return 1;
    const int64_t side = std::min(header.height, header.width);
    int divisor = 8;
    while (divisor > 1 && (side + divisor - 1) / divisor < options_.reduce_to)
      divisor /= 2;
    return divisor;
  }

  absl::StatusOr<std::unique_ptr<ImageFile>> Open(
      const TensorRef& input) const {
    SL_ASSIGN_OR_RETURN(auto bytes, OpenInput(input));
    SL_ASSIGN_OR_RETURN(auto file,
                        ImageFile::Open(std::move(bytes), options_.limits));
    SL_RETURN_IF_ERROR(CheckIndices(file->header()));
    if (const int divisor = DivisorOf(file->header()); divisor > 1)
      file->Reduce(divisor);
    return file;
  }

  absl::StatusOr<ImageHeader> HeaderOf(const TensorRef& input,
                                       Counts& counts) const {
    if (const auto header =
            FindFactsOf<ImageHeader>(input, options_.limits, counts)) {
      SL_RETURN_IF_ERROR(CheckIndices(*header));
      // An index does not say whether the format can be reduced.
      if (DivisorOf(*header) == 1) return *header;
    }
    SL_ASSIGN_OR_RETURN(const auto file, Open(input));
    SL_RETURN_IF_ERROR(file->CheckEnd());
    return file->header();
  }

  absl::Status CheckIndices(const ImageHeader& header) const {
    if (!options_.indices) return absl::OkStatus();
    if (!header.has_indices) {
      return BadData(
          "it holds colours and no indices: expected a palette PNG, or a grey "
          "one without alpha; unset `indices`");
    }
    if (header.bits == 16 && options_.dtype == DType::kU8) {
      return BadData("its indices have 16 bits; set `dtype` to kU16");
    }
    return absl::OkStatus();
  }

  absl::Status Decode(const TensorRef& input, const Shape& planned,
                      const Window& window, const MutableTensorRef& out) const {
    SL_ASSIGN_OR_RETURN(const auto file, Open(input));
    const ImageHeader& header = file->header();
    const Turn turn = TurnOf(header);
    SL_RETURN_IF_ERROR(
        CheckUnchanged(planned, turn.Extents(header, options_.channels)));
    const Region region = turn.Source(header, window);

    // How far in `out` the next stored column and row are.
    int64_t across = out.shape[2] * ElementBytes(out.dtype);
    int64_t down = out.shape[1] * across;
    if (turn.swap_axes) std::swap(across, down);
    std::byte* corner = out.data;
    if (turn.reverse_rows) {
      corner += (region.height - 1) * std::exchange(down, -down);
    }
    if (turn.reverse_columns) {
      corner += (region.width - 1) * std::exchange(across, -across);
    }
    return file->Read(
        region, options_.indices, [&](int64_t row, const uint8_t* pixels) {
          return ConvertPixels(header, options_, pixels, region.width,
                               corner + row * down, across);
        });
  }

  DecodeImageOptions options_;
};

class DecodeImageOp final : public Op {
 public:
  explicit DecodeImageOp(const DecodeImageOptions& options)
      : options_(options) {
    if (options_.indices) options_.channels = 1;
  }

  std::string Describe() const override {
    std::string text = options_.indices
                           ? "DecodeImage(indices"
                           : Cat("DecodeImage(channels=", options_.channels);
    if (options_.alpha == AlphaPolicy::kDrop) text += ", alpha=drop";
    if (options_.alpha == AlphaPolicy::kComposite) {
      text += ", background=" + Join(options_.background, " ",
                                     [](uint8_t level) { return +level; });
    }
    if (options_.dtype != DType::kU8) text += Cat(", ", options_.dtype);
    if (!options_.orient) text += ", as stored";
    if (options_.reduce_to != 0)
      text += Cat(", reduce_to=", options_.reduce_to);
    return text + ')';
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(options_), {.sizing = Sizing::kMeasured,
                                               .opens_path = true,
                                               .version = "1",
                                               .revision = kImageRevision,
                                               .takes_bytes = true});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(ExpectPathOrBytes(inputs[0]));
    if (options_.channels < 1 || options_.channels > 4) {
      return Invalid("`channels` must be 1, 2, 3 or 4");
    }
    if (options_.reduce_to < 0)
      return Invalid("`reduce_to` cannot be negative");
    if (options_.dtype != DType::kU8 && options_.dtype != DType::kU16) {
      return Invalid("`dtype` must be kU8 or kU16; Cast gives the others");
    }
    return std::vector<FieldSpec>{
        {.dtype = options_.dtype,
         .axes = {Axis::Variable("height", 1), Axis::Variable("width", 1),
                  options_.channels}}};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return std::make_unique<DecodeImageKernel>(options_);
  }

 private:
  DecodeImageOptions options_;
};

}  // namespace
}  // namespace internal

OpPtr DecodeImage(const DecodeImageOptions& options) {
  return std::make_shared<internal::DecodeImageOp>(options);
}

absl::StatusOr<ImageInfo> ReadImageInfo(const std::string& path,
                                        const ReadLimits& limits) {
  return internal::NamingFile(path, [&]() -> absl::StatusOr<ImageInfo> {
    SL_ASSIGN_OR_RETURN(const auto file,
                        internal::ImageFile::Open(path, limits));
    SL_RETURN_IF_ERROR(file->CheckEnd());
    const internal::ImageHeader& header = file->header();
    const Shape extents =
        internal::Turn(header.orientation).Extents(header, header.channels);
    return ImageInfo{extents[0], extents[1], header.channels, header.bits};
  });
}

}  // namespace shapeline
