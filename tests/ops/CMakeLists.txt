file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
shapeline_data_test(ops ${sources})
