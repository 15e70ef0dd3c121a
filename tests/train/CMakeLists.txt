# The suite runs on every back end: a test program adds its own TestDevice.
file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
list(FILTER sources EXCLUDE REGEX "/cpu_[^/]*$")
shapeline_test_objects(train_fixtures SOURCES fixtures.cc LIBRARIES shapeline::train)
shapeline_test_objects(train_suite SOURCES ${sources} LIBRARIES shapeline::train shapeline::ops)
target_compile_definitions(train_suite PRIVATE
  SHAPELINE_REFERENCES="${CMAKE_CURRENT_SOURCE_DIR}/references")

shapeline_test(train SOURCES cpu_backend_test.cc cpu_matmul_test.cc cpu_target.cc
               LIBRARIES train_suite train_fixtures PkgConfig::shapeline_hwy)
