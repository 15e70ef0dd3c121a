file(GLOB sources CONFIGURE_DEPENDS *.cc)
shapeline_library(testing ${sources})
target_link_libraries(shapeline_testing
  PUBLIC shapeline::pipeline GTest::gmock
  PRIVATE PkgConfig::shapeline_sndfile PkgConfig::shapeline_images)
# Optimising GoogleMock's templates costs more time than it saves.
target_compile_options(shapeline_testing PRIVATE -O0)
