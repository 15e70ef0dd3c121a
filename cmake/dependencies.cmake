find_package(Threads REQUIRED)
find_package(absl REQUIRED CONFIG)
find_package(Eigen3 REQUIRED CONFIG)
include("${CMAKE_CURRENT_LIST_DIR}/system_libraries.cmake")

# Headers that are compiled in, and that users never see.
find_package(nlohmann_json REQUIRED CONFIG)
find_path(SHAPELINE_DLPACK_DIR dlpack/dlpack.h REQUIRED)
find_path(SHAPELINE_XXHASH_DIR xxhash.h REQUIRED)
find_path(SHAPELINE_RANDOM123_DIR Random123/philox.h REQUIRED)

# Of the libraries behind HTTP and S3 too: they are loaded on first use.
find_path(SHAPELINE_CURL_DIR curl/curl.h REQUIRED)
find_path(SHAPELINE_OPENSSL_DIR openssl/hmac.h REQUIRED)
find_path(SHAPELINE_EXPAT_DIR expat.h REQUIRED)

if(TARGET GTest::gmock)
  # A parent project has brought its own.
elseif(SHAPELINE_BUILD_TESTS)
  find_package(GTest REQUIRED CONFIG)
elseif(SHAPELINE_WITH_GTEST)
  find_package(GTest QUIET CONFIG)
endif()

set(SHAPELINE_MPI OFF)
if(SHAPELINE_WITH_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
  set(SHAPELINE_MPI ${MPI_CXX_FOUND})
endif()

# Of cuDNN and NCCL the build needs only headers: they are loaded on first use.
set(SHAPELINE_CUDA OFF)
if(SHAPELINE_WITH_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(SHAPELINE_WITH_CUDA AND CUDAToolkit_FOUND)
  find_path(SHAPELINE_CUDNN_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_path(SHAPELINE_NCCL_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(SHAPELINE_CUDNN_DIR)
    set(SHAPELINE_CUDA ON)
  else()
    message(WARNING "Building without CUDA, for want of cuDNN 9's headers. "
                    "Give their folder as -DSHAPELINE_CUDNN_DIR=...")
  endif()
endif()
