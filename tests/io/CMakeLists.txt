file(GLOB sources CONFIGURE_DEPENDS *.cc)
shapeline_data_test(io ${sources})
target_link_libraries(io_test PRIVATE PkgConfig::shapeline_sndfile
  PkgConfig::shapeline_images PkgConfig::shapeline_zip)
# Each source would spend most of its time on the same headers.
set_target_properties(io_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)
