#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "shapeline/io/decode_array.h"
#include "shapeline/io/internal/array/npy_header.h"

namespace shapeline::internal {

// An array whose bytes are all there. One thread at a time.
class ArrayFile {
 public:
  static absl::StatusOr<ArrayFile> OpenNumpy(std::unique_ptr<ByteSource> bytes,
                                             const std::string& member,
                                             const ReadLimits& limits);
  // `stored` is the type of the file's numbers, and the options are valid.
  static absl::StatusOr<ArrayFile> OpenRaw(std::unique_ptr<ByteSource> bytes,
                                           DType stored,
                                           const DecodeRawOptions& options);
  // That of a raw file of `size` bytes.
  static absl::StatusOr<ArrayLayout> RawLayout(int64_t size, DType stored,
                                               const DecodeRawOptions& options);

  const ArrayLayout& layout() const { return layout_; }

  // Whether some rows cost less to read than all.
  bool seekable() const { return !compressed_ && !layout_.column_major; }

  // Fills `out` with the rows from `first` on. Unless seekable(), that is all.
  absl::Status Read(int64_t first, const MutableTensorRef& out);

 private:
  // Fills `out` with the values from `first` on, in the file's order.
  absl::Status ReadValues(int64_t first, const MutableTensorRef& out);

  std::unique_ptr<ByteSource> bytes_;
  ArrayLayout layout_;
  bool compressed_ = false;
  std::vector<std::byte> block_;
};

}  // namespace shapeline::internal
