#include "shapeline/gpu/internal/runtime/libraries.h"

#include <dlfcn.h>

#include <array>
#include <climits>

#include "shapeline/train/internal/errors.h"

static_assert(CUDNN_MAJOR == 9, "version 10 may drop the convolution calls");

namespace shapeline::nn::internal::cuda {
namespace {

template <typename... Pieces>
absl::Status Mismatch(const Pieces&... pieces) {
  return absl::FailedPreconditionError(Cat(pieces...));
}

Libraries& Loaded() {
  static Libraries& libraries = *new Libraries;
  return libraries;
}

// Another major version has another name, which the loader does not look for.
absl::Status ExplainMissingCudnn(const absl::Status& missing) {
  for (const int major : {8, 7, 10}) {
    const std::string name = Cat("libcudnn.so.", major);
    if (OpenLibrary(name).ok()) {
      return Mismatch("found cuDNN ", major, " (", name,
                      "), but this program needs cuDNN ", CUDNN_MAJOR);
    }
  }
  return missing;
}

// cuDNN would load these later, and end the process if one were missing.
absl::Status LoadSubLibraries(const std::string& folder) {
  for (const char* part : {"graph", "ops", "cnn", "adv", "heuristic",
                           "engines_precompiled", "engines_runtime_compiled"}) {
    const std::string path =
        Cat(folder, "/libcudnn_", part, ".so.", CUDNN_MAJOR);
    absl::Status status = OpenLibrary(path).status();
    if (status.message().find("undefined symbol") != std::string::npos) {
      return Mismatch("cuDNN's libraries are of different versions: ",
                      status.message());
    }
    SL_RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

absl::Status CheckVersions(const Libraries& api) {
  const size_t version = api.cudnnGetVersion();
  if (version / 10000 != CUDNN_MAJOR) {
    return Mismatch(api.folder, " holds cuDNN ", CudnnVersionText(version),
                    ", but this program needs cuDNN ", CUDNN_MAJOR);
  }
  for (const auto check :
       {api.cudnnGraphVersionCheck, api.cudnnOpsVersionCheck,
        api.cudnnCnnVersionCheck, api.cudnnAdvVersionCheck}) {
    if (check() != CUDNN_STATUS_SUCCESS) {
      return Mismatch("some of cuDNN's libraries are not of version ",
                      CudnnVersionText(version), ", like the one in ",
                      api.folder);
    }
  }
  // cuDNN wants the one of the CUDA version that it was itself built for.
  return OpenLibrary(Cat("libcublasLt.so.", api.cudnnGetCudartVersion() / 1000))
      .status();
}

absl::Status Load(Libraries& api) {
  const absl::StatusOr<void*> cudnn =
      OpenLibrary(Cat("libcudnn.so.", CUDNN_MAJOR));
  if (!cudnn.ok()) return ExplainMissingCudnn(cudnn.status());
  std::array<char, PATH_MAX> folder = {};
  dlinfo(*cudnn, RTLD_DI_ORIGIN, folder.data());
  api.folder = folder.data();
  SL_RETURN_IF_ERROR(LoadSubLibraries(api.folder));
  SL_ASSIGN_OR_RETURN(void* const cublas,
                      OpenLibrary(Cat("libcublas.so.", CUBLAS_VER_MAJOR)));

  absl::Status status;
  void* library = *cudnn;
#define SL_FIND_CALL(name) status.Update(FindCall(library, #name, api.name));
  SL_CUDNN_CALLS(SL_FIND_CALL)
  library = cublas;
  SL_CUBLAS_CALLS(SL_FIND_CALL)
#undef SL_FIND_CALL
  return status.ok() ? CheckVersions(api) : status;
}

}  // namespace

const absl::Status& LoadLibraries() {
  static const absl::Status& status = *new absl::Status(Load(Loaded()));
  return status;
}

const Libraries& Api() { return Loaded(); }

std::string CudnnVersionText(size_t version) {
  const size_t major_unit = version < 90000 ? 1000 : 10000;
  return Cat(version / major_unit, '.', version % major_unit / 100, '.',
             version % 100);
}

absl::StatusOr<void*> OpenLibrary(const std::string& name) {
  void* const library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return absl::NotFoundError(dlerror());
  return library;
}

absl::StatusOr<void*> FindSymbol(void* library, const char* name) {
  for (void* const scope : {RTLD_DEFAULT, library}) {
    if (void* const symbol = dlsym(scope, name)) return symbol;
  }
  return Mismatch("a library is too old: ", dlerror());
}

}  // namespace shapeline::nn::internal::cuda
