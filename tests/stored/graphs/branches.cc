// Random Maps that meet in one record, and what bindings and the narrow element
// types add.
#include "tests/stored/graphs/graphs.h"
#include "tests/stored/graphs/inputs.h"

namespace shapeline::testing {

std::vector<FrozenGraph> BranchGraphs() {
  const Dataset floats = Floats();
  const auto view = [&](const char* name) {
    return Noisy(floats).Rename("x", name);
  };
  const DynamicFunction draw = {.run =
                                    [](KernelCall& call) {
                                      call.output(0).As<int64_t>()() =
                                          call.random().Below(1000);
                                      return absl::OkStatus();
                                    },
                                .random = true};
  const auto shorter = [](const Shape& x, const Shape& ids) {
    return x[0] < ids[0];
  };
  const auto cast = [&](DType to) {
    return floats.Map("x", Cast({.to = to, .saturate = true}))
        .Map("x", Cast({}))
        .Batch(5);
  };
  return {
      {"zip/equal_random_maps",
       Zip({view("a"), view("b"), view("c")}).Shuffle().Batch(5)},
      {"join/equal_random_maps", Join({view("a"), view("b")}).Batch(5)},
      {"function/dynamic", Range(9).Map("index", draw).Batch(2)},
      {"filter/two_shapes",
       Zip({floats, Ids()}).Filter({"x", "ids"}, shorter).Shuffle().Batch(2)},
      {"cast/f16", cast(DType::kF16)},
      {"cast/bf16", cast(DType::kBF16)},
      {"cast/bool", cast(DType::kBool)}};
}

}  // namespace shapeline::testing
