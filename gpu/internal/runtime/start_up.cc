#include "shapeline/gpu/internal/runtime/start_up.h"

#include <cstdlib>
#include <utility>

namespace shapeline::nn::internal::cuda {
namespace {

std::string CudaVersionText(int version) {
  return Cat(version / 1000, '.', version % 1000 / 10);
}

std::string Mebibytes(int64_t bytes) { return Cat(bytes >> 20, " MiB"); }

CudaDiagnosis With(CudaDiagnosis found, CudaProblem problem,
                   absl::string_view cause, std::string remedy) {
  found.problem = problem;
  found.cause = std::string(cause);
  found.remedy = std::move(remedy);
  return found;
}

CudaDiagnosis NoSuchDevice(const CudaDiagnosis& found, int index) {
  const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES");
  const std::string cause = Cat(
      found.devices == 0 ? "the driver shows no GPU"
                         : Cat("there is no cuda:", index,
                               ", since the driver shows only ", found.devices),
      visible != nullptr
          ? Cat(" (CUDA_VISIBLE_DEVICES is ", Quote(visible), ")")
          : "");
  return With(
      found, CudaProblem::kNoDevice, cause,
      found.devices > 0 ? Cat("use one from cuda:0 to cuda:", found.devices - 1)
      : visible != nullptr ? "correct or unset CUDA_VISIBLE_DEVICES"
                           : "see whether nvidia-smi lists one; a container "
                             "needs --gpus, and a Slurm job --gres");
}

CudaDiagnosis CheckLibraries(CudaDiagnosis found) {
  const absl::Status& loaded = LoadLibraries();
  const std::string install =
      Cat("install cuDNN ", CUDNN_MAJOR, " and cuBLAS for CUDA ",
          CUDART_VERSION / 1000);
  if (absl::IsNotFound(loaded)) {
    return With(found, CudaProblem::kLibraryMissing, loaded.message(),
                install + ", or add their folders to LD_LIBRARY_PATH");
  }
  if (!loaded.ok()) {
    return With(
        found, CudaProblem::kVersionMismatch, loaded.message(),
        install + ", and put that one installation first in LD_LIBRARY_PATH");
  }
  found.facts.emplace_back(
      "cuDNN",
      Cat(CudnnVersionText(Api().cudnnGetVersion()), " in ", Api().folder));
  return found;
}

// Shows that the library holds code that this GPU runs.
absl::Status TryKernel(Queue& queue) {
  const Floats sum = queue.any_memory();
  queue.Sum(0, SquareTerm{sum}, sum, SumRows::Result::kSet);
  return queue.Download(sum, {});
}

CudaDiagnosis ExplainFailedStart(const CudaDiagnosis& found,
                                 const absl::Status& failure) {
  const absl::StatusOr<MemoryInfo> card = QueryMemory();
  // The libraries' own words for a full card are "internal error" and "not
  // initialized".
  if (absl::IsResourceExhausted(failure) ||
      absl::IsResourceExhausted(card.status()) ||
      (card.ok() && card->free < 2 * kSpareBytes)) {
    return With(
        found, CudaProblem::kNoFreeMemory,
        card.ok()
            ? Cat("only ", Mebibytes(card->free), " of the GPU's ",
                  Mebibytes(card->total), " are free")
            : Cat("the GPU is too full to be opened: ", failure.message()),
        "end a program that nvidia-smi lists, or use another GPU");
  }
  return With(
      found, CudaProblem::kOther, failure.message(),
      absl::IsUnimplemented(failure)
          ? "build with this GPU's architecture in SHAPELINE_CUDA_ARCHITECTURES"
          : "see whether nvidia-smi shows the GPU as busy or failed; "
            "CUDNN_LOGLEVEL_DBG=2 CUDNN_LOGDEST_DBG=stderr says more");
}

}  // namespace

CudaDiagnosis CheckDriver(int index) {
  CudaDiagnosis found;
  found.facts.emplace_back(
      "Built with", Cat("CUDA ", CudaVersionText(CUDART_VERSION), ", cuDNN ",
                        CudnnVersionText(CUDNN_VERSION)));
  int driver = 0;
  cudaDriverGetVersion(&driver);
  const cudaError_t counted = cudaGetDeviceCount(&found.devices);
  const absl::Status status = Checked(counted, "cudaGetDeviceCount");
  if (!status.ok()) found.devices = 0;
  const std::string needed =
      Cat("for CUDA ", CUDART_VERSION / 1000, " or later");
  if (counted == cudaErrorStubLibrary) {
    return With(found, CudaProblem::kNoDriver,
                "libcuda.so is the toolkit's stub, not a driver",
                "take the stubs folder out of LD_LIBRARY_PATH");
  }
  if (counted == cudaErrorInsufficientDriver && driver == 0) {
    return With(found, CudaProblem::kNoDriver, "no NVIDIA driver is installed",
                Cat("install one ", needed, "; a container needs --gpus"));
  }
  if (driver > 0)
    found.facts.emplace_back("Driver", "for CUDA " + CudaVersionText(driver));
  if (counted == cudaErrorInsufficientDriver) {
    return With(
        found, CudaProblem::kDriverTooOld,
        Cat("the driver is for CUDA ", CudaVersionText(driver),
            ", but this program was built with ",
            CudaVersionText(CUDART_VERSION)),
        Cat("install a driver ", needed, ", or build with an older toolkit"));
  }
  if (counted == cudaErrorSystemDriverMismatch ||
      counted == cudaErrorCompatNotSupportedOnDevice) {
    return With(
        found, CudaProblem::kVersionMismatch,
        "the driver's library and its kernel module are of different versions",
        "restart the machine, as after any update of the driver");
  }
  if (!status.ok() && counted != cudaErrorNoDevice) {
    return With(found, CudaProblem::kOther, status.message(),
                "see whether nvidia-smi works");
  }
  if (index < 0 || index >= found.devices) return NoSuchDevice(found, index);
  if (cudaDeviceProp card = {};
      SL_CUDA(cudaGetDeviceProperties, &card, index).ok()) {
    found.facts.emplace_back(
        "GPU", Cat("cuda:", index, " of ", found.devices, ", ", card.name,
                   ", architecture ", card.major, card.minor));
  }
  return found;
}

StartUp Start(const CudaOptions& options) {
  CudaDiagnosis found = CheckDriver(options.index);
  if (found.problem == CudaProblem::kNone) found = CheckLibraries(found);
  if (found.problem != CudaProblem::kNone) return {found, nullptr};

  absl::StatusOr<std::unique_ptr<Queue>> queue = Queue::Create(options);
  const absl::Status status = queue.ok() ? TryKernel(**queue) : queue.status();
  if (!status.ok()) return {ExplainFailedStart(found, status), nullptr};
  if (const absl::StatusOr<MemoryInfo> card = QueryMemory(); card.ok()) {
    found.facts.emplace_back("Memory", Cat(Mebibytes(card->free), " free of ",
                                           Mebibytes(card->total)));
  }
  return {found, *std::move(queue)};
}

}  // namespace shapeline::nn::internal::cuda
