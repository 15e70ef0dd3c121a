add_executable(mpi_test ranks_test.cc ../train/fixtures.cc)
shapeline_configure(mpi_test)
target_compile_options(mpi_test PRIVATE -O0)
target_include_directories(mpi_test PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(mpi_test PRIVATE
  shapeline::mpi shapeline::ops shapeline::testing GTest::gmock_main)

foreach(ranks 2 3)
  add_test(NAME Mpi.On${ranks}Ranks
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/launch" ${ranks} $<TARGET_FILE:mpi_test>)
  set_tests_properties(Mpi.On${ranks}Ranks PROPERTIES
    LABELS mpi TIMEOUT 300 ENVIRONMENT "SHAPELINE_CACHE=")
endforeach()
