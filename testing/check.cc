#include "shapeline/testing/check.h"

#include <algorithm>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/base/fast_paths.h"

namespace shapeline::testing {
namespace {

using internal::Cat;
using internal::Invalid;
using internal::WithContext;

constexpr int kEpochs = 2;

template <typename T>
absl::Status ExpectSame(const std::vector<T>& found,
                        const std::vector<T>& wanted) {
  const auto [a, b] = std::ranges::mismatch(found, wanted);
  if (a == found.end() && b == wanted.end()) return absl::OkStatus();
  return Invalid("item ", a - found.begin(), " is ",
                 a == found.end() ? "missing" : Cat(*a), ", but should be ",
                 b == wanted.end() ? "missing" : Cat(*b));
}

// What some ranks deliver together, step by step and rank by rank.
struct Run {
  std::vector<PlainBatch> batches;
  std::vector<LoaderState> states;  // Before each step, and after the last.
};

class Harness {
 public:
  Harness(const Dataset& dataset, const CheckDatasetOptions& options)
      : dataset_(dataset), options_(options) {}

  absl::Status Check() const {
    SL_ASSIGN_OR_RETURN(const Run whole, Read(WithThreads(1), 1, std::nullopt));
    SL_RETURN_IF_ERROR(WithContext("against the model", CheckModel(whole)));
    LoaderOptions cramped = WithThreads(3);
    cramped.prefetch_bytes = 0;
    for (const LoaderOptions& options :
         {WithThreads(2), WithThreads(8), cramped}) {
      SL_ASSIGN_OR_RETURN(const Run run, Read(options, 1, std::nullopt));
      SL_RETURN_IF_ERROR(
          WithContext(Cat("at ", options.threads,
                          options.threads == 1 ? " thread" : " threads"),
                      ExpectSame(run.batches, whole.batches)));
    }
    if (options_.exact_plan) {  // A window may miss the damage in a record.
      const internal::WithoutFastPaths plainly;
      SL_ASSIGN_OR_RETURN(const Run run, Read(WithThreads(2), 1, std::nullopt));
      SL_RETURN_IF_ERROR(WithContext("without windows and fast paths",
                                     ExpectSame(run.batches, whole.batches)));
    }
    for (size_t cut = 0; cut < whole.states.size(); ++cut) {
      SL_ASSIGN_OR_RETURN(const Run rest,
                          Read(WithThreads(2), 1, whole.states[cut]));
      SL_RETURN_IF_ERROR(WithContext(
          Cat("resumed after ", cut, cut == 1 ? " batch" : " batches"),
          ExpectSame(rest.batches,
                     {whole.batches.begin() + cut, whole.batches.end()})));
    }
    return CheckRanks(RowsOf(whole.batches));
  }

 private:
  LoaderOptions WithThreads(int threads) const {
    LoaderOptions options = options_.loader;
    options.threads = threads;
    return options;
  }

  absl::Status CheckModel(const Run& run) const {
    if (!options_.records) return absl::OkStatus();
    for (int epoch = 0; epoch < kEpochs; ++epoch) {
      std::vector<PlainBatch> batches;
      for (size_t step = 0; step < run.batches.size(); ++step) {
        if (run.states[step].epoch == epoch)
          batches.push_back(run.batches[step]);
      }
      std::vector<PlainRecord> found = RowsOf(batches);
      std::vector<PlainRecord> wanted = *options_.records;
      if (dataset_.spec().row_order != RowOrder::kInOrder) {
        const auto text = [](const PlainRecord& record) { return Cat(record); };
        std::ranges::sort(found, {}, text);
        std::ranges::sort(wanted, {}, text);
      }
      SL_RETURN_IF_ERROR(ExpectSame(found, wanted));
    }
    return absl::OkStatus();
  }

  absl::Status CheckRanks(const std::vector<PlainRecord>& rows) const {
    SL_ASSIGN_OR_RETURN(const Run two, Read(WithThreads(2), 2, std::nullopt));
    SL_RETURN_IF_ERROR(
        WithContext("on 2 ranks", ExpectSame(RowsOf(two.batches), rows)));
    for (const size_t cut : {size_t{0}, size_t{1}, two.states.size() / 3}) {
      SL_ASSIGN_OR_RETURN(Run rest, Read(WithThreads(1), 3, two.states[cut]));
      rest.batches.insert(rest.batches.begin(), two.batches.begin(),
                          two.batches.begin() + 2 * cut);
      SL_RETURN_IF_ERROR(WithContext(
          Cat("on 3 ranks after ", cut, cut == 1 ? " step" : " steps", " on 2"),
          ExpectSame(RowsOf(rest.batches), rows)));
    }
    return absl::OkStatus();
  }

  absl::Status CheckPlan(const Loader& loader, int64_t epoch, int64_t step,
                         const Batch& batch) const {
    if (!options_.exact_plan) return absl::OkStatus();
    SL_ASSIGN_OR_RETURN(const BatchLayout plan, loader.Plan(epoch, step));
    bool same = plan.keys() == batch.keys() &&
                plan.weights() == batch.weights() &&
                plan.state() == batch.state();
    for (const FieldSpec& field : batch.spec().fields) {
      same = same && plan.shape(field.name) == batch.shape(field.name);
      for (int axis = 0; axis < field.rank(); ++axis) {
        same = same && plan.lengths(field.name, axis) ==
                           batch.lengths(field.name, axis);
      }
    }
    return same ? absl::OkStatus()
                : Invalid("step ", step, " is not as planned");
  }

  absl::Status ReadStep(std::vector<Loader>& loaders,
                        std::vector<Epoch>& epochs, int64_t planned_step,
                        Run& run) const {
    int64_t rows = 0;
    std::vector<int64_t> step_rows;
    for (size_t rank = 0; rank < loaders.size(); ++rank) {
      const Epoch::Item batch = epochs[rank].Next();
      if (!batch)
        return Invalid("rank ", rank, " has fewer batches than steps");
      SL_RETURN_IF_ERROR(batch->status());
      SL_ASSIGN_OR_RETURN(run.batches.emplace_back(), ToPlain(**batch));
      if (planned_step >= 0) {
        SL_RETURN_IF_ERROR(CheckPlan(loaders[rank], run.states.back().epoch,
                                     planned_step, **batch));
      }
      if ((*batch)->state() != loaders[0].state()) {
        return Invalid("the ranks' states differ");
      }
      rows += (*batch)->rows() - run.batches.back().filler;
      step_rows.push_back((*batch)->step_rows());
    }
    run.states.push_back(loaders[0].state());
    if (!options_.exact_plan) return absl::OkStatus();
    return WithContext(
        "step_rows", ExpectSame(step_rows, std::vector(loaders.size(), rows)));
  }

  absl::StatusOr<Run> Read(LoaderOptions options, int ranks,
                           const std::optional<LoaderState>& from) const {
    std::vector<Loader> loaders;
    options.ranks = ranks;
    if (from) ++options.seed;  // The state brings its own.
    for (options.rank = 0; options.rank < ranks; ++options.rank) {
      SL_ASSIGN_OR_RETURN(Loader loader, dataset_.Open(options));
      if (from) {
        SL_ASSIGN_OR_RETURN(const LoaderState state,
                            LoaderState::Parse(from->Serialize()));
        SL_RETURN_IF_ERROR(loader.Resume(state));
      }
      loaders.push_back(std::move(loader));
    }
    Run run = {{}, {loaders[0].state()}};
    while (run.states.back().epoch < kEpochs) {
      const LoaderState start = run.states.back();
      const bool whole = start.consumed == 0;
      const int64_t steps =
          whole ? loaders[0].steps(start.epoch) : loaders[0].steps_left();
      std::vector<Epoch> epochs;
      epochs.reserve(ranks);
      for (Loader& loader : loaders) epochs.push_back(loader.NextEpoch());
      for (int64_t step = 0; step < steps; ++step) {
        SL_RETURN_IF_ERROR(ReadStep(loaders, epochs, whole ? step : -1, run));
      }
      for (Epoch& epoch : epochs) {
        if (epoch.Next()) return Invalid("there are more batches than steps");
      }
      run.states.back() = loaders[0].state();  // An epoch can be empty.
    }
    return run;
  }

  const Dataset& dataset_;
  const CheckDatasetOptions& options_;
};

}  // namespace

absl::Status CheckDatasetStatus(const Dataset& dataset,
                                const CheckDatasetOptions& options) {
  return Harness(dataset, options).Check();
}

}  // namespace shapeline::testing
