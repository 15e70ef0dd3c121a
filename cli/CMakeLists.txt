find_package(CLI11 REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED CONFIG)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(shapeline_command ${sources})
shapeline_configure(shapeline_command)
shapeline_link_into_include_dir(cli)
set_target_properties(shapeline_command PROPERTIES
  OUTPUT_NAME shapeline
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
target_compile_definitions(shapeline_command PRIVATE
  SHAPELINE_VERSION="${PROJECT_VERSION}")
target_link_libraries(shapeline_command PRIVATE
  shapeline::recipes shapeline::io absl::str_format
  CLI11::CLI11 nlohmann_json::nlohmann_json)
if(SHAPELINE_MPI)
  target_compile_definitions(shapeline_command PRIVATE SHAPELINE_MPI)
  target_link_libraries(shapeline_command PRIVATE shapeline::mpi)
endif()
# Optimising the argument parser costs more time than it saves.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS shapeline_command)
