include(test_server.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/test_server[a-z0-9_]*.cc$")
shapeline_data_test(storage ${sources})
target_link_libraries(storage_test PRIVATE test_server sample_files absl::strings)

add_subdirectory(s3_check)
