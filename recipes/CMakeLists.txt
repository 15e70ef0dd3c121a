find_package(nlohmann_json REQUIRED CONFIG)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_library(shapeline_recipes STATIC ${sources})
add_library(shapeline::recipes ALIAS shapeline_recipes)
shapeline_configure(shapeline_recipes)
set_target_properties(shapeline_recipes PROPERTIES POSITION_INDEPENDENT_CODE ON)
shapeline_link_into_include_dir(recipes)
target_link_libraries(shapeline_recipes
  PUBLIC shapeline::io shapeline::ops shapeline::train
  PRIVATE PkgConfig::shapeline_utf8proc absl::str_format absl::strings
          nlohmann_json::nlohmann_json)
