file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
shapeline_data_test(ops ${sources})
# This one changes Highway's settings.
set_source_files_properties(simd_test.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(ops_test PRIVATE PkgConfig::shapeline_hwy PkgConfig::shapeline_utf8proc)
