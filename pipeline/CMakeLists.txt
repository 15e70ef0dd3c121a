# The layers below the pipeline are internal, so they are no library of their own.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
  *.cc "${PROJECT_SOURCE_DIR}/base/*.cc" "${PROJECT_SOURCE_DIR}/storage/*.cc")
shapeline_link_into_include_dir(base)
shapeline_link_into_include_dir(storage)
shapeline_library(pipeline ${sources})
target_include_directories(shapeline_pipeline SYSTEM PRIVATE
  "${SHAPELINE_DLPACK_DIR}" "${SHAPELINE_XXHASH_DIR}" "${SHAPELINE_RANDOM123_DIR}"
  "${SHAPELINE_CURL_DIR}" "${SHAPELINE_OPENSSL_DIR}" "${SHAPELINE_EXPAT_DIR}")
target_link_libraries(shapeline_pipeline
  PUBLIC absl::span absl::status absl::statusor Eigen3::Eigen Threads::Threads
  PRIVATE absl::btree absl::cleanup absl::cord absl::flat_hash_map absl::flat_hash_set
          absl::inlined_vector absl::function_ref
          absl::int128 absl::str_format absl::strings ${CMAKE_DL_LIBS}
          PkgConfig::shapeline_zlib)
