// cuDNN, cuBLAS and NCCL are loaded on first use. So a program starts without
// them, pays nothing for them on the CPU, and can say which one is missing.
#pragma once

#include <cublas_v2.h>
#include <cudnn.h>

#include <string>

#include "absl/status/statusor.h"

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared.
#define SL_DECLARE_CALL(name) decltype(&::name) name = nullptr;
// NOLINTEND(bugprone-macro-parentheses)

// Each of these has been in cuDNN since 9.0, and in cuBLAS since 12.0.
// clang-format off
#define SL_CUDNN_CALLS(X)                           \
  X(cudnnAdvVersionCheck)                           \
  X(cudnnCnnVersionCheck)                           \
  X(cudnnGraphVersionCheck)                         \
  X(cudnnOpsVersionCheck)                           \
  X(cudnnGetVersion)                                \
  X(cudnnGetCudartVersion)                          \
  X(cudnnGetErrorString)                            \
  X(cudnnGetLastErrorString)                        \
  X(cudnnCreate)                                    \
  X(cudnnDestroy)                                   \
  X(cudnnSetStream)                                 \
  X(cudnnCreateTensorDescriptor)                    \
  X(cudnnDestroyTensorDescriptor)                   \
  X(cudnnSetTensor4dDescriptor)                     \
  X(cudnnSetTensorNdDescriptor)                     \
  X(cudnnCreateFilterDescriptor)                    \
  X(cudnnDestroyFilterDescriptor)                   \
  X(cudnnSetFilter4dDescriptor)                     \
  X(cudnnCreateConvolutionDescriptor)               \
  X(cudnnDestroyConvolutionDescriptor)              \
  X(cudnnSetConvolution2dDescriptor)                \
  X(cudnnSetConvolutionMathType)                    \
  X(cudnnGetConvolutionForwardAlgorithm_v7)         \
  X(cudnnGetConvolutionBackwardDataAlgorithm_v7)    \
  X(cudnnGetConvolutionBackwardFilterAlgorithm_v7)  \
  X(cudnnGetConvolutionForwardWorkspaceSize)        \
  X(cudnnGetConvolutionBackwardDataWorkspaceSize)   \
  X(cudnnGetConvolutionBackwardFilterWorkspaceSize) \
  X(cudnnConvolutionForward)                        \
  X(cudnnConvolutionBackwardData)                   \
  X(cudnnConvolutionBackwardFilter)                 \
  X(cudnnCreatePoolingDescriptor)                   \
  X(cudnnDestroyPoolingDescriptor)                  \
  X(cudnnSetPooling2dDescriptor)                    \
  X(cudnnPoolingForward)                            \
  X(cudnnPoolingBackward)                           \
  X(cudnnCreateDropoutDescriptor)                   \
  X(cudnnDestroyDropoutDescriptor)                  \
  X(cudnnSetDropoutDescriptor)                      \
  X(cudnnCreateRNNDescriptor)                       \
  X(cudnnDestroyRNNDescriptor)                      \
  X(cudnnSetRNNDescriptor_v8)                       \
  X(cudnnCreateRNNDataDescriptor)                   \
  X(cudnnDestroyRNNDataDescriptor)                  \
  X(cudnnSetRNNDataDescriptor)                      \
  X(cudnnGetRNNWeightSpaceSize)                     \
  X(cudnnGetRNNWeightParams)                        \
  X(cudnnGetRNNTempSpaceSizes)                      \
  X(cudnnRNNForward)                                \
  X(cudnnRNNBackwardData_v8)                        \
  X(cudnnRNNBackwardWeights_v8)                     \
  X(cudnnCreateCTCLossDescriptor)                   \
  X(cudnnDestroyCTCLossDescriptor)                  \
  X(cudnnSetCTCLossDescriptor_v9)                   \
  X(cudnnGetCTCLossWorkspaceSize)                   \
  X(cudnnCTCLoss)

#define SL_CUBLAS_CALLS(X)        \
  X(cublasCreate_v2)              \
  X(cublasDestroy_v2)             \
  X(cublasSetStream_v2)           \
  X(cublasSetMathMode)            \
  X(cublasGetStatusString)        \
  X(cublasSgemmStridedBatched_64)
// clang-format on

namespace shapeline::nn::internal::cuda {

struct Libraries {
  SL_CUDNN_CALLS(SL_DECLARE_CALL)
  SL_CUBLAS_CALLS(SL_DECLARE_CALL)

  // The folder of the cuDNN in use.
  std::string folder;
};

// Loads cuDNN with all its sub-libraries, and cuBLAS, once. The error is
// kNotFound for a missing library, and kFailedPrecondition for a wrong version.
const absl::Status& LoadLibraries();

// Requires that it has succeeded.
const Libraries& Api();

// "9.19.0", of what cudnnGetVersion gives.
std::string CudnnVersionText(size_t version);

// kNotFound, with the loader's message, if it cannot be loaded.
absl::StatusOr<void*> OpenLibrary(const std::string& name);

// The program's own definition comes first, as it would had it been linked.
absl::StatusOr<void*> FindSymbol(void* library, const char* name);

template <typename Function>
absl::Status FindCall(void* library, const char* name, Function& call) {
  const absl::StatusOr<void*> symbol = FindSymbol(library, name);
  call = reinterpret_cast<Function>(symbol.value_or(nullptr));
  return symbol.status();
}

}  // namespace shapeline::nn::internal::cuda
