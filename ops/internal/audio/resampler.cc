#include "shapeline/ops/internal/audio/resampler.h"

#include <soxr.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <numeric>

#include "shapeline/base/errors.h"
#include "shapeline/pipeline/internal/interface/ops.h"

namespace shapeline::internal {

AxisRule ResampledLength(int from_rate, int to_rate) {
  const int common = std::gcd(from_rate, to_rate);
  return {.multiply = to_rate / common,
          .add = from_rate / common - 1,
          .divide = from_rate / common};
}

absl::Status ResampleInto(const TensorRef& in, int from_rate,
                          const MutableTensorRef& out, int to_rate) {
  if (from_rate == to_rate || in.shape.elements() == 0) {
    Copy(in, out);
    return absl::OkStatus();
  }
  const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
  const soxr_runtime_spec_t one_thread = soxr_runtime_spec(1);
  // libsoxr sets up its shared tables on first use, without a lock.
  static std::once_flag first_use;
  std::call_once(first_use, [&] {
    soxr_delete(soxr_create(3, 2, 1, nullptr, nullptr, &quality, &one_thread));
  });
  const auto channels =
      static_cast<unsigned>(in.shape.WithoutFirst().elements());
  soxr_error_t error = nullptr;
  const std::unique_ptr<soxr, decltype(&soxr_delete)> resampler(
      soxr_create(from_rate, to_rate, channels, &error, nullptr, &quality,
                  &one_thread),
      &soxr_delete);
  // libsoxr copies its input from stage to stage, which short pieces keep in
  // the cache. A null input flushes it.
  constexpr int64_t kPiece = 4096;
  int64_t written = 0;
  for (int64_t first = 0; error == nullptr; first += kPiece) {
    const int64_t count = std::clamp<int64_t>(in.shape[0] - first, 0, kPiece);
    size_t got = 0;
    error =
        soxr_process(resampler.get(),
                     count > 0 ? Rows(in, first, first + count).data : nullptr,
                     count, nullptr, Rows(out, written, out.shape[0]).data,
                     out.shape[0] - written, &got);
    written += static_cast<int64_t>(got);
    if (count == 0) break;
  }
  if (error != nullptr) {
    return BadData("cannot resample from ", from_rate, " to ", to_rate,
                   " Hz: ", error);
  }
  // It rounds the length to the nearest, and we round up.
  Clear(Rows(out, written, out.shape[0]));
  return absl::OkStatus();
}

absl::Status RequireRate(const FieldSpec& field) {
  if (field.rate > 0) return absl::OkStatus();
  return Invalid(field,
                 " has no sample rate; set `rate` in the stage that makes it");
}

}  // namespace shapeline::internal
