file(GLOB sources CONFIGURE_DEPENDS *.cc)
shapeline_library(recipes NO_INSTALL ${sources})
target_link_libraries(shapeline_recipes PUBLIC shapeline::io shapeline::ops shapeline::train)
