#include "shapeline/python/native/stages.h"

#include "shapeline/python/native/function.h"

namespace shapeline::python {
namespace {

// Of a Dataset or a Stream.
template <typename Build>
void AddStage(Calls& calls, const char* name, Build build) {
  calls.Add(name, [build](const Arguments& a) {
    return VisitInput(a, [&](const auto& input) {
      const auto result = build(input, a);
      Check(result.status());
      return ToPython(result);
    });
  });
}

template <typename Options>
void AddStage(Calls& calls, const char* name,
              Dataset (Dataset::*stage)(const Options&, Where) const) {
  calls.Add(name, [stage](const Arguments& a) {
    return (a.Held<Dataset>("input").*stage)(a.Options<Options>(), a.where());
  });
}

std::vector<Dataset> DatasetsOf(const Arguments& a) {
  std::vector<Dataset> datasets;
  for (const nb::handle item : ListOf(a["datasets"], "datasets")) {
    const auto* const dataset = std::any_cast<Dataset>(HandleOf(item));
    if (dataset == nullptr) Refuse("each of datasets", "a Dataset", item);
    datasets.push_back(*dataset);
  }
  return datasets;
}

ValuesPredicate PredicateOf(const Arguments& a) {
  return [function = a.Get<FunctionPtr>("function")](
             absl::Span<const TensorRef> fields) -> absl::StatusOr<bool> {
    const auto answers = function->Run(fields, std::nullopt);
    if (!answers.ok()) return answers.status();
    return answers->front().ref().As<bool>()();
  };
}

void AddSharedStages(Calls& calls) {
  AddStage(calls, "map", [](const auto& input, const Arguments& a) {
    return input.Map(a.Get<Fields>("fields"), a.Get<OpPtr>("op"),
                     a.Options<MapOptions>(), a.where());
  });
  AddStage(calls, "map_function", [](const auto& input, const Arguments& a) {
    return input.Map(a.Get<Fields>("fields"), DynamicFunctionOf(a),
                     a.Options<FunctionOptions>(), a.where());
  });
  AddStage(calls, "unbatch", [](const auto& input, const Arguments& a) {
    return input.Unbatch(a.Options<UnbatchOptions>(), a.where());
  });
  AddStage(calls, "take", [](const auto& input, const Arguments& a) {
    return input.Take(a.Get<int64_t>("count"), a.where());
  });
  AddStage(calls, "batch", [](const auto& input, const Arguments& a) {
    return input.Batch(a.Get<int64_t>("size"), a.Options<BatchOptions>(),
                       a.where());
  });
}

void AddStreamStages(Calls& calls) {
  calls.Add("stream_filter", [](const Arguments& a) {
    return a.Held<Stream>("input").FilterValues(a.Get<Fields>("fields"),
                                                PredicateOf(a), a.where());
  });
  calls.Add("stream_shuffle", [](const Arguments& a) {
    return a.Held<Stream>("input").Shuffle(a.Options<StreamWindow>(),
                                           a.where());
  });
  calls.Add("stream_bucket_by_length", [](const Arguments& a) {
    return a.Held<Stream>("input").BucketByLength(
        a.Options<BucketOptions>(), a.Options<StreamWindow>(), a.where());
  });
}

void AddDatasetStages(Calls& calls) {
  AddStage(calls, "declare_equal", &Dataset::DeclareEqual);
  AddStage(calls, "cache", &Dataset::Cache);
  AddStage(calls, "shuffle", &Dataset::Shuffle);
  AddStage(calls, "balance_classes", &Dataset::BalanceClasses);
  AddStage(calls, "bucket_by_length", &Dataset::BucketByLength);
  AddStage(calls, "batch_by_group", &Dataset::BatchByGroup);
  AddStage(calls, "pack", &Dataset::Pack);
  AddStage(calls, "pack_for_transformers", &Dataset::PackForTransformers);
  AddStage(calls, "lanes", &Dataset::Lanes);
  const auto add = [&](const char* name, auto build) {
    calls.Add(name, [build](const Arguments& a) {
      return build(a.Held<Dataset>("input"), a);
    });
  };
  add("rename", [](const Dataset& input, const Arguments& a) {
    return input.Rename(a.Get<std::string>("old"), a.Get<std::string>("new"),
                        a.where());
  });
  add("select", [](const Dataset& input, const Arguments& a) {
    return input.Select(a.Get<Fields>("fields"), a.where());
  });
  add("draw", [](const Dataset& input, const Arguments& a) {
    return input.Draw(a.Held<Dataset>("partners"), a.where());
  });
  add("splice", [](const Dataset& input, const Arguments& a) {
    return input.Splice(a.where());
  });
  add("skip", [](const Dataset& input, const Arguments& a) {
    return input.Skip(a.Get<int64_t>("count"), a.where());
  });
  add("repeat", [](const Dataset& input, const Arguments& a) {
    return input.Repeat(a.Get<int64_t>("count"), a.where());
  });
  add("filter_keys", [](const Dataset& input, const Arguments& a) {
    return input.Filter(a.Get<std::function<bool(std::string_view)>>("keep"),
                        a.where());
  });
  add("filter_extents", [](const Dataset& input, const Arguments& a) {
    return input.FilterExtents(a.Get<Fields>("fields"),
                               a.Get<ExtentsPredicate>("keep"), a.where());
  });
  add("filter", [](const Dataset& input, const Arguments& a) {
    return input.FilterValues(a.Get<Fields>("fields"), PredicateOf(a),
                              a.Options<FilterOptions>(), a.where());
  });
  add("split", [](const Dataset& input, const Arguments& a) {
    const DatasetSplit sides =
        input.Split(a.Options<SplitOptions>(), a.where());
    return a.Get<bool>("held_out") ? sides.held_out : sides.kept;
  });
  add("map_batch", [](const Dataset& input, const Arguments& a) {
    return input.MapBatch(a.Get<Fields>("fields"), a.Get<OpPtr>("op"),
                          a.Options<MapOptions>(), a.where());
  });
  add("map_batch_function", [](const Dataset& input, const Arguments& a) {
    return input.MapBatch(a.Get<Fields>("fields"), DynamicFunctionOf(a),
                          a.Options<FunctionOptions>(), a.where());
  });
}

}  // namespace

DynamicFunction DynamicFunctionOf(const Arguments& arguments) {
  const auto random = arguments.Get<bool>("random");
  return {
      .run =
          [function = arguments.Get<FunctionPtr>("function"),
           inputs = arguments.Get<int>("inputs"), random](KernelCall& call) {
            return function->Run(call, inputs, random);
          },
      .outputs = arguments.Get<std::vector<TensorType>>("outputs"),
      .random = random,
      .sets_extents = arguments.Get<bool>("sets_extents"),
      .details = arguments.Get<std::vector<OutputDetails>>("details")};
}

void AddStages(Calls& calls) {
  AddSharedStages(calls);
  AddStreamStages(calls);
  AddDatasetStages(calls);
  calls.Add("zip",
            [](const Arguments& a) { return Zip(DatasetsOf(a), a.where()); });
  calls.Add("concat", [](const Arguments& a) {
    return Concat(DatasetsOf(a), a.where());
  });
  calls.Add("join", [](const Arguments& a) {
    return Join(DatasetsOf(a), a.Options<JoinOptions>(), a.where());
  });
  calls.Add("mix", [](const Arguments& a) {
    return Mix(DatasetsOf(a), a.Options<MixOptions>(), a.where());
  });
}

}  // namespace shapeline::python
