file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
shapeline_data_test(io ${sources})
target_link_libraries(io_test PRIVATE PkgConfig::shapeline_sndfile)
