# A user's project. It gets Shapeline by find_package or, given SHAPELINE_GIT, by
# FetchContent, and then builds the examples in the folder EXAMPLES.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES CXX)
enable_testing()

add_compile_options(-Wall -Wextra -Werror)
find_package(GTest REQUIRED CONFIG)
if(SHAPELINE_GIT)
  include(FetchContent)
  FetchContent_Declare(shapeline GIT_REPOSITORY "${SHAPELINE_GIT}" GIT_TAG "${SHAPELINE_COMMIT}")
  # Warnings that Shapeline's own code would raise.
  add_compile_options(-Wold-style-cast -Wsign-conversion)
  FetchContent_MakeAvailable(shapeline)
  add_compile_options(-Wno-sign-conversion -Wno-old-style-cast)
  include(adds_nothing.cmake)
else()
  find_package(shapeline REQUIRED)
endif()
add_subdirectory("${EXAMPLES}" examples)

add_executable(user_test examples_test.cc first_example_test.cc)
target_link_libraries(user_test PRIVATE
  shapeline::shapeline shapeline::testing GTest::gmock_main)
target_include_directories(user_test PRIVATE ../..)  # For sentencepiece_bytes.h.
target_compile_definitions(user_test PRIVATE EXAMPLES="$<TARGET_FILE_DIR:generator>")
add_test(NAME user_test COMMAND user_test)
set_tests_properties(user_test PROPERTIES ENVIRONMENT "SHAPELINE_CACHE=")

# A release's folder api/, from tests/stored. Its samples are compiled, never linked.
if(RELEASED_API)
  target_sources(user_test PRIVATE "${RELEASED_API}/api_test.cc")
  add_library(released_samples OBJECT "${RELEASED_API}/samples.cc")
  target_compile_options(released_samples PRIVATE -Wno-unused)
  target_link_libraries(released_samples PRIVATE shapeline::shapeline shapeline::testing)
endif()
