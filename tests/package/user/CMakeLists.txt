cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES CXX)

find_package(shapeline REQUIRED)
find_package(GTest REQUIRED CONFIG)

add_executable(first_example_test first_example_test.cc)
target_compile_options(first_example_test PRIVATE -Wall -Wextra -Werror)
target_link_libraries(first_example_test PRIVATE
  shapeline::shapeline GTest::gtest_main)
