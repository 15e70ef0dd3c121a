#include "shapeline/pipeline/dlpack.h"

#include <dlpack/dlpack.h>

#include <array>
#include <type_traits>

#include "shapeline/base/errors.h"

namespace shapeline {
namespace {

// All that a DLManagedTensor points to.
struct Exported {
  Batch batch;
  std::array<int64_t, kMaxRank> extents = {};
  std::array<int64_t, kMaxRank> strides = {};
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): set later.
  DLManagedTensor managed = {};
};

// kDLBool, which dlpack.h has only from version 0.8.
constexpr uint8_t kDlpackBool = 6;

DLDataType DlpackType(DType dtype) {
  return VisitAnyDType(dtype, [&]<typename T>(std::type_identity<T>) {
    const DLDataTypeCode code = dtype == DType::kBF16    ? kDLBfloat
                                : IsFloatingPoint(dtype) ? kDLFloat
                                : std::is_signed_v<T>    ? kDLInt
                                                         : kDLUInt;
    return DLDataType{
        dtype == DType::kBool ? kDlpackBool : static_cast<uint8_t>(code),
        static_cast<uint8_t>(8 * sizeof(T)), 1};
  });
}

DlpackPtr Export(const Batch& batch, DType dtype, const void* data,
                 const Shape& shape) {
  auto* const exported = new Exported{batch};
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    exported->extents[axis] = shape[axis];
    exported->strides[axis] = stride;
    stride *= shape[axis];
  }
  exported->managed = {.dl_tensor = {.data = const_cast<void*>(data),
                                     .device = {kDLCPU, 0},
                                     .ndim = shape.rank(),
                                     .dtype = DlpackType(dtype),
                                     .shape = exported->extents.data(),
                                     .strides = exported->strides.data(),
                                     .byte_offset = 0},
                       .manager_ctx = exported,
                       .deleter = [](DLManagedTensor* self) {
                         delete static_cast<Exported*>(self->manager_ctx);
                       }};
  return DlpackPtr(&exported->managed);
}

}  // namespace

void DlpackDeleter::operator()(DLManagedTensor* tensor) const {
  tensor->deleter(tensor);
}

absl::StatusOr<DlpackPtr> ToDlpack(const Batch& batch, std::string_view field) {
  SL_ASSIGN_OR_RETURN(const TensorRef values, batch.tensor(field));
  if (values.dtype == DType::kString) {
    return internal::Invalid("DLPack cannot hold the strings of ",
                             internal::Quote(field), "; Encode them first");
  }
  return Export(batch, values.dtype, values.data, values.shape);
}

absl::StatusOr<DlpackPtr> LengthsToDlpack(const Batch& batch,
                                          std::string_view field) {
  SL_RETURN_IF_ERROR(batch.spec().IndexOf(field).status());
  return Export(batch, DType::kI64, batch.lengths(field).data(),
                {batch.rows()});
}

DlpackPtr WeightsToDlpack(const Batch& batch) {
  return Export(batch, DType::kF32, batch.weights().data(), {batch.rows()});
}

}  // namespace shapeline
