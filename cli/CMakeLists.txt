find_package(CLI11 REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED CONFIG)

# What the Python package draws its pages with too.
file(GLOB page_sources CONFIGURE_DEPENDS html/*.cc epoch_summary.cc printable.cc)
list(FILTER page_sources EXCLUDE REGEX "/pages.cc$")
add_library(shapeline_pages STATIC ${page_sources})
shapeline_configure(shapeline_pages)
set_target_properties(shapeline_pages PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(shapeline_pages PRIVATE
  shapeline::recipes absl::str_format absl::strings PkgConfig::shapeline_utf8proc)

# The tests link these same objects against a double of the GPU.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(REMOVE_ITEM sources ${page_sources})
add_library(shapeline_cli OBJECT ${sources})
shapeline_configure(shapeline_cli)
shapeline_link_into_include_dir(cli)
target_compile_definitions(shapeline_cli PRIVATE
  SHAPELINE_VERSION="${PROJECT_VERSION}")
target_link_libraries(shapeline_cli PRIVATE
  shapeline_pages shapeline::recipes absl::cleanup absl::str_format absl::strings CLI11::CLI11
  nlohmann_json::nlohmann_json PkgConfig::shapeline_utf8proc)
if(SHAPELINE_MPI)
  target_compile_definitions(shapeline_cli PRIVATE SHAPELINE_MPI)
  target_link_libraries(shapeline_cli PRIVATE shapeline::mpi)
endif()
# Optimising the argument parser fully costs more time than it saves. At -O0 the
# linker would give its slow copies of std::string's functions to the whole program.
set_source_files_properties(arguments.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)

add_executable(shapeline_command)
set_target_properties(shapeline_command PROPERTIES
  OUTPUT_NAME shapeline
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
target_link_libraries(shapeline_command PRIVATE shapeline_cli shapeline::gpu)
if(SHAPELINE_INSTALL)
  file(RELATIVE_PATH libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  set_property(TARGET shapeline_command APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${libraries}")
  install(TARGETS shapeline_command)
endif()
