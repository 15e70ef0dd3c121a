find_package(benchmark REQUIRED CONFIG)

add_executable(planning_benchmark planning_benchmark.cc)
shapeline_configure(planning_benchmark)
target_link_libraries(planning_benchmark PRIVATE
  shapeline::pipeline shapeline::ops benchmark::benchmark_main)
