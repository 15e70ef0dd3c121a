file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
shapeline_data_test(ops ${sources})
target_compile_definitions(ops_test PRIVATE
  SHAPELINE_PUBLIC_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
