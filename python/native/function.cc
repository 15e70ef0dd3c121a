#include "shapeline/python/native/function.h"

#include <algorithm>
#include <utility>

#include "shapeline/python/native/arrays.h"
#include "shapeline/python/native/calls.h"

namespace shapeline::python {
namespace {

nb::object Workers() { return nb::module_::import_("shapeline._workers"); }

std::vector<TensorRef> RefsOf(const std::vector<Tensor>& tensors) {
  std::vector<TensorRef> refs;
  refs.reserve(tensors.size());
  for (const Tensor& tensor : tensors) refs.push_back(tensor.ref());
  return refs;
}

}  // namespace

Function::Function(nb::handle callable, std::vector<DType> outputs)
    : callable_(Share(callable)), outputs_(std::move(outputs)) {}

std::vector<Tensor> Function::RunHere(absl::Span<const TensorRef> inputs,
                                      std::optional<uint64_t> seed) const {
  return CallPython([&] {
    nb::list values;
    for (const TensorRef& input : inputs) values.append(ValueOf(input));
    const nb::object arrays = (*callable_)(ToPython(seed), values);
    std::vector<Tensor> results;
    results.reserve(outputs_.size());
    for (const DType dtype : outputs_)
      results.push_back(TensorOf(arrays[results.size()], dtype));
    return results;
  });
}

// A request has the inputs, and then the seed if there is one. A reply has the
// outputs, or else a pickled exception.
absl::StatusOr<std::vector<Tensor>> Function::Run(
    absl::Span<const TensorRef> inputs, std::optional<uint64_t> seed) const {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<WorkerPool> workers = workers_;
  lock.unlock();
  if (workers == nullptr || workers->inherited()) return RunHere(inputs, seed);
  absl::StatusOr<Message> reply = workers->Call(inputs, seed);
  if (!reply.ok()) return reply.status();
  if (!reply->number) return std::move(reply->tensors);
  const TensorRef pickled = reply->tensors.front().ref();
  throw CallPython([&] {
    return PythonError(
        Workers().attr("load_error")(nb::bytes(pickled.data, pickled.bytes())));
  });
}

absl::Status Function::Run(KernelCall& call, int inputs, bool random) const {
  std::vector<TensorRef> values(inputs);
  for (int i = 0; i < inputs; ++i) values[i] = call.input(i);
  absl::StatusOr<std::vector<Tensor>> results =
      Run(values, random ? std::optional(call.random().Bits()) : std::nullopt);
  if (!results.ok()) return results.status();
  for (int i = 0; i < std::ssize(*results); ++i) {
    const MutableTensorRef result = (*results)[i].ref();
    call.SetExtents(i, result.shape);
    std::byte* const out = call.output(i).data;
    if (result.dtype == DType::kString) {
      auto* const first = reinterpret_cast<std::string*>(result.data);
      std::move(first, first + result.shape.elements(),
                reinterpret_cast<std::string*>(out));
    } else {
      std::copy_n(result.data, result.bytes(), out);
    }
  }
  return absl::OkStatus();
}

void Function::UseWorkers(const std::vector<int>& sockets) {
  auto workers =
      sockets.empty() ? nullptr : std::make_shared<WorkerPool>(sockets);
  const std::lock_guard lock(mutex_);
  workers_.swap(workers);
}

void Function::Serve(int socket) const {
  while (const std::optional<Message> request = AwaitRequest(socket)) {
    try {
      Send(socket, RefsOf(RunHere(RefsOf(request->tensors), request->number)),
           std::nullopt);
    } catch (const PythonError& error) {
      const Tensor pickled = CallPython([&] {
        return TensorOf(Workers().attr("dump_error")(error.exception()),
                        DType::kU8);
      });
      Send(socket, {pickled.ref()}, 1);
    }
  }
}

void AddFunctions(Calls& calls) {
  calls.Add("function", [](const Arguments& a) {
    return std::make_shared<Function>(a["callable"],
                                      a.Get<std::vector<DType>>("outputs"));
  });
  calls.Add("use_workers", [](const Arguments& a) {
    a.Get<FunctionPtr>("function")
        ->UseWorkers(a.Get<std::vector<int>>("sockets"));
    return absl::OkStatus();
  });
  calls.Add("serve", [](const Arguments& a) {
    WithoutGil([function = a.Get<FunctionPtr>("function"),
                socket = a.Get<int>("socket")] { function->Serve(socket); });
    return absl::OkStatus();
  });
}

}  // namespace shapeline::python
