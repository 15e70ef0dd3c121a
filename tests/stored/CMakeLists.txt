file(GLOB sources CONFIGURE_DEPENDS *.cc graphs/*.cc)
shapeline_test(stored SOURCES ${sources} "${PROJECT_SOURCE_DIR}/tests/thread_suppressions.cc"
               LIBRARIES shapeline::shapeline absl::str_format absl::strings sample_files)
target_compile_definitions(stored_test PRIVATE SHAPELINE_STORED="${CMAKE_CURRENT_SOURCE_DIR}")
