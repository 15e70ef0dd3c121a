file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
shapeline_library(ops ${sources})
target_link_libraries(shapeline_ops
  PUBLIC shapeline::pipeline
  PRIVATE PkgConfig::shapeline_soxr PkgConfig::shapeline_utf8proc absl::str_format
          PkgConfig::shapeline_hwy absl::flat_hash_map
          PkgConfig::shapeline_sentencepiece $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# It cannot share a bundle with Abseil's headers.
set_source_files_properties(internal/text/sentencepiece_model.cc PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON)
file(GLOB simd_sources CONFIGURE_DEPENDS internal/simd/*.cc)
shapeline_simd_sources(${simd_sources})
# Without fused multiplies, results are the same on every processor.
target_compile_options(shapeline_ops PRIVATE -ffp-contract=off -fno-math-errno)
