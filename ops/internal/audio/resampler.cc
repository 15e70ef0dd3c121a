#include "shapeline/ops/internal/audio/resampler.h"

#include <soxr.h>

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
  size_t written = 0;
  const auto channels =
      static_cast<unsigned>(in.shape.WithoutFirst().elements());
  if (const soxr_error_t error = soxr_oneshot(
          from_rate, to_rate, channels, in.data, in.shape[0], nullptr, out.data,
          out.shape[0], &written, nullptr, &quality, &one_thread)) {
    return BadData("cannot resample from ", from_rate, " to ", to_rate,
                   " Hz: ", error);
  }
  // It rounds the length to the nearest, and we round up.
  Clear(Rows(out, static_cast<int64_t>(written), out.shape[0]));
  return absl::OkStatus();
}

absl::Status RequireRate(const FieldSpec& field) {
  if (field.rate > 0) return absl::OkStatus();
  return Invalid(field,
                 " has no sample rate; set `rate` in the stage that makes it");
}

}  // namespace shapeline::internal
