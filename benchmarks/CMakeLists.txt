find_package(benchmark REQUIRED CONFIG)

# shapeline_benchmark(NAME LIBRARY...) builds NAME_benchmark from its one source.
function(shapeline_benchmark name)
  add_executable(${name}_benchmark ${name}_benchmark.cc)
  shapeline_configure(${name}_benchmark)
  target_include_directories(${name}_benchmark PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name}_benchmark PRIVATE ${ARGN})
endfunction()

shapeline_benchmark(planning shapeline::ops benchmark::benchmark_main)
shapeline_benchmark(training shapeline::train benchmark::benchmark_main)
