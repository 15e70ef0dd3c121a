file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
shapeline_library(io ${sources})
target_link_libraries(shapeline_io
  PUBLIC shapeline::pipeline
  PRIVATE shapeline::ops PkgConfig::shapeline_sndfile absl::strings)
