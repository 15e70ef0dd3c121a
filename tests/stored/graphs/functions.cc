// Users' functions and ops.
#include <algorithm>
#include <filesystem>
#include <iterator>
#include <memory>
#include <utility>

#include "tests/stored/graphs/graphs.h"
#include "tests/stored/graphs/inputs.h"

namespace shapeline::testing {
namespace {

using FloatsIn = View<const float, kAny>;
using FloatsOut = View<float, kAny>;

class RandomGainOp : public Op {
  std::string Describe() const override { return "RandomGain(most=2)"; }
  OpTraits traits() const override { return {.random = true}; }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    return std::vector<FieldSpec>{{.axes = inputs[0].axes}};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> /*inputs*/) const override {
    return Kernel::From([](KernelCall& call) {
      const auto gain = static_cast<float>(call.random().Uniform(0, 2));
      std::ranges::transform(call.input(0).As<float, kAny>(),
                             call.output(0).As<float, kAny>().begin(),
                             [&](float x) { return gain * x; });
      return absl::OkStatus();
    });
  }
};

// Keeps a record's start, whose length reaches the planner as the traits say.
class PrefixOp : public Op {
 public:
  explicit PrefixOp(OpTraits traits) : traits_(std::move(traits)) {}

 private:
  std::string Describe() const override { return "Prefix"; }
  OpTraits traits() const override { return traits_; }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    const Axis kept = traits_.sizing == Sizing::kRule
                          ? inputs[0].axes[0].DeriveRandom(
                                "kept", {.divide = 100, .at_least = 1}, {})
                          : Axis::Variable("kept", 1, 26);
    return std::vector<FieldSpec>{{.axes = {kept}}};
  }

  absl::Status Check(CheckCall& call) const override {
    call.drop = traits_.sizing == Sizing::kRule && call.extents[0][0] < 6;
    if (call.drop) call.counts.Add("short records dropped");
    return absl::OkStatus();
  }

  absl::Status Extents(const ExtentsCall& call) const override {
    if (traits_.sizing == Sizing::kRule) {
      call.outputs[0] = {1 + call.random.Below(call.extents[0][0])};
    }
    return absl::OkStatus();
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> /*inputs*/) const override {
    return Kernel::From([random = traits_.random](KernelCall& call) {
      const FloatsIn in = call.input(0).As<float, kAny>();
      const int64_t kept =
          1 + (random ? call.random().Below(in.size())
                      : std::ranges::max_element(in) - in.begin());
      call.SetExtents(0, {kept});
      std::copy_n(in.begin(), kept, call.output(0).As<float, kAny>().begin());
      return absl::OkStatus();
    });
  }

  OpTraits traits_;
};

Dataset Prefixes(const OpTraits& traits) {
  return Floats()
      .Map("x", std::make_shared<PrefixOp>(traits))
      .BucketByLength({.field = "x", .budget = 80});
}

// A user's decoder.
class FileSizeOp : public Op {
  std::string Describe() const override { return "FileSize"; }
  OpTraits traits() const override { return {.opens_path = true}; }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> /*inputs*/) const override {
    return std::vector<FieldSpec>{{.dtype = DType::kU64}};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> /*inputs*/) const override {
    return Kernel::From([](KernelCall& call) {
      call.output(0).As<uint64_t>()() =
          std::filesystem::file_size(call.input(0).As<std::string>()());
      return absl::OkStatus();
    });
  }
};

}  // namespace

OpPtr RandomGain() { return std::make_shared<RandomGainOp>(); }

std::vector<FrozenGraph> FunctionGraphs(const std::string& root) {
  const auto reverse = [](FloatsIn in, FloatsOut out) {
    std::copy_n(std::reverse_iterator(in.end()), out.size(), out.begin());
  };
  const auto positives = [](FloatsIn in) {
    const auto positive = [](float x) { return x > 0; };
    Array<float, kAny> out({1 + std::ranges::count_if(in, positive)});
    std::ranges::copy_if(in, out.view().begin(), positive);
    return out;
  };
  const auto draws = [](int64_t /*index*/, Random& random,
                        View<uint64_t, 5> bits, View<int64_t, 2> below,
                        View<float, 3> reals) {
    for (uint64_t& word : bits) word = random.Bits();
    below(0) = random.Below(7);
    below(1) = random.Below(int64_t{3} << 61);
    reals(0) = static_cast<float>(random.Uniform());
    reals(1) = static_cast<float>(random.Normal());
    reals(2) = static_cast<float>(random.Uniform(-2, 1.0 / 3));
  };
  const auto roll = [](int64_t i, Random& random) {
    return (i + random.Below(6)) % 6;
  };
  const auto fill = [](int64_t i, FloatsOut out) {
    std::ranges::copy(Samples(out.size(), i), out.begin());
  };
  const auto label = [](std::string_view path) {
    return std::filesystem::path(path).parent_path().filename().string();
  };
  const auto fail_on_3 = [](int64_t i) -> absl::StatusOr<int64_t> {
    if (i == 3) return absl::InvalidArgumentError("three");
    return i * i;
  };
  return {
      {"function", Floats().Map("x", reverse).Shuffle().Batch(5)},
      {"function/random",
       Range(9)
           .Map("index", draws, {.into = {"bits", "below", "reals"}})
           .Batch(4)},
      {"function/name", Range(9).Map("index", roll, {.name = "Roll"}).Batch(4)},
      {"function/version",
       Range(9).Map("index", roll, {.name = "Roll", .version = "2"}).Batch(4)},
      {"function/range", Range(9)
                             .Map("index", roll, {.range = ValueRange{0, 8}})
                             .Map("index", OneHot())
                             .Batch(4)},
      {"function/twice",
       Range(9).Map("index", roll).Map("index", roll).Batch(4)},
      {"function/rate", Audio(root + "/near")
                            .Map("audio", reverse, {.rate = 8000})
                            .Map("audio", Stft())
                            .Batch(2)},
      {"function/extents",
       Floats()
           .Map("x", reverse,
                {.extents = [](const Shape& in) { return Shape{in[0] / 2}; }})
           .BucketByLength({.field = "x", .budget = 40})},
      {"function/measured", Floats()
                                .Map("x", positives)
                                .BucketByLength({.field = "x", .budget = 40})},
      {"function/bound", Noisy(Floats())
                             .Map("x", positives, {.bound = 27})
                             .BucketByLength({.field = "x", .budget = 90})},
      {"function/measured_after_freeze_random",
       Noisy(Floats())
           .Cache({.freeze_random = true})
           .Map("x", positives, {.version = "1"})
           .BucketByLength({.field = "x", .budget = 40})},
      {"function/strings", ListFiles(root + "/clips")
                               .Map("path", label, {.into = "label"})
                               .Batch(5)},
      {"function/fails",
       Range(9).Map("index", fail_on_3).Batch(4),
       {.skip_bad = 9}},
      {"from_function",
       FromFunction(9, [](int64_t i) { return 3 * i; }).Shuffle().Batch(4)},
      {"from_function/extents_rate",
       FromFunction(6, fill,
                    {.fields = "audio",
                     .extents = [](int64_t i) { return Shape{300 + 41 * i}; },
                     .version = "7",
                     .rate = 8000})
           .Map("audio", Stft())
           .Shuffle()
           .Batch(2)},
      {"from_function/fields",
       FromFunction(9,
                    [=](int64_t i, FloatsOut first, FloatsOut second) {
                      fill(i, first);
                      fill(i + 9, second);
                    },
                    {.fields = {"first", "second"},
                     .extents =
                         [](int64_t i, absl::Span<Shape> fields) {
                           fields[0] = {1 + i};
                           fields[1] = {9 - i};
                         }})
           .Batch(4)},
      {"from_function/measured", FromFunction(9,
                                              [=](int64_t i) {
                                                Array<float, kAny> out(
                                                    {1 + i % 4});
                                                fill(i, out.view());
                                                return out;
                                              })
                                     .Batch(4)},
      {"from_function/random_range",
       FromFunction(9, roll, {.range = ValueRange{0, 6}})
           .Map("value", OneHot())
           .Batch(4)},
      {"user_op/random", Floats().Map("x", RandomGain()).Shuffle().Batch(5)},
      {"user_op/drawn_extents", Prefixes({.random = true, .moves = true})},
      {"user_op/measured",
       Prefixes({.sizing = Sizing::kMeasured, .version = "4"})},
      {"user_op/bounded",
       Prefixes({.sizing = Sizing::kBounded, .random = true})},
      {"user_op/identity", Prefixes({.sizing = Sizing::kBounded,
                                     .random = true,
                                     .identity = "Start",
                                     .options = "exact",
                                     .limits = "none",
                                     .revision = 3})},
      {"user_op/opens_path", ListFiles(root + "/near")
                                 .Map("path", std::make_shared<FileSizeOp>())
                                 .Shuffle()
                                 .Batch(2)},
  };
}

}  // namespace shapeline::testing
