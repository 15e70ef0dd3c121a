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
shapeline_simd_sources(internal/image/png_filters.cc)
