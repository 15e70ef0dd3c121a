find_package(nlohmann_json REQUIRED CONFIG)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
shapeline_test(cli SOURCES ${sources} "${PROJECT_SOURCE_DIR}/cli/progress_bar.cc"
               LIBRARIES shapeline::shapeline absl::str_format absl::strings sample_files test_server
                         nlohmann_json::nlohmann_json)
target_include_directories(cli_test PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_definitions(cli_test PRIVATE
  SHAPELINE_COMMAND="$<TARGET_FILE:shapeline_command>"
  SHAPELINE_STORED="${PROJECT_SOURCE_DIR}/tests/stored")
add_dependencies(cli_test shapeline_command)
if(SHAPELINE_MPI)
  target_compile_definitions(cli_test PRIVATE
    SHAPELINE_MPI_LAUNCH="${PROJECT_SOURCE_DIR}/tests/mpi/launch")
endif()
