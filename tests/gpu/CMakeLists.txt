find_package(nlohmann_json REQUIRED CONFIG)

# What a build without CUDA compiles in place of gpu/, on every machine.
shapeline_test(without_cuda LIBRARIES shapeline::train
  SOURCES without_cuda_test.cc "${PROJECT_SOURCE_DIR}/gpu/without_cuda.cc")
if(NOT SHAPELINE_CUDA)
  return()
endif()

# These, and the suite of train/, run on the double and on a real GPU.
shapeline_test_objects(cudnn_suite
  SOURCES backend_test.cc cuda_target.cc recipes_test.cc uploader_test.cc
  LIBRARIES nlohmann_json::nlohmann_json shapeline_gpu_host)
target_compile_definitions(cudnn_suite PUBLIC
  SHAPELINE_COMMAND="$<TARGET_FILE:shapeline_command>")

add_executable(cudnn_gpu_test gpu_main.cc)
shapeline_configure(cudnn_gpu_test)
target_link_libraries(cudnn_gpu_test PRIVATE
  cudnn_suite train_suite train_fixtures shapeline::gpu CUDA::cudart_static)
add_dependencies(cudnn_gpu_test shapeline_command)
add_test(NAME CudnnGpu.All COMMAND cudnn_gpu_test)
set_tests_properties(CudnnGpu.All PROPERTIES
  LABELS cudnn_gpu SKIP_RETURN_CODE 77 ENVIRONMENT "SHAPELINE_CACHE=")

shapeline_test_objects(cudnn_probes SOURCES probes.cc LIBRARIES shapeline_gpu_host)
add_executable(cudnn_gpu_probes)
target_link_libraries(cudnn_gpu_probes PRIVATE cudnn_probes shapeline::gpu CUDA::cudart_static)

file(GLOB sources CONFIGURE_DEPENDS double/*.cc)
if(NOT (SHAPELINE_MPI AND SHAPELINE_NCCL_DIR))
  list(FILTER sources EXCLUDE REGEX "/nccl.cc$")
endif()
add_library(gpu_double OBJECT ${sources})
shapeline_configure(gpu_double)
target_include_directories(gpu_double PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(gpu_double PRIVATE shapeline_gpu_host $<TARGET_NAME_IF_EXISTS:MPI::MPI_CXX>)

# The back end finds the double's functions among the program's exports.
function(shapeline_link_double target)
  shapeline_configure_test(${target})
  target_link_libraries(${target} PRIVATE gpu_double shapeline_gpu_host)
  set_target_properties(${target} PROPERTIES ENABLE_EXPORTS ON)
endfunction()

add_executable(shapeline_on_double)
shapeline_link_double(shapeline_on_double)
target_link_libraries(shapeline_on_double PRIVATE shapeline_cli)

add_executable(cudnn_double_probes)
shapeline_link_double(cudnn_double_probes)
target_link_libraries(cudnn_double_probes PRIVATE cudnn_probes)
add_test(NAME CudnnDouble.ProbesRunToTheirEnd COMMAND cudnn_double_probes)
set_tests_properties(CudnnDouble.ProbesRunToTheirEnd PROPERTIES
  LABELS cudnn_double PASS_REGULAR_EXPRESSION "padding of dx: not zero.*pooling: the first")

shapeline_test_objects(double_suite
  SOURCES doctor_test.cc double_test.cc planted_faults_test.cc LIBRARIES cudnn_suite)
target_compile_definitions(double_suite PRIVATE
  SHAPELINE_ON_DOUBLE="$<TARGET_FILE:shapeline_on_double>")
add_executable(cudnn_double_test)
shapeline_link_double(cudnn_double_test)
target_link_libraries(cudnn_double_test PRIVATE
  double_suite cudnn_suite train_suite train_fixtures GTest::gmock_main)
add_dependencies(cudnn_double_test shapeline_on_double)
gtest_discover_tests(cudnn_double_test DISCOVERY_MODE PRE_TEST TEST_PREFIX CudnnDouble.
  PROPERTIES LABELS cudnn_double TIMEOUT 300 ENVIRONMENT "SHAPELINE_CACHE=")

if(SHAPELINE_MPI AND SHAPELINE_NCCL_DIR)
  target_compile_definitions(double_suite PRIVATE
    SHAPELINE_MPI_LAUNCH="${PROJECT_SOURCE_DIR}/tests/mpi/launch")
  add_executable(cudnn_double_mpi_test cuda_target.cc)
  shapeline_link_double(cudnn_double_mpi_test)
  shapeline_add_rank_tests(CudnnDouble.Nccl cudnn_double_mpi_test)
endif()
