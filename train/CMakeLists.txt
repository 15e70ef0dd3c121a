include(CMakeDependentOption)
cmake_dependent_option(SHAPELINE_AVX2 "Use AVX2 and FMA for training on the CPU"
  ON [[CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64"]] OFF)
set(SHAPELINE_KERNEL_FLAGS "" CACHE STRING
    "More compiler flags for the CPU's inner loops, such as -O2 in a debug build")
find_package(nlohmann_json REQUIRED CONFIG)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/train/mpi/[^/]*$")
shapeline_library(train ${sources})
target_link_libraries(shapeline_train
  PUBLIC shapeline::pipeline
  PRIVATE absl::cord PkgConfig::shapeline_hwy absl::function_ref absl::strings
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# Under its own name, Eigen's inline functions would be merged with a user's,
# which may have been built for another processor. Threads are ours to start.
file(GLOB kernels CONFIGURE_DEPENDS internal/backend/cpu/kernels/*.cc)
list(FILTER kernels EXCLUDE REGEX "/matmul.cc$")
shapeline_simd_sources(internal/backend/cpu/kernels/matmul.cc)
set(kernel_options -ffp-contract=fast -fno-trapping-math -fopenmp-simd
  ${SHAPELINE_KERNEL_FLAGS})
if(SHAPELINE_AVX2)
  list(APPEND kernel_options -mavx2 -mfma)
  target_compile_definitions(shapeline_train PRIVATE SHAPELINE_AVX2)
endif()
set_source_files_properties(${kernels} PROPERTIES
  COMPILE_DEFINITIONS "Eigen=shapeline_train_eigen;EIGEN_DONT_PARALLELIZE"
  COMPILE_OPTIONS "${kernel_options}")

if(SHAPELINE_MPI)
  add_subdirectory(mpi)
endif()
