#include "shapeline/pipeline/tensor.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>
#include <stdexcept>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/records/window.h"

namespace shapeline {
namespace {

constexpr std::align_val_t kAlignment{64};

class AllocationFailure final : public std::bad_alloc {
 public:
  AllocationFailure(DType dtype, const Shape& shape, int64_t bytes)
      : message_(std::make_shared<std::string>(internal::Cat(
            "cannot allocate ", bytes, " bytes for ", dtype, shape))) {}

  const char* what() const noexcept override { return message_->c_str(); }

 private:
  // Shared, so that copying the exception cannot throw.
  std::shared_ptr<const std::string> message_;
};

int64_t CheckedBytes(DType dtype, const Shape& shape) {
  int64_t bytes = ElementBytes(dtype);
  for (int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(bytes, extent, &bytes)) {
      throw std::length_error(internal::Cat("no tensor can be ", dtype, shape));
    }
  }
  return bytes;
}

// Large tensors would otherwise spend much of their time on page errors, and on
// misses of the TLB.
void AdviseHugePages([[maybe_unused]] std::byte* memory,
                     [[maybe_unused]] int64_t bytes) {
#ifdef MADV_HUGEPAGE
  if (bytes < int64_t{4} << 20) return;
  const int64_t page = sysconf(_SC_PAGESIZE);
  const int64_t skipped = -reinterpret_cast<intptr_t>(memory) & (page - 1);
  madvise(memory + skipped, (bytes - skipped) / page * page, MADV_HUGEPAGE);
#endif
}

}  // namespace

void detail::RequireType(DType dtype, const Shape& shape, DType wanted_dtype,
                         const Shape& wanted_shape) {
  bool fits = dtype == wanted_dtype && shape.rank() == wanted_shape.rank();
  for (int axis = 0; fits && axis < shape.rank(); ++axis) {
    fits = wanted_shape[axis] == kAny || wanted_shape[axis] == shape[axis];
  }
  if (!fits) {
    throw std::invalid_argument(internal::Cat("a tensor of ", dtype, shape,
                                              " was used as ", wanted_dtype,
                                              wanted_shape));
  }
}

Tensor::Tensor(DType dtype, const Shape& shape) {
  Reset(dtype, shape);
  internal::Clear(ref());
}

Tensor::Tensor(const TensorRef& values) {
  Reset(values.dtype, values.shape);
  internal::Copy(values, ref());
}

void Tensor::Reset(DType dtype, const Shape& shape) {
  const int64_t bytes = CheckedBytes(dtype, shape);
  if (dtype == DType::kString) {
    if (std::ssize(strings_) < shape.elements()) {
      strings_.resize(shape.elements());
    }
    data_ = reinterpret_cast<std::byte*>(strings_.data());
  } else {
    if (capacity_ < bytes) {
      // What grows once will again, and untouched pages cost nothing.
      const int64_t capacity = std::max(bytes, capacity_ + capacity_ / 4);
      void* memory = operator new(capacity, kAlignment, std::nothrow);
      if (memory == nullptr) throw AllocationFailure(dtype, shape, bytes);
      numbers_.reset(static_cast<std::byte*>(memory));
      capacity_ = capacity;
      AdviseHugePages(numbers_.get(), capacity);
    }
    data_ = numbers_.get();
  }
  dtype_ = dtype;
  shape_ = shape;
}

void Tensor::Free::operator()(std::byte* memory) const {
  operator delete(memory, kAlignment);
}

void Tensor::Swap(Tensor& other) noexcept {
  std::swap(dtype_, other.dtype_);
  std::swap(shape_, other.shape_);
  std::swap(data_, other.data_);
  std::swap(numbers_, other.numbers_);
  std::swap(capacity_, other.capacity_);
  std::swap(strings_, other.strings_);
}

}  // namespace shapeline
