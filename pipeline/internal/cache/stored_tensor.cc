#include "shapeline/pipeline/internal/cache/stored_tensor.h"

#include <cstring>
#include <string>
#include <utility>

#include "absl/types/span.h"
#include "shapeline/base/varint.h"

namespace shapeline::internal {
namespace {

constexpr int64_t kExtentBytes = sizeof(int64_t);

// Takes them off the end of `bytes`.
std::optional<Shape> TakeExtents(std::string_view& bytes, int rank) {
  if (std::ssize(bytes) < rank * kExtentBytes) return std::nullopt;
  const char* const words = bytes.data() + bytes.size() - rank * kExtentBytes;
  bytes.remove_suffix(rank * kExtentBytes);
  Shape extents;
  int64_t elements = 1;
  for (int axis = 0; axis < rank; ++axis) {
    int64_t extent = 0;
    std::memcpy(&extent, words + axis * kExtentBytes, kExtentBytes);
    if (extent < 0 || __builtin_mul_overflow(elements, extent, &elements)) {
      return std::nullopt;
    }
    extents.push_back(extent);
  }
  if (elements > std::ssize(bytes)) return std::nullopt;
  return extents;
}

}  // namespace

void PutTensor(ValueStore& store, const Hash128& key, const TensorRef& values) {
  std::string bytes;
  if (values.dtype == DType::kString) {
    for (const std::string& text :
         absl::MakeSpan(reinterpret_cast<const std::string*>(values.data),
                        values.shape.elements())) {
      AppendSized(text, bytes);
    }
  } else if (values.bytes() > ValueStore::kMostValueBytes) {
    return store.CountNotStored();
  } else if (values.bytes() > 0) {
    // With room for the store's checksum.
    bytes.reserve(values.bytes() + (values.shape.rank() + 1) * kExtentBytes);
    bytes.append(reinterpret_cast<const char*>(values.data), values.bytes());
  }
  for (const int64_t extent : values.shape) {
    bytes.append(reinterpret_cast<const char*>(&extent), kExtentBytes);
  }
  store.Put(key, std::move(bytes));
}

std::optional<TensorRef> TensorReader::Get(ValueStore& store,
                                           const Hash128& key, DType dtype,
                                           int rank) {
  std::optional<std::string_view> bytes = store.Get(key, buffer_);
  if (!bytes) return std::nullopt;
  const std::optional<Shape> extents = TakeExtents(*bytes, rank);
  if (!extents) return std::nullopt;
  if (dtype != DType::kString) {
    const TensorRef values = {dtype, buffer_.ref().data, *extents};
    if (values.bytes() != std::ssize(*bytes)) return std::nullopt;
    return values;
  }
  strings_.Reset(dtype, *extents);
  VarintReader in(*bytes);
  for (std::string& text :
       absl::MakeSpan(reinterpret_cast<std::string*>(strings_.ref().data),
                      extents->elements())) {
    text = in.Sized();
  }
  if (!in.ok()) return std::nullopt;
  return std::as_const(strings_).ref();
}

}  // namespace shapeline::internal
