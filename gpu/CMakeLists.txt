if(NOT SHAPELINE_CUDA)
  shapeline_library(gpu without_cuda.cc)
  target_link_libraries(shapeline_gpu PUBLIC shapeline::train)
  return()
endif()

set(SHAPELINE_CUDA_ARCHITECTURES 75 80 90 CACHE STRING
    "GPU architectures to compile for. The last also serves all later ones")

# The tests link these same objects against a double of the GPU.
file(GLOB sources CONFIGURE_DEPENDS cuda_device.cc uploader.cc
  internal/backend/*.cc internal/runtime/*.cc)
add_library(shapeline_gpu_host OBJECT ${sources})
shapeline_configure(shapeline_gpu_host)
set_target_properties(shapeline_gpu_host PROPERTIES
  POSITION_INDEPENDENT_CODE ON EXCLUDE_FROM_ALL ON)
target_include_directories(shapeline_gpu_host SYSTEM PUBLIC
  ${CUDAToolkit_INCLUDE_DIRS} "${SHAPELINE_CUDNN_DIR}")
target_link_libraries(shapeline_gpu_host PUBLIC
  shapeline::train absl::function_ref ${CMAKE_DL_LIBS})
if(SHAPELINE_NCCL_DIR)
  target_include_directories(shapeline_gpu_host SYSTEM PUBLIC "${SHAPELINE_NCCL_DIR}")
  target_compile_definitions(shapeline_gpu_host PUBLIC SHAPELINE_NCCL)
endif()

# nvcc is called by hand: enabling CMake's CUDA language here would oblige every
# project that includes this one to enable it too.
set(nvcc_options -std=c++20 -O3 -lineinfo --expt-relaxed-constexpr -Xcompiler=-fPIC)
foreach(number IN LISTS SHAPELINE_CUDA_ARCHITECTURES)
  list(APPEND nvcc_options -gencode=arch=compute_${number},code=sm_${number})
  set(portable -gencode=arch=compute_${number},code=compute_${number})
endforeach()
if(SHAPELINE_WERROR)
  list(APPEND nvcc_options -Werror=all-warnings)
endif()
set(kernels "${CMAKE_CURRENT_SOURCE_DIR}/internal/kernels/for_each.cu")
add_custom_command(OUTPUT for_each.o DEPENDS "${kernels}" DEPFILE for_each.d
  COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" ${nvcc_options} ${portable}
          "-I${SHAPELINE_INCLUDE_DIR}" -MD -MF for_each.d -c "${kernels}" -o for_each.o
  COMMENT "Building the CUDA kernels" VERBATIM)

shapeline_library(gpu $<TARGET_OBJECTS:shapeline_gpu_host> for_each.o)
set_target_properties(shapeline_gpu PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(shapeline_gpu
  PUBLIC shapeline::train PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
