#include "shapeline/io/internal/image/image_file.h"

#include <utility>

#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/other_formats.h"

namespace shapeline::internal {

absl::StatusOr<std::unique_ptr<ImageFile>> ImageFile::Open(
    const std::string& path, const ReadLimits& limits) {
  SL_ASSIGN_OR_RETURN(auto bytes, OpenFile(path));
  return Open(std::move(bytes), limits);
}

absl::StatusOr<std::unique_ptr<ImageFile>> ImageFile::Open(
    std::unique_ptr<ByteSource> bytes, const ReadLimits& limits) {
  SL_ASSIGN_OR_RETURN(const std::string& start, bytes->Peek(0, 12));
  if (start.empty()) return BadData("the file is empty");
  if (start.starts_with("\x89PNG")) return OpenPng(std::move(bytes), limits);
  if (start.starts_with("\xFF\xD8")) return OpenJpeg(std::move(bytes), limits);
  if (start.size() == 12 && start.starts_with("RIFF") &&
      start.ends_with("WEBP"))
    return OpenWebp(std::move(bytes), limits);
  SL_RETURN_IF_ERROR(RefuseOtherFormat(*bytes, Media::kImage));
  return RefuseUnknownFormat(*bytes, "a PNG, a JPEG or a WebP");
}

absl::Status ImageFile::CheckSize(const ReadLimits& limits, int64_t least_bytes,
                                  int64_t file_bytes) const {
  if (header_.height * header_.width > limits.pixels) {
    return OverLimit(
        Cat("it has ", header_.width, " x ", header_.height, " pixels"),
        limits.pixels, "pixels");
  }
  if (least_bytes <= file_bytes) return absl::OkStatus();
  return BadData("it is truncated or damaged: ", file_bytes,
                 " bytes cannot hold the ", header_.width, " x ",
                 header_.height, " pixels that its header promises");
}

}  // namespace shapeline::internal
