file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
shapeline_library(ops ${sources})
target_link_libraries(shapeline_ops
  PUBLIC shapeline::pipeline
  PRIVATE PkgConfig::shapeline_soxr PkgConfig::shapeline_utf8proc absl::str_format)
# Keeps our copies of Eigen's inline functions apart from those of a program
# that is built with other flags.
target_compile_definitions(shapeline_ops PRIVATE Eigen=ShapelineOpsEigen)
