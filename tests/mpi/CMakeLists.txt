shapeline_test_objects(ranks_suite SOURCES ranks_test.cc LIBRARIES shapeline::mpi)

# Runs all the tests of `target` on 2 ranks and on 3.
function(shapeline_add_rank_tests name target)
  target_link_libraries(${target} PRIVATE ranks_suite train_fixtures GTest::gmock_main)
  foreach(ranks 2 3)
    add_test(NAME ${name}.On${ranks}Ranks
      COMMAND "${PROJECT_SOURCE_DIR}/tests/mpi/launch" ${ranks} $<TARGET_FILE:${target}>)
    set_tests_properties(${name}.On${ranks}Ranks PROPERTIES
      LABELS mpi TIMEOUT 300 ENVIRONMENT "SHAPELINE_CACHE=")
  endforeach()
endfunction()

add_executable(mpi_test ../train/cpu_target.cc)
shapeline_configure(mpi_test)
target_compile_options(mpi_test PRIVATE -O0)
shapeline_add_rank_tests(Mpi mpi_test)
