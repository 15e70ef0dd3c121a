find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
  ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind REQUIRED CONFIG)

shapeline_link_into_include_dir(python)
shapeline_link_into_include_dir(testing)
file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
# These two files of the test harness need no GoogleTest.
nanobind_add_module(_core STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS ${sources}
  "${PROJECT_SOURCE_DIR}/testing/check.cc" "${PROJECT_SOURCE_DIR}/testing/plain.cc")
foreach(library nanobind-static nanobind-static-abi3)
  if(TARGET ${library})
    set_target_properties(${library} PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
  endif()
endforeach()
shapeline_configure(_core)
target_compile_definitions(_core PRIVATE SHAPELINE_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE shapeline_pages shapeline::io shapeline::ops absl::cleanup absl::strings)
# TensorFlow exports its own Abseil and curl, so none of ours may be seen or replaced.
target_link_options(_core PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map")

# With this folder on PYTHONPATH, the package works from the build tree.
set(package "${CMAKE_CURRENT_BINARY_DIR}/shapeline")
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
file(MAKE_DIRECTORY "${package}")
file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/shapeline" shapeline/*.py*)
foreach(module IN LISTS modules)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/shapeline/${module}" "${package}/${module}" SYMBOLIC)
endforeach()
file(CREATE_LINK "${PROJECT_BINARY_DIR}" "${package}/bin" SYMBOLIC)

if(SKBUILD)
  install(TARGETS _core DESTINATION shapeline)
  install(TARGETS shapeline_command DESTINATION shapeline/bin)
endif()
