# scripts/s3-check builds and runs it.
add_executable(s3_check EXCLUDE_FROM_ALL s3_check.cc)
shapeline_configure_test(s3_check)
target_link_libraries(s3_check PRIVATE
  test_server shapeline::io shapeline::testing GTest::gmock_main)
