// Calls that only the probes make.
#include <cudnn.h>

// NOLINTBEGIN(readability-identifier-naming): the libraries' names.
cudaError_t cudaLaunchHostFunc(cudaStream_t, cudaHostFn_t, void*) {
  return cudaErrorNotSupported;
}
cudaError_t cudaMemPoolCreate(cudaMemPool_t*, const cudaMemPoolProps*) {
  return cudaErrorNotSupported;
}
cudaError_t cudaMallocFromPoolAsync(void**, size_t, cudaMemPool_t,
                                    cudaStream_t) {
  return cudaErrorNotSupported;
}
cudnnStatus_t cudnnDropoutGetStatesSize(cudnnHandle_t, size_t*) {
  return CUDNN_STATUS_NOT_SUPPORTED;
}
cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t,
                                           cudnnBackendDescriptor_t*) {
  return CUDNN_STATUS_NOT_SUPPORTED;
}
// NOLINTEND(readability-identifier-naming)
