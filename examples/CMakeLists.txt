# A project of its own: copy the folder, and build it against an installed Shapeline.
cmake_minimum_required(VERSION 3.22)
project(shapeline_examples LANGUAGES CXX)

if(NOT TARGET shapeline::shapeline)
  find_package(shapeline REQUIRED)
endif()

foreach(name first_pipeline custom_op generator speech_ctc language_model speakers
             siamese encoder_decoder)
  add_executable(${name} ${name}.cc)
  target_link_libraries(${name} PRIVATE shapeline::shapeline)
endforeach()

find_package(GTest QUIET CONFIG)
if(GTest_FOUND AND TARGET shapeline::testing)
  add_executable(recipe_test recipe_test.cc)
  target_link_libraries(recipe_test PRIVATE
    shapeline::shapeline shapeline::testing GTest::gmock_main)
endif()

find_package(Torch QUIET)
if(Torch_FOUND)
  add_executable(libtorch_loop libtorch_loop.cc)
  target_link_libraries(libtorch_loop PRIVATE shapeline::shapeline torch)
endif()
