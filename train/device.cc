#include "shapeline/train/device.h"

#include "shapeline/train/internal/backend/backend.h"
#include "shapeline/train/internal/backend/cpu/cpu_backend.h"
#include "shapeline/train/internal/errors.h"

namespace shapeline::nn {

std::string Device::name() const { return backend_->name(); }

int64_t Device::peak_bytes() const { return backend_->peak_bytes(); }

absl::StatusOr<Device> CpuDevice(const CpuOptions& options) {
  SL_ASSIGN_OR_RETURN(auto backend,
                      internal::cpu::MakeCpuBackend(options.threads));
  return Device(std::move(backend));
}

}  // namespace shapeline::nn
