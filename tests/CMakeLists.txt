include(GoogleTest)

function(shapeline_configure_test target)
  shapeline_configure(${target})
  # Optimising test bodies costs more time than it saves.
  target_compile_options(${target} PRIVATE -O0)
endfunction()

# shapeline_test(NAME SOURCES ... [LIBRARIES ...]) defines the binary NAME_test.
function(shapeline_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_test ${arg_SOURCES})
  shapeline_configure_test(${name}_test)
  target_link_libraries(${name}_test PRIVATE
    ${arg_LIBRARIES} shapeline::testing GTest::gmock_main)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST PROPERTIES
    LABELS ${name}
    TIMEOUT 300
    ENVIRONMENT "SHAPELINE_CACHE=")
endfunction()

# shapeline_test_objects(NAME SOURCES ... [LIBRARIES ...]) compiles tests once,
# for several programs to link.
function(shapeline_test_objects name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_library(${name} OBJECT ${arg_SOURCES})
  shapeline_configure_test(${name})
  target_include_directories(${name} PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PUBLIC ${arg_LIBRARIES} shapeline::testing)
endfunction()

# A test of the data side, on data_test_util.h.
function(shapeline_data_test name)
  shapeline_test(${name}
    SOURCES ${ARGN} "${PROJECT_SOURCE_DIR}/tests/thread_suppressions.cc"
    LIBRARIES shapeline::io shapeline::ops)
  target_include_directories(${name}_test PRIVATE "${PROJECT_SOURCE_DIR}")
endfunction()

add_subdirectory(pipeline)
add_subdirectory(ops)
add_subdirectory(io)
add_subdirectory(storage)
add_subdirectory(conformance)
add_subdirectory(fuzz)
add_subdirectory(train)
add_subdirectory(recipes)
add_subdirectory(stored)
add_subdirectory(docs)
if(SHAPELINE_MPI)
  add_subdirectory(mpi)
endif()
if(SHAPELINE_BUILD_CLI)
  add_subdirectory(cli)
  add_subdirectory(gpu)
endif()
if(SHAPELINE_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(SHAPELINE_INSTALL)
  add_subdirectory(package)
endif()
