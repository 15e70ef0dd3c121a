file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
shapeline_library(pipeline ${sources})
target_include_directories(shapeline_pipeline SYSTEM PRIVATE
  "${SHAPELINE_DLPACK_DIR}" "${SHAPELINE_XXHASH_DIR}" "${SHAPELINE_RANDOM123_DIR}")
target_link_libraries(shapeline_pipeline
  PUBLIC absl::span absl::status absl::statusor Eigen3::Eigen Threads::Threads
  PRIVATE absl::cleanup absl::cord absl::flat_hash_map absl::flat_hash_set
          absl::inlined_vector absl::function_ref
          absl::int128 absl::str_format absl::strings)
