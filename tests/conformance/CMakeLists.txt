# For sources.py, shards.py and ops.py, which scripts/conformance runs.
add_library(conformance_sources MODULE sources.cc)
shapeline_configure_test(conformance_sources)
target_link_libraries(conformance_sources PRIVATE
  shapeline::io shapeline::ops absl::strings nlohmann_json::nlohmann_json)
