// A hostile stand-in for a GPU. It defines the CUDA calls that need a device,
// which then win over the libraries'; the real cuDNN still checks descriptors.
//
// - Work runs as late as it may, and kernels take their indices backwards.
// - Device memory starts as NaN, ends at a guard page, and cannot be touched
//   except by that work.
// - Sizes are not monotonic, and whatever cuDNN leaves unspecified is NaN.
// - Whatever cuDNN forbids, or is not known to allow, is an error.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>

// NOLINTBEGIN(readability-identifier-naming): CUDA's names.
struct CUstream_st {
  int gpu = 0;
  // Each says whether it is done. Only an all-reduce may not be.
  std::deque<std::function<bool()>> work = {};
  int64_t queued = 0;
  int64_t uploaded_bytes = 0;

  int64_t done() const { return queued - std::ssize(work); }
};
// NOLINTEND(readability-identifier-naming)

namespace shapeline::gpu_double {

inline void Require(bool holds, const std::string& rule) {
  if (!holds) throw std::logic_error(rule);
}

struct Region {
  const void* start = nullptr;
  size_t bytes = 0;
};

struct Machine {
  struct Block {
    size_t bytes = 0;
    int gpu = 0;
  };

  static Machine& Get();

  // Whether $SHAPELINE_DOUBLE_MACHINE names this kind of broken machine.
  static bool Is(std::string_view kind);

  // The thread's current one.
  static int& Gpu();

  // It must be the current GPU's. Null is the default stream.
  CUstream_st& StreamOf(cudaStream_t stream);
  void Enqueue(cudaStream_t stream, std::function<void()> work);
  // Runs the stream until so much of all its work is done, or has to wait.
  bool Run(CUstream_st& stream, int64_t count);
  // The same for the host, which counts as a wait if there is work to do.
  void Await(CUstream_st& stream, int64_t count);
  void AwaitAll();

  void* Allocate(size_t bytes);
  void Free(void* memory);
  int64_t FreeBytes() const;
  // Each lies within one block of the current GPU, and none that is written
  // overlaps another. Null regions are left out.
  void RequireMemory(std::initializer_list<Region> written,
                     std::initializer_list<Region> read = {}) const;

  std::recursive_mutex mutex;
  std::map<const std::byte*, Block> blocks;
  std::map<const std::byte*, size_t> pinned;
  std::map<cudaStream_t, std::shared_ptr<CUstream_st>> streams = {
      {nullptr, std::make_shared<CUstream_st>()}};

  // Why the last call failed, and why queued work did.
  std::string last_error;
  std::string work_error;

  int64_t capacity = int64_t{16} << 30;
  // Makes cuDNN's queries of workspace sizes fail for want of device memory.
  bool queries_run_out_of_memory = false;
  int64_t waits = 0;
  int64_t heuristics = 0;
  int64_t ctc_calls = 0;

 private:
  void Protect(int access) const;

  int running_ = 0;
};

// Runs the body of a CUDA call, which gives `failure` if it breaks a rule.
template <typename Result, typename Body>
Result Call(Result failure, const Body& body) {
  Machine& machine = Machine::Get();
  const std::lock_guard lock(machine.mutex);
  try {
    body(machine);
    return Result{};
  } catch (const std::logic_error& broken) {
    machine.last_error = broken.what();
    return failure;
  }
}

// Fills with NaN.
void Poison(Region region);

// To 10 bits of mantissa.
float Tf32(float x);

}  // namespace shapeline::gpu_double
