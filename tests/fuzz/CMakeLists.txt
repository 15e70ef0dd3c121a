# The rest of train/ is slow to build with sanitizers, and parses nothing.
set(shared_sources
  "${PROJECT_SOURCE_DIR}/train/internal/persist/safetensors.cc"
  "${PROJECT_SOURCE_DIR}/testing/files.cc"
  "${PROJECT_SOURCE_DIR}/tests/io/sample_files.cc")

# Outside scripts/fuzz it is never built, but is put before clang-tidy.
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL
  main.cc archive_targets.cc array_targets.cc audio_targets.cc image_targets.cc
  stored_targets.cc text_targets.cc token_targets.cc)
shapeline_configure(fuzz_targets)
target_include_directories(fuzz_targets PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzz_targets PUBLIC shapeline::io shapeline::ops absl::str_format
  PkgConfig::shapeline_sndfile PkgConfig::shapeline_images
  PkgConfig::shapeline_zip PkgConfig::shapeline_compression nlohmann_json::nlohmann_json)

if(SHAPELINE_BUILD_FUZZER)
  add_executable(fuzzer ${shared_sources})
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  # They parse nothing either, and optimising them takes long.
  target_compile_options(shapeline_ops PRIVATE -O0 -fno-sanitize=fuzzer-no-link)
endif()
