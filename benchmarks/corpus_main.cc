// The main function of the benchmarks that read the corpus.
#include <benchmark/benchmark.h>

#include <filesystem>
#include <iostream>
#include <string>

#include "benchmarks/workloads.h"

namespace {
std::string corpus;
}

const std::string& shapeline::benchmarks::Corpus() { return corpus; }

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (std::error_code error;
      argc != 2 || !std::filesystem::is_directory(argv[1], error)) {
    std::cerr << "Usage: " << argv[0] << " CORPUS [--benchmark_filter=NAME]\n"
              << "benchmarks/make_corpus.py writes the corpus.\n";
    return 2;
  }
  corpus = argv[1];
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
