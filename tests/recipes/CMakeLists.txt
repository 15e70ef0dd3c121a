shapeline_test(recipes SOURCES classify_test.cc LIBRARIES shapeline::recipes)
