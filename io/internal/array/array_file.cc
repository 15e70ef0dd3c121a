#include "shapeline/io/internal/array/array_file.h"

#include <algorithm>
#include <utility>

#include "shapeline/base/text.h"
#include "shapeline/io/internal/array/npz_archive.h"
#include "shapeline/io/internal/file_errors.h"

namespace shapeline::internal {
namespace {

// Copies items of `item_bytes` from where the first axis varies fastest, and is
// `stride` bytes a step, to where the last does. Returns the end of `out`.
std::byte* ToRowMajor(const std::byte* in, absl::Span<const int64_t> extents,
                      int64_t stride, int64_t item_bytes, std::byte* out) {
  for (int64_t i = 0; i < extents[0]; ++i) {
    out = extents.size() == 1
              ? std::copy_n(in + i * stride, item_bytes, out)
              : ToRowMajor(in + i * stride, extents.subspan(1),
                           stride * extents[0], item_bytes, out);
  }
  return out;
}

}  // namespace

absl::StatusOr<ArrayFile> ArrayFile::OpenNumpy(
    std::unique_ptr<ByteSource> bytes, const std::string& member,
    const ReadLimits& limits) {
  ArrayFile file;
  file.bytes_ = std::move(bytes);
  SL_ASSIGN_OR_RETURN(const bool zip, IsZip(*file.bytes_));
  if (zip) {
    SL_ASSIGN_OR_RETURN(NpzMember chosen,
                        OpenNpzMember(std::move(file.bytes_), member));
    file.bytes_ = std::move(chosen.bytes);
    file.compressed_ = chosen.compressed;
  }
  SL_ASSIGN_OR_RETURN(file.layout_, ReadNpyHeader(*file.bytes_, limits));
  if (!zip && !member.empty()) {
    return BadData("it is an .npy file, which has no ", Quote(member),
                   "; unset `member`");
  }
  const int64_t values = file.layout_.shape.elements();
  if (file.compressed_ && values > limits.samples) {
    return OverLimit(Cat("it has ", values, " compressed values"),
                     limits.samples, "samples");
  }
  return file;
}

absl::StatusOr<ArrayFile> ArrayFile::OpenRaw(std::unique_ptr<ByteSource> bytes,
                                             DType stored,
                                             const DecodeRawOptions& options) {
  ArrayFile file;
  file.bytes_ = std::move(bytes);
  SL_ASSIGN_OR_RETURN(const std::string& start,
                      file.bytes_->Peek(0, kNpySignature.size()));
  if (start == kNpySignature && options.skip_bytes == 0) {
    return BadData("it is an .npy file, not raw numbers; use DecodeArray");
  }
  SL_ASSIGN_OR_RETURN(file.layout_,
                      RawLayout(file.bytes_->size(), stored, options));
  return file;
}

absl::StatusOr<ArrayLayout> ArrayFile::RawLayout(
    int64_t size, DType stored, const DecodeRawOptions& options) {
  ArrayLayout layout = {StoredType::Of(stored), options.shape,
                        options.skip_bytes};
  layout.type.big_endian = options.big_endian;
  Shape& shape = layout.shape;
  const int64_t present = size - options.skip_bytes;
  if (shape.rank() > 0 && shape[0] == kAny) {
    shape[0] = std::max<int64_t>(present, 0) / ElementBytes(stored) /
               shape.WithoutFirst().elements();
  }
  if (shape.elements() * ElementBytes(stored) == present) return layout;
  return BadData("its size of ", CountOf(size, "byte"), " is not a header of ",
                 options.skip_bytes, " and then whole ", stored, options.shape,
                 ": it is truncated, or `stored`, `shape` or `skip_bytes` is "
                 "wrong");
}

absl::Status ArrayFile::Read(int64_t first, const MutableTensorRef& out) {
  if (out.shape.elements() == 0) return absl::OkStatus();
  if (!layout_.column_major) {
    return ReadValues(
        first == 0 ? 0 : first * out.shape.WithoutFirst().elements(), out);
  }
  Tensor stored;
  stored.Reset(out.dtype, out.shape);
  SL_RETURN_IF_ERROR(ReadValues(0, stored.ref()));
  const int axes = out.shape.rank() - (layout_.complex ? 1 : 0);
  const int64_t item_bytes =
      ElementBytes(out.dtype) * (layout_.complex ? 2 : 1);
  ToRowMajor(stored.ref().data, absl::MakeSpan(out.shape.begin(), axes),
             item_bytes, item_bytes, out.data);
  return absl::OkStatus();
}

absl::Status ArrayFile::ReadValues(int64_t first, const MutableTensorRef& out) {
  const StoredType& type = layout_.type;
  const int64_t offset = layout_.offset + first * type.bytes;
  // A file's bool may be any byte, but a C++ bool must be 0 or 1.
  if (type == StoredType::Of(out.dtype) && out.dtype != DType::kBool) {
    return bytes_->ReadExactly(offset, out.data, out.bytes());
  }
  constexpr int64_t kBlockValues = 1 << 15;
  const int64_t total = out.shape.elements();
  for (int64_t done = 0; done < total; done += kBlockValues) {
    const int64_t count = std::min(kBlockValues, total - done);
    block_.resize(count * type.bytes);
    SL_RETURN_IF_ERROR(bytes_->ReadExactly(offset + done * type.bytes,
                                           block_.data(), std::ssize(block_)));
    SL_RETURN_IF_ERROR(
        ConvertNumbers(type, block_.data(), count, first + done, out.dtype,
                       out.data + done * ElementBytes(out.dtype)));
  }
  return absl::OkStatus();
}

}  // namespace shapeline::internal
