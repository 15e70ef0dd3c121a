file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
shapeline_library(ops ${sources})
target_link_libraries(shapeline_ops
  PUBLIC shapeline::pipeline
  PRIVATE PkgConfig::shapeline_soxr PkgConfig::shapeline_utf8proc absl::str_format)
# Without fused multiplies, results are the same on every processor. The vectors
# that GCC would warn about are passed only to functions that are inlined.
target_compile_options(shapeline_ops PRIVATE
  -ffp-contract=off -fno-math-errno -Wno-psabi)
