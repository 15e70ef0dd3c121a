// The timing rule that Shapeline and its peers share (see peers/timing.py).
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <vector>

namespace shapeline::benchmarks {

template <typename Work>
double SecondsFor(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

// For BENCHMARK(...)->Apply, where the benchmark calls TimePasses.
inline void FivePasses(benchmark::internal::Benchmark* benchmark) {
  benchmark->Iterations(5)->UseManualTime()->Unit(benchmark::kMillisecond);
}

// Runs `pass`, which returns the units that it delivered, once to warm up and
// then once for each iteration. The counter "per_second" is the median rate.
template <typename Pass>
void TimePasses(benchmark::State& state, const Pass& pass) {
  int64_t units = pass();
  std::vector<double> rates;
  while (state.KeepRunning()) {
    const double seconds = SecondsFor([&] { units = pass(); });
    state.SetIterationTime(seconds);
    rates.push_back(static_cast<double>(units) / seconds);
  }
  std::ranges::sort(rates);
  state.counters["units"] = static_cast<double>(units);
  state.counters["per_second"] = rates[rates.size() / 2];
}

}  // namespace shapeline::benchmarks
