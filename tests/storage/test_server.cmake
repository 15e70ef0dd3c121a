# The benchmarks include this too, and may be built without the tests.
if(NOT TARGET test_server)
  find_package(OpenSSL REQUIRED)
  add_library(test_server STATIC
    "${CMAKE_CURRENT_LIST_DIR}/test_server.cc" "${CMAKE_CURRENT_LIST_DIR}/test_server_s3.cc"
    "${CMAKE_CURRENT_LIST_DIR}/test_server_socket.cc")
  shapeline_configure(test_server)
  target_include_directories(test_server PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(test_server
    PUBLIC shapeline::pipeline PRIVATE OpenSSL::SSL absl::strings)
endif()
