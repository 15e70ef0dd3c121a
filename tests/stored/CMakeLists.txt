shapeline_test(stored SOURCES stored_test.cc LIBRARIES shapeline::shapeline)
target_compile_definitions(stored_test PRIVATE SHAPELINE_STORED="${CMAKE_CURRENT_SOURCE_DIR}")
