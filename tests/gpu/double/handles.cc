#include "tests/gpu/double/handles.h"

#include <cublas_v2.h>
#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <utility>

namespace shapeline::gpu_double {
namespace {

std::map<const void*, Session>& Sessions() {
  static auto& sessions = *new std::map<const void*, Session>;
  return sessions;
}

template <typename Result, typename Handle>
Result OpenSession(Result failure, Handle* handle) {
  return Call(failure, [&](Machine& /*machine*/) {
    *handle = static_cast<Handle>(
        mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    Sessions()[*handle] = {.gpu = Machine::Gpu()};
  });
}

template <typename Result>
Result CloseSession(Result failure, void* handle) {
  return Call(failure, [&](Machine& /*machine*/) {
    Require(Sessions().erase(handle) == 1, "the handle is unknown");
    munmap(handle, 1);
  });
}

}  // namespace

void* RealCudnn(const char* name) {
  static void* const library = dlopen("libcudnn.so.9", RTLD_NOW);
  return dlsym(library, name);
}

Session& SessionOf(const void* handle) {
  const auto found = Sessions().find(handle);
  Require(found != Sessions().end(), "the handle is unknown");
  Require(found->second.gpu == Machine::Gpu(),
          "the handle is not the current GPU's");
  return found->second;
}

DenseTensor::DenseTensor(cudnnTensorDescriptor_t descriptor, int rank) {
  Require(descriptor != nullptr, "a tensor descriptor is null");
  cudnnDataType_t type = {};
  int found = 0;
  REAL(cudnnGetTensorNdDescriptor, descriptor, 4, &type, &found, extents.data(),
       strides.data());
  Require(type == CUDNN_DATA_FLOAT && found == rank,
          "a tensor has the wrong type or rank");
  std::vector<std::pair<int, int>> axes(rank);
  for (int i = 0; i < rank; ++i) axes[i] = {strides[i], extents[i]};
  std::ranges::sort(axes);
  for (const auto& [stride, extent] : axes) {
    Require(extent == 1 || stride == size, "a tensor is not dense");
    size *= extent;
  }
}

size_t UnevenBytes(int64_t numbers, int64_t salt) {
  return 4 * numbers + 1 + (numbers * 7919 + salt * 104729) % 11 * 300;
}

Region RequireSpace(void* space, size_t given, size_t needed,
                    const char* name) {
  Require(given >= needed && (needed == 0 || space != nullptr),
          std::string(name) + " is smaller than cuDNN asked for");
  Require(reinterpret_cast<uintptr_t>(space) % 256 == 0,
          std::string(name) + " is not aligned");
  return {space, given};
}

void Blend(float alpha, const std::vector<double>& from, float beta, void* to) {
  auto* const out = static_cast<float*>(to);
  for (size_t i = 0; i < from.size(); ++i) {
    out[i] =
        static_cast<float>(alpha * from[i] + (beta == 0 ? 0 : beta * out[i]));
  }
}

// NOLINTBEGIN(readability-identifier-naming): the libraries' names.
extern "C" {

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  return OpenSession(CUDNN_STATUS_BAD_PARAM, handle);
}
cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  return CloseSession(CUDNN_STATUS_BAD_PARAM, handle);
}
cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  return Call(CUDNN_STATUS_BAD_PARAM,
              [&](Machine& /*machine*/) { SessionOf(handle).stream = stream; });
}

cudnnStatus_t cudnnAdvVersionCheck() {
  if (Machine::Is("mixed-cudnn"))
    return CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH;
  return Call(CUDNN_STATUS_BAD_PARAM, [](Machine& /*machine*/) {
    Require(reinterpret_cast<cudnnStatus_t (*)()>(
                RealCudnn("cudnnAdvVersionCheck"))() == CUDNN_STATUS_SUCCESS,
            "mixed versions");
  });
}

void cudnnGetLastErrorString(char* message, size_t size) {
  reinterpret_cast<decltype(&cudnnGetLastErrorString)>(
      RealCudnn("cudnnGetLastErrorString"))(message, size);
  const std::string own = std::exchange(Machine::Get().last_error, "");
  if (!own.empty()) std::snprintf(message, size, "%s", own.c_str());
}

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  return OpenSession(CUBLAS_STATUS_INVALID_VALUE, handle);
}
cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  return CloseSession(CUBLAS_STATUS_INVALID_VALUE, handle);
}
cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  return Call(CUBLAS_STATUS_INVALID_VALUE,
              [&](Machine& /*machine*/) { SessionOf(handle).stream = stream; });
}
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  return Call(CUBLAS_STATUS_INVALID_VALUE, [&](Machine& /*machine*/) {
    SessionOf(handle).tf32 = mode == CUBLAS_TF32_TENSOR_OP_MATH;
  });
}
const char* cublasGetStatusString(cublasStatus_t /*status*/) {
  return Machine::Get().last_error.c_str();
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace shapeline::gpu_double
