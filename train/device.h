#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"

namespace shapeline::nn {
namespace internal {
class Backend;
}

// Where a model's weights live and its steps run. It is a cheap handle; use a
// device, and the trainers on it, from one thread at a time.
class Device {
 public:
  explicit Device(std::shared_ptr<internal::Backend> backend)
      : backend_(std::move(backend)) {}

  // As "cpu" or "cuda:0".
  std::string name() const;

  // The most memory that the trainers on it have held at once.
  int64_t peak_bytes() const;

 private:
  friend class Trainer;

  std::shared_ptr<internal::Backend> backend_;
};

struct CpuOptions {
  // 0 for the smaller of the CPU affinity and the cgroup quota. It never
  // changes a result.
  int threads = 0;
};

// Fails if the processor lacks instructions that the library was built to use.
absl::StatusOr<Device> CpuDevice(const CpuOptions& options = {});

}  // namespace shapeline::nn
