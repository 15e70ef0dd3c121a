shapeline_library(recipes NO_INSTALL classify.cc)
target_link_libraries(shapeline_recipes PUBLIC shapeline::shapeline)
