shapeline_library(testing NO_INSTALL files.cc harness.cc plain.cc)
target_link_libraries(shapeline_testing
  PUBLIC shapeline::pipeline GTest::gmock
  PRIVATE PkgConfig::shapeline_sndfile PkgConfig::shapeline_images)
