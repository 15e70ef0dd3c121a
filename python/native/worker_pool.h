// Calls to worker processes over sockets. They need no GIL on the loader's
// side, so a busy main thread does not slow them.
#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "shapeline/pipeline/tensor.h"

namespace shapeline::python {

struct Message {
  std::vector<Tensor> tensors;
  std::optional<uint64_t> number;
};

// False if the other end is gone.
bool Send(int socket, absl::Span<const TensorRef> tensors,
          std::optional<uint64_t> number);

// Nothing once the other end, or this process's parent, is gone.
std::optional<Message> AwaitRequest(int socket);

class WorkerPool {
 public:
  // It keeps copies of the descriptors.
  explicit WorkerPool(const std::vector<int>& sockets);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  // Whether this is a child of the process that made it, which must not use it.
  bool inherited() const;

  // Waits for an idle worker, and then for its reply.
  absl::StatusOr<Message> Call(absl::Span<const TensorRef> tensors,
                               std::optional<uint64_t> number);

 private:
  const pid_t process_;
  std::vector<int> sockets_;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::vector<int> idle_;
};

}  // namespace shapeline::python
