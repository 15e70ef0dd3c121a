// A user's Python function in a stage, called here or in worker processes.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "shapeline/pipeline/function_op.h"
#include "shapeline/python/native/gil.h"
#include "shapeline/python/native/worker_pool.h"

namespace shapeline::python {

class Function {
 public:
  // `callable` takes a seed or None and the inputs, and returns an array for
  // each of the `outputs`.
  Function(nb::handle callable, std::vector<DType> outputs);

  // Any thread may call it, without the GIL. It may throw a PythonError.
  absl::StatusOr<std::vector<Tensor>> Run(absl::Span<const TensorRef> inputs,
                                          std::optional<uint64_t> seed) const;

  // As DynamicFunction::run.
  absl::Status Run(KernelCall& call, int inputs, bool random) const;

  // Later calls go to the processes at the other ends of these sockets, if any.
  void UseWorkers(const std::vector<int>& sockets);

  // In such a process: answers calls until the loader's process is gone.
  void Serve(int socket) const;

 private:
  std::vector<Tensor> RunHere(absl::Span<const TensorRef> inputs,
                              std::optional<uint64_t> seed) const;

  SharedObject callable_;
  std::vector<DType> outputs_;
  mutable std::mutex mutex_;
  std::shared_ptr<WorkerPool> workers_;
};

using FunctionPtr = std::shared_ptr<Function>;

}  // namespace shapeline::python
