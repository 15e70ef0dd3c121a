shapeline_test(train
  SOURCES checkpoint_test.cc fit_test.cc fixtures.cc layers_test.cc
          model_test.cc trainer_test.cc
  LIBRARIES shapeline::train shapeline::ops)
