file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
shapeline_library(io ${sources})
target_link_libraries(shapeline_io
  PUBLIC shapeline::pipeline
  PRIVATE shapeline::ops absl::str_format absl::strings
          PkgConfig::shapeline_sndfile PkgConfig::shapeline_images
          PkgConfig::shapeline_isal PkgConfig::shapeline_zip
          PkgConfig::shapeline_utf8proc PkgConfig::shapeline_compression
          PkgConfig::shapeline_hwy absl::int128 ${CMAKE_DL_LIBS}
          shapeline::system_csv $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
shapeline_simd_sources(internal/audio/flac_kernels.cc internal/image/png_filters.cc)
# Gathering Rice codes into vectors costs GCC more than it saves.
set_property(SOURCE internal/audio/flac_kernels.cc APPEND PROPERTY
  COMPILE_OPTIONS -fno-tree-slp-vectorize)
