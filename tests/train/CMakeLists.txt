file(GLOB sources CONFIGURE_DEPENDS *.cc)
shapeline_test(train SOURCES ${sources} LIBRARIES shapeline::train shapeline::ops)
target_compile_definitions(train_test PRIVATE
  SHAPELINE_REFERENCES="${CMAKE_CURRENT_SOURCE_DIR}/references")
# Most of a test file's time goes on GoogleMock's headers.
if(NOT CMAKE_UNITY_BUILD)
  set_target_properties(train_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)
endif()
