// The CUDA runtime. The real one is not linked, so a call that is missing here
// fails to link.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "shapeline/gpu/internal/kernels/for_each.h"
#include "tests/gpu/double/machine.h"

// NOLINTBEGIN(google-global-names-in-headers): no header, but in a bundle.
using shapeline::gpu_double::Machine;
using shapeline::gpu_double::Poison;
using shapeline::gpu_double::Require;
// NOLINTEND(google-global-names-in-headers)

// NOLINTBEGIN(readability-identifier-naming): CUDA's names.

// A point in a stream's work. Null until it is recorded.
struct CUevent_st {
  std::shared_ptr<CUstream_st> stream;
  int64_t count = 0;
};

namespace {

constexpr int kGpus = 4;

template <typename Body>
cudaError_t RuntimeCall(const Body& body) {
  return shapeline::gpu_double::Call(cudaErrorInvalidValue, body);
}

void ReportWork(Machine& machine) {
  const std::string error = std::exchange(machine.work_error, "");
  Require(error.empty(), error);
}

bool IsPinned(const Machine& machine, const void* memory, size_t bytes) {
  const auto* const start = static_cast<const std::byte*>(memory);
  const auto after = machine.pinned.upper_bound(start);
  return after != machine.pinned.begin() &&
         start + bytes <= std::prev(after)->first + std::prev(after)->second;
}

}  // namespace

cudaError_t cudaGetLastError() { return cudaSuccess; }

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorInvalidValue ? Machine::Get().last_error.c_str()
                                        : "an error of the double's machine";
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = Machine::Is("no-driver")    ? 0
             : Machine::Is("old-driver") ? 11040
                                         : CUDART_VERSION;
  return cudaSuccess;
}

// On failure the real one leaves the count unwritten.
cudaError_t cudaGetDeviceCount(int* count) {
  if (Machine::Is("no-driver") || Machine::Is("old-driver"))
    return cudaErrorInsufficientDriver;
  if (Machine::Is("stub-driver")) return cudaErrorStubLibrary;
  if (Machine::Is("no-device")) return cudaErrorNoDevice;
  *count = Machine::Is("one-gpu") ? 1 : kGpus;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int gpu) {
  *properties = {};
  std::snprintf(properties->name, sizeof(properties->name), "CPU double");
  properties->uuid.bytes[0] = static_cast<char>(gpu);
  properties->major = 9;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int gpu) {
  return RuntimeCall([&](Machine& /*machine*/) {
    Require(gpu >= 0 && gpu < kGpus, "there is no such GPU");
    Machine::Gpu() = gpu;
  });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return RuntimeCall([&](Machine& machine) {
    *free = machine.FreeBytes();
    *total = machine.capacity;
  });
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return shapeline::gpu_double::Call(
      cudaErrorMemoryAllocation, [&](Machine& machine) {
        Require(std::cmp_less_equal(bytes, machine.FreeBytes()),
                "out of memory");
        *memory = machine.Allocate(bytes);
      });
}

cudaError_t cudaFree(void* memory) {
  return RuntimeCall([&](Machine& machine) { machine.Free(memory); });
}

cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned /*flags*/) {
  return RuntimeCall([&](Machine& machine) {
    auto* const start = new std::byte[bytes];
    machine.pinned[start] = bytes;
    *memory = start;
  });
}

cudaError_t cudaFreeHost(void* memory) {
  return RuntimeCall([&](Machine& machine) {
    machine.AwaitAll();
    Require(machine.pinned.erase(static_cast<std::byte*>(memory)) == 1,
            "the memory is not pinned");
    delete[] static_cast<std::byte*>(memory);
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes,
                            cudaMemcpyKind kind, cudaStream_t stream) {
  return RuntimeCall([&](Machine& machine) {
    const bool up = kind == cudaMemcpyHostToDevice;
    Require(to != nullptr && from != nullptr, "a copy has a null end");
    Require(!up || IsPinned(machine, from, bytes),
            "an upload from memory that is not pinned may wait for the GPU");
    machine.RequireMemory(
        {{kind == cudaMemcpyDeviceToHost ? nullptr : to, bytes}},
        {{up ? nullptr : from, bytes}});
    if (up)
      machine.StreamOf(stream).uploaded_bytes += static_cast<int64_t>(bytes);
    if (kind == cudaMemcpyDeviceToHost) Poison({to, bytes});
    machine.Enqueue(stream, [=] { std::memcpy(to, from, bytes); });
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes,
                            cudaStream_t stream) {
  return RuntimeCall([&](Machine& machine) {
    machine.RequireMemory({{to, bytes}});
    machine.Enqueue(stream, [=] { std::memset(to, value, bytes); });
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream,
                                      unsigned /*flags*/) {
  return RuntimeCall([&](Machine& machine) {
    const auto made =
        std::make_shared<CUstream_st>(CUstream_st{.gpu = Machine::Gpu()});
    machine.streams[*stream = made.get()] = made;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return RuntimeCall([&](Machine& machine) {
    CUstream_st& queue = *machine.streams.at(stream);
    machine.Await(queue, queue.queued);
    ReportWork(machine);
  });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  bool idle = false;
  const cudaError_t result = RuntimeCall([&](Machine& machine) {
    CUstream_st& queue = machine.StreamOf(stream);
    machine.Run(queue, std::min(queue.queued, queue.done() + 20));
    idle = queue.work.empty();
    ReportWork(machine);
  });
  return result != cudaSuccess || idle ? result : cudaErrorNotReady;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const cudaError_t result = cudaStreamSynchronize(stream);
  RuntimeCall([&](Machine& machine) { machine.streams.erase(stream); });
  return result;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return RuntimeCall([&](Machine& machine) {
    const int64_t count = machine.StreamOf(stream).queued;
    *event = {machine.streams.at(stream), count};
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return RuntimeCall([&](Machine& machine) {
    if (event->stream) machine.Await(*event->stream, event->count);
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event,
                                unsigned /*flags*/) {
  return RuntimeCall([&](Machine& machine) {
    if (!event->stream || event->stream->done() >= event->count) return;
    CUstream_st& queue = machine.StreamOf(stream);
    ++queue.queued;
    queue.work.emplace_back([&machine, awaited = *event] {
      return machine.Run(*awaited.stream, awaited.count);
    });
  });
}

// NOLINTEND(readability-identifier-naming)

namespace shapeline::nn::internal::cuda {

template <typename Kernel>
cudaError_t ForEach(cudaStream_t stream, int64_t count, const Kernel& kernel) {
  static_assert(std::is_trivially_copyable_v<Kernel> && sizeof(Kernel) <= 4096);
  if (Machine::Is("other-architecture")) return cudaErrorNoKernelImageForDevice;
  return RuntimeCall([&](Machine& machine) {
    Require(count > 0, "a launch has no threads");
    machine.Enqueue(stream, [=] {
      for (int64_t i = count - 1; i >= 0; --i) kernel(i);
    });
  });
}

SL_INSTANTIATE_KERNELS;

}  // namespace shapeline::nn::internal::cuda
