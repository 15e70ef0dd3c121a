// Random Maps that meet in one record, and what bindings and the narrow element
// types add.
#include <algorithm>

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
  const DynamicFunction detailed = {
      .run =
          [](KernelCall& call) {
            const int64_t i = call.input(0).As<int64_t>()();
            call.SetExtents(0, {1 + i % 8});
            call.SetExtents(1, {1 + i % 2});
            std::ranges::fill(call.output(0).As<float, kAny>(), 0.5F);
            std::ranges::fill(call.output(1).As<int64_t, kAny>(), i % 5);
            call.output(2).As<int64_t>()() = i;
            return absl::OkStatus();
          },
      .outputs = {{DType::kF32, {kAny}},
                  {DType::kI64, {kAny}},
                  {DType::kI64, {}}},
      .sets_extents = true,
      .details = {{.rate = 8000, .axis_names = {"n"}, .bounds = {8}},
                  {.range = ValueRange{0, 5}, .bounds = {2}},
                  {}}};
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
      {"function/details",
       Range(9)
           .Map("index", detailed, {.into = {"a", "b", "c"}, .bound = 8})
           .Shuffle()
           .Batch(2)},
      {"map/name", floats.Map("x", AddNoise(), {.name = "noise"}).Batch(5)},
      {"from_vector/bool",
       FromVector(std::vector<bool>{true, false, false, true, true})
           .Map("value", Cast({.to = DType::kU8}))
           .Shuffle()
           .Batch(2)},
      {"filter/two_shapes",
       Zip({floats, Ids()}).Filter({"x", "ids"}, shorter).Shuffle().Batch(2)},
      {"cast/f16", cast(DType::kF16)},
      {"cast/bf16", cast(DType::kBF16)},
      {"cast/bool", cast(DType::kBool)}};
}

}  // namespace shapeline::testing
