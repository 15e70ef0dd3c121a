// Making the back end, and its memory.
#include "shapeline/train/internal/backend/cpu/cpu_backend.h"

#include <algorithm>
#include <cstdlib>

#include "shapeline/base/cpu_count.h"
#include "shapeline/train/internal/backend/cpu/kernels/arithmetic.h"
#include "shapeline/train/internal/errors.h"

namespace shapeline::nn::internal::cpu {

absl::StatusOr<Floats> CpuBackend::Acquire(int64_t bytes) {
  void* const memory = std::aligned_alloc(kAlignmentBytes, bytes);
  if (memory == nullptr) {
    return absl::ResourceExhaustedError(
        Cat("cannot allocate ", bytes,
            " bytes on the CPU; with memory_limit (--memory-limit), large "
            "batches run as micro-batches"));
  }
  return Floats(static_cast<float*>(memory));
}

void CpuBackend::Release(Floats memory) { std::free(memory.address()); }

void CpuBackend::Upload(absl::Span<const std::byte> from,
                        DevicePtr<std::byte> to) {
  workers_.ForEachPiece(
      std::ssize(from) / kFloatBytes, [&](int64_t first, int64_t count) {
        std::copy_n(from.data() + first * kFloatBytes, count * kFloatBytes,
                    to.address() + first * kFloatBytes);
      });
}

absl::Status CpuBackend::Download(ConstFloats from, absl::Span<float> to) {
  std::copy_n(from.address(), to.size(), to.data());
  return absl::OkStatus();
}

void CpuBackend::Zero(Floats x, int64_t count) {
  workers_.ForEachPiece(count, [&](int64_t first, int64_t piece) {
    std::fill_n(x.address() + first, piece, 0.0F);
  });
}

void CpuBackend::ZeroPadding(const Extents& extents, Floats x) {
  const auto clear = [&](int64_t begin, int64_t end) {
    std::fill(x.address() + begin, x.address() + end, 0.0F);
  };
  for (int64_t row = 0; row < extents.rows; ++row) {
    const int64_t length = extents.lengths[row];
    const int64_t columns = extents.column_lengths[row];
    for (int64_t step = 0; columns < extents.columns && step < length; ++step) {
      clear(extents.Offset(row, step, columns), extents.Offset(row, step + 1));
    }
    clear(extents.Offset(row, length), extents.Offset(row + 1));
  }
}

void CpuBackend::Copy(const ChannelCopy& transfer, ConstFloats from,
                      Floats to) {
  const Extents& in = transfer.from;
  const Extents& out = transfer.to;
  const bool whole = transfer.channels == in.width && in.width == out.width;
  workers_.ForEachSegment(in, [&](const Segment& at) {
    const float* source = from.address() + transfer.first_from +
                          in.Offset(at.row, at.step, at.column);
    float* target = at.In(out, to) + transfer.first_to;
    const int64_t count = transfer.channels * (whole ? at.positions : 1);
    for (int64_t left = whole ? 1 : at.positions; left > 0; --left) {
      if (transfer.add) {
        AddScaled(count, 1, source, target);
      } else {
        std::copy_n(source, count, target);
      }
      source += in.width;
      target += out.width;
    }
  });
  if (!transfer.add) ZeroPadding(out, to);
}

absl::StatusOr<std::shared_ptr<Backend>> MakeCpuBackend(int threads) {
  if (threads < 0) {
    return Invalid("CpuDevice: .threads must not be negative, but is ",
                   threads);
  }
#ifdef SHAPELINE_AVX2
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
    return absl::FailedPreconditionError(
        "CpuDevice: this processor lacks AVX2 or FMA, which the library was "
        "built to use; build it again with -DSHAPELINE_AVX2=OFF");
  }
#endif
  return std::make_shared<CpuBackend>(
      threads > 0 ? threads : shapeline::internal::AvailableCpus());
}

}  // namespace shapeline::nn::internal::cpu
