include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(absl CONFIG)
find_dependency(Eigen3 CONFIG)
include("${CMAKE_CURRENT_LIST_DIR}/system_libraries.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/shapeline-targets.cmake")
if(TARGET shapeline::mpi)  # Only a program that links it needs MPI.
  find_package(MPI QUIET COMPONENTS CXX)
endif()
