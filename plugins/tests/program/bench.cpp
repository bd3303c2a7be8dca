// Each kind of entry that Google Benchmark writes.
#include <benchmark/benchmark.h>

#include <cstdlib>
#include <cstring>
#include <vector>

static void BM_copy(benchmark::State& state)
{
    std::vector<char> from(state.range(0)), to(state.range(0));
    for (auto _ : state) {
        std::memcpy(to.data(), from.data(), from.size());
        benchmark::ClobberMemory();
    }
    state.SetBytesProcessed(state.iterations() * state.range(0));
    state.SetItemsProcessed(state.iterations());
    state.SetComplexityN(state.range(0));
    state.counters["misses"] = 0;  // its coefficient of variation is not a number
}
BENCHMARK(BM_copy)->Arg(64)->Arg(4096)->MinTime(0.01)->Complexity()->Name("BM_sized");

static void BM_plain(benchmark::State& state) { BM_copy(state); }
BENCHMARK(BM_plain)->Arg(4096)->Name("BM_copy");

template <class Number> void BM_fixed(benchmark::State& state)
{
    if (std::getenv("NO_CAMERA")) {
        state.SkipWithError("no camera");
    }
    for (auto _ : state) {
        state.SetIterationTime(0.125);
    }
}
BENCHMARK_TEMPLATE(BM_fixed, int)->UseManualTime()->Iterations(4)->Unit(benchmark::kMillisecond);

BENCHMARK_MAIN();
