find_package(benchmark REQUIRED CONFIG)

# shapeline_benchmark(NAME LIBRARY...) builds NAME_benchmark from its one source.
function(shapeline_benchmark name)
  add_executable(${name}_benchmark ${name}_benchmark.cc)
  shapeline_configure(${name}_benchmark)
  target_include_directories(${name}_benchmark PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name}_benchmark PRIVATE ${ARGN})
endfunction()

shapeline_benchmark(batching shapeline::pipeline benchmark::benchmark_main)
shapeline_benchmark(planning shapeline::ops benchmark::benchmark_main)
shapeline_benchmark(threads shapeline::pipeline benchmark::benchmark_main)
shapeline_benchmark(training shapeline::gpu benchmark::benchmark_main)

add_library(benchmark_corpus STATIC corpus_main.cc workloads.cc)
shapeline_configure(benchmark_corpus)
target_include_directories(benchmark_corpus PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(benchmark_corpus PUBLIC
  shapeline::io shapeline::ops benchmark::benchmark)

shapeline_benchmark(cache benchmark_corpus)
shapeline_benchmark(kernel benchmark_corpus)
shapeline_benchmark(loading benchmark_corpus)
shapeline_benchmark(open benchmark_corpus)
shapeline_benchmark(tokens benchmark_corpus)
include("${PROJECT_SOURCE_DIR}/tests/storage/test_server.cmake")
shapeline_benchmark(storage benchmark_corpus shapeline::shapeline test_server)
add_library(slow_folder MODULE slow_folder.cc)
shapeline_configure(slow_folder)
target_link_libraries(slow_folder PRIVATE ${CMAKE_DL_LIBS})
shapeline_benchmark(scaling benchmark_corpus PkgConfig::shapeline_sndfile)
