#include <png.h>

#include <bit>
#include <csetjmp>

#include "absl/cleanup/cleanup.h"
#include "shapeline/base/atomic_file.h"
#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/writers.h"

namespace shapeline {
namespace internal {
namespace {

void AppendPngBytes(png_structp png, png_bytep data, size_t size) {
  const bool appended = Guard([&] {
                          static_cast<std::string*>(png_get_io_ptr(png))
                              ->append(reinterpret_cast<char*>(data), size);
                          return absl::OkStatus();
                        }).ok();
  if (!appended) png_longjmp(png, 1);
}

// libpng fails by a long jump, so nothing here may have a destructor.
bool WritePngRows(png_structp png, png_infop info, const TensorRef& image,
                  int64_t channels) {
  static constexpr int kColorTypes[] = {
      PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
      PNG_COLOR_TYPE_RGB_ALPHA};
  if (setjmp(png_jmpbuf(png)) != 0) return false;
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_IHDR(png, info, image.shape[1], image.shape[0],
               image.dtype == DType::kU8 ? 8 : 16, kColorTypes[channels - 1],
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, info);
  if (std::endian::native == std::endian::little) png_set_swap(png);
  for (int64_t row = 0; row < image.shape[0]; ++row) {
    png_write_row(png, reinterpret_cast<png_const_bytep>(image.row(row).data));
  }
  png_write_end(png, nullptr);
  return true;
}

absl::StatusOr<std::string> EncodePng(const TensorRef& image) {
  const Shape& shape = image.shape;
  const int64_t channels = shape.rank() == 3 ? shape[2] : 1;
  if ((image.dtype != DType::kU8 && image.dtype != DType::kU16) ||
      shape.rank() < 2 || shape.rank() > 3 || channels > 4 ||
      shape.elements() == 0 || std::max(shape[0], shape[1]) > PNG_UINT_31_MAX) {
    return Invalid(
        "expected u8 or u16 pixels, as [height, width] or [height, width, 1 to "
        "4 channels], but found ",
        image.dtype, shape);
  }
  std::string bytes;
  png_structp png =
      png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  const absl::Cleanup destroy = [&] { png_destroy_write_struct(&png, &info); };
  png_set_write_fn(png, &bytes, AppendPngBytes, [](png_structp) {});
  if (info == nullptr || !WritePngRows(png, info, image, channels)) {
    return absl::ResourceExhaustedError("there is no memory to encode it");
  }
  return bytes;
}

}  // namespace
}  // namespace internal

absl::Status WritePng(const std::string& path, const ValuesToWrite& image) {
  SL_ASSIGN_OR_RETURN(const std::string& bytes, internal::NamingFile(path, [&] {
                        return internal::EncodePng(image.tensor);
                      }));
  return internal::WriteAtomically(path, {bytes});
}

}  // namespace shapeline
