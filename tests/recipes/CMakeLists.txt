file(GLOB sources CONFIGURE_DEPENDS *.cc)
shapeline_test(recipes SOURCES ${sources} LIBRARIES shapeline::recipes)
target_include_directories(recipes_test PRIVATE "${PROJECT_SOURCE_DIR}")
