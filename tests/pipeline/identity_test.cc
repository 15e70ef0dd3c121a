// A stage's display text, identity, options and revision each have their own
// effects.
#include <atomic>

#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

// Copies its input, and adds a draw if its traits say that it is random.
class Probe final : public Op {
 public:
  Probe(std::string display, OpTraits traits, std::atomic<int>* calls = nullptr)
      : display_(std::move(display)),
        traits_(std::move(traits)),
        calls_(calls) {}

  std::string Describe() const override { return display_; }
  OpTraits traits() const override { return traits_; }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec>) const override {
    return std::vector<FieldSpec>{{.dtype = DType::kI64}};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return Kernel::From([this](KernelCall& call) {
      if (calls_ != nullptr) ++*calls_;
      call.output(0).As<int64_t>()() =
          call.input(0).As<int64_t>()() +
          (traits_.random ? call.random().Below(1000) : 0);
      return absl::OkStatus();
    });
  }

 private:
  std::string display_;
  OpTraits traits_;
  std::atomic<int>* calls_;
};

Dataset Probed(const std::string& display, const OpTraits& traits) {
  return Range(9)
      .Map("index", std::make_shared<Probe>(display, traits))
      .Shuffle();
}

absl::Status ResumeAs(const Dataset& saved, const Dataset& changed) {
  const std::string text = Unwrap(saved.Open()).state().Serialize();
  return Unwrap(changed.Open()).Resume(Unwrap(LoaderState::Parse(text)));
}

TEST(Identity, IgnoresDisplayTextRevisionsAndLimits) {
  const Dataset before = Probed("Old", {.random = true, .identity = "probe"});
  const Dataset after = Probed(
      "New",
      {.random = true, .identity = "probe", .limits = "9", .revision = 3});
  EXPECT_THAT(after.Explain(), HasSubstr("index: New"));
  EXPECT_EQ(ReadRows(after), ReadRows(before));
  EXPECT_THAT(ResumeAs(before, after), IsOk());
}

TEST(Identity, IsTheDisplayTextOfAnOpThatGivesNone) {
  const Dataset before = Probed("probe", {.random = true});
  EXPECT_EQ(ReadRows(Probed("Reworded", {.random = true, .identity = "probe"})),
            ReadRows(before));
  EXPECT_THAT(ResumeAs(before, Probed("other", {.random = true})),
              FailsWith("the graph has changed"));
}

TEST(Identity, HasOptionsThatRefuseAStateAndSeedNothing) {
  const Dataset before = Probed("probe", {.random = true});
  const Dataset after = Probed("probe", {.random = true, .options = "more"});
  EXPECT_EQ(ReadRows(after), ReadRows(before));
  EXPECT_THAT(ResumeAs(before, after), FailsWith("the graph has changed"));
}

TEST(Identity, CoversTheOptionsOfFunctionsSourcesAndMixes) {
  const auto bounded = [](int64_t bound) {
    return Range(100)
        .Map("index", [](int64_t, Random&) { return Array<float, kAny>({3}); },
             {.bound = bound})
        .BucketByLength({.field = "index", .budget = 100});
  };
  EXPECT_THAT(ResumeAs(bounded(10), bounded(10)), IsOk());
  EXPECT_THAT(ResumeAs(bounded(10), bounded(50)),
              FailsWith("graph has changed"));

  const auto audio = [](int rate) {
    return FromVector(Ramps({3}), {.rate = rate});
  };
  EXPECT_THAT(ResumeAs(audio(8000), audio(16000)),
              FailsWith("graph has changed"));

  const auto mixed = [](double weight) {
    return Mix({Range(2), Range(3)},
               {.weights = {weight, 1}, .size = 100'000'000});
  };
  EXPECT_THAT(ResumeAs(mixed(1), mixed(1.000001)),
              FailsWith("graph has changed"));
}

TEST(Identity, InvalidatesMeasurementsByRevisionOptionsAndLimits) {
  const TempFolder folder;
  std::atomic<int> calls = 0;
  const auto open = [&](OpTraits traits, const LoaderOptions& options) {
    traits.version = "1";
    calls = 0;
    // The measurement is a later stage's.
    return Unwrap(
        Range(4)
            .Map("index", std::make_shared<Probe>("probe", traits, &calls))
            .Filter("index", [](int64_t i) { return i > 0; }, {.version = "1"})
            .Open(options));
  };
  const LoaderOptions cached = {.index_cache = folder / "cache"};
  const LoaderOptions trusting = {.index_cache = "",
                                  .trusted_index = folder / "index"};
  ASSERT_THAT(open({}, cached).SaveIndex(folder / "index"), IsOk());
  for (const LoaderOptions& options : {cached, trusting}) {
    open({}, options);
    EXPECT_EQ(calls, 0);
    for (const OpTraits& changed :
         {OpTraits{.revision = 1}, OpTraits{.options = "a"}}) {
      const Report report = open(changed, options).report();
      EXPECT_GE(calls, 4);
      EXPECT_EQ(report.warnings.size(), options.trusted_index.empty() ? 0 : 1);
    }
  }
  open({.limits = "a"}, cached);
  EXPECT_EQ(calls, 4);
}

TEST(LoaderState, WithoutAnOptionsFingerprintIsVersion1) {
  LoaderState state = Unwrap(Range(3).Open()).state();
  const std::string text = state.Serialize();
  EXPECT_THAT(text, HasSubstr("state 2 seed"));
  EXPECT_EQ(Unwrap(LoaderState::Parse(text)).options_fingerprint,
            state.options_fingerprint);
  std::string damaged = text;
  damaged[text.find("options=") + 8] ^= 1;
  EXPECT_THAT(LoaderState::Parse(damaged), FailsWith("damaged"));

  state.options_fingerprint = 0;
  EXPECT_THAT(state.Serialize(), HasSubstr("state 1 seed"));
  EXPECT_THAT(Unwrap(Range(3).Open())
                  .Resume(Unwrap(LoaderState::Parse(state.Serialize()))),
              IsOk());
}

}  // namespace
}  // namespace shapeline::testing
