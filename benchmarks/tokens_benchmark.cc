// ReadTokens, on the work of peers/peer_memmap.py. Open is outside the timing.
#include <benchmark/benchmark.h>

#include "benchmarks/passes.h"
#include "benchmarks/workloads.h"
#include "shapeline/io/read_tokens.h"
#include "shapeline/ops/frame.h"

namespace shapeline::benchmarks {
namespace {

void TimeTokens(benchmark::State& state, const Dataset& records) {
  Loader loader = OpenOrExit(records.Shuffle().Batch(32));
  TimePasses(state, [&] { return Drain(loader, "ids"); });
}

void TokenDocuments(benchmark::State& state) {
  TimeTokens(state, ReadTokens(Corpus() + "/tokens"));
}

void TokenWindows(benchmark::State& state) {
  TimeTokens(state, ReadTokens(Corpus() + "/tokens")
                        .Splice()
                        .Map("ids", Frame({.length = 2049}))
                        .Unbatch());
}

BENCHMARK(TokenDocuments)->Name("token_documents")->Apply(FivePasses);
BENCHMARK(TokenWindows)->Name("token_windows")->Apply(FivePasses);

}  // namespace
}  // namespace shapeline::benchmarks
