// Exceptions, fatal errors, and the advice that messages give.
#include <atomic>
#include <new>
#include <stdexcept>

#include "absl/strings/cord.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/pipeline/stream.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

struct UsersError {
  int64_t index;
};

// The index in the error's UsersError, or -1 if it has no exception.
int64_t ThrownIndex(const absl::Status& error) {
  try {
    if (ExceptionOf(error)) std::rethrow_exception(ExceptionOf(error));
  } catch (const UsersError& thrown) {
    return thrown.index;
  }
  return -1;
}

int64_t ThrowAtTwo(int64_t index) {
  if (index == 2) throw UsersError{index};
  return index;
}

// The first error of each place where a user's function of an index can run.
template <typename Function>
std::vector<absl::Status> ErrorsOf(Function function,
                                   const LoaderOptions& options) {
  const auto measured = [function](int64_t i) {
    return Array<float, kAny>({function(i)});
  };
  const auto keep = [function](int64_t i) { return function(i) >= 0; };
  return {
      TryBatches(Range(5).Map("index", function).Batch(5), options).status(),
      TryBatches(Range(5).Map("index", measured), options).status(),
      TryBatches(Range(5).Filter("index", keep), options).status(),
      TryBatches(RangeStream(5).Map("index", function), options).status(),
      TryBatches(RangeStream(5).Filter("index", keep), options).status()};
}

TEST(Exception, ReachesTheCallerWholeWithItsStageAndRecord) {
  for (const absl::Status& error : ErrorsOf(ThrowAtTwo, {})) {
    EXPECT_THAT(error, FailsWith(" at errors_test.cc:", "record \"2\""));
    EXPECT_EQ(ThrownIndex(error), 2) << error;
  }
  EXPECT_THAT(ErrorsOf(ThrowAtTwo, {.skip_bad = 1}), Each(IsOk()));
}

TEST(Exception, ReachesTheCallerFromFunctionsOfKeysAndFromGenerators) {
  const auto fail = [](std::string_view) -> std::string {
    throw UsersError{7};
  };
  const auto filter = [&](std::string_view key) { return fail(key).empty(); };
  const auto generate = [](Emitter&) -> absl::Status { throw UsersError{7}; };
  for (const absl::Status& error :
       {Range(3).Filter(filter).Open({.skip_bad = 9}).status(),
        Range(3).Split({.group = fail}).kept.Open().status(),
        Join({Range(3)}, {.key = fail}).Open().status(),
        TryBatches(FromGenerator({{.name = "x"}}, generate)).status()}) {
    EXPECT_EQ(ThrownIndex(error), 7) << error;
  }
}

TEST(Exception, IsNotFoundInAnErrorThatOnlyCopiesItsBytes) {
  const absl::Status error =
      StatusFromException(std::make_exception_ptr(UsersError{3}));
  absl::Status copy = absl::UnknownError("sent from another process");
  error.ForEachPayload([&](absl::string_view name, const absl::Cord& payload) {
    const std::string bytes(payload);
    copy.SetPayload(name, absl::Cord(bytes));
  });
  EXPECT_EQ(ThrownIndex(error), 3);
  EXPECT_EQ(ThrownIndex(copy), -1);
  EXPECT_EQ(ThrownIndex(absl::OkStatus()), -1);
}

TEST(FatalError, IsNeverSkippedIfTheOptionsPickIt) {
  const LoaderOptions options = {.skip_bad = 9,
                                 .is_fatal = [](const absl::Status& error) {
                                   return ThrownIndex(error) >= 0;
                                 }};
  for (const absl::Status& error : ErrorsOf(ThrowAtTwo, options)) {
    EXPECT_EQ(ThrownIndex(error), 2) << error;
    EXPECT_THAT(error, Not(FailsWith("skip_bad")));
  }
}

TEST(FatalError, ThatTheOptionsPickEndsTheSearchForFiller) {
  std::atomic<int> calls = 0;
  const Dataset data = Range(20000).Map("index", [&](int64_t) {
    ++calls;
    return ThrowAtTwo(2);
  });
  EXPECT_EQ(ThrownIndex(
                TryBatches(data, {.threads = 1,
                                  .skip_bad = 1,
                                  .is_fatal =
                                      [](const absl::Status&) { return true; }})
                    .status()),
            2);
  EXPECT_LT(calls, 1000);
}

TEST(FatalError, MayBePickedByAFunctionThatUsesTheLoader) {
  const StreamLoader* self = nullptr;
  const auto after_two = [&](const absl::Status&) {
    return self->report().batches >= 2;
  };
  StreamLoader loader =
      Unwrap(RangeStream(4)
                 .Map("index", ThrowAtTwo)
                 .Open({.skip_bad = 1, .is_fatal = after_two}));
  self = &loader;
  EXPECT_EQ(ThrownIndex(ReadEpoch(loader).status()), 2);
}

TEST(Stream, DeliversAllThatCameBeforeItsGeneratorsError) {
  const auto generate = [](Emitter& out) {
    for (int i = 0; i < 20; ++i) out.Emit({Array<int64_t>({}).tensor()});
    return absl::InternalError("torn");
  };
  const Stream stream =
      FromGenerator({{.name = "x", .dtype = DType::kI64}}, generate)
          .Map("x", [](int64_t x) { return x; });
  for (const int threads : {1, 8}) {
    StreamLoader loader =
        Unwrap(stream.Open({.threads = threads, .skip_bad = 9}));
    EXPECT_THAT(ReadEpoch(loader), FailsWith("FromGenerator at", "torn"));
    EXPECT_EQ(loader.report().batches, 20);
  }
}

TEST(FatalError, IsNeverSkippedIfMarkedOrNoFaultOfTheRecord) {
  for (const absl::Status& cause :
       {MarkFatal(absl::InternalError("why")),
        absl::DeadlineExceededError("why"), absl::UnavailableError("why"),
        absl::ResourceExhaustedError("why")}) {
    const auto fail = [cause](int64_t i) -> absl::StatusOr<int64_t> {
      return i == 2 ? absl::StatusOr<int64_t>(cause) : i;
    };
    const absl::Status error =
        TryBatches(Range(5).Map("index", fail), {.skip_bad = 9}).status();
    EXPECT_THAT(error, FailsWith("record \"2\": why"));
    EXPECT_TRUE(IsFatal(error));
    EXPECT_EQ(error.code(), cause.code());
  }
}

TEST(FatalError, IsReportedThoughASecondCallWouldSucceed) {
  std::atomic<bool> thrown = false;
  const Dataset data = Range(64).Map("index", [&](int64_t i) {
    if (i == 2 && !thrown.exchange(true)) throw UsersError{i};
    return i;
  });
  EXPECT_EQ(ThrownIndex(TryBatches(data.Batch(64)).status()), 2);
}

TEST(FailedAllocation, IsAnErrorWithTheStageAndTheSize) {
  const auto exhaust = [](int64_t i) {
    return i == 2 ? throw std::bad_alloc() : i;
  };
  for (const absl::Status& error : ErrorsOf(exhaust, {.skip_bad = 9})) {
    EXPECT_TRUE(absl::IsResourceExhausted(error)) << error;
    EXPECT_THAT(error,
                FailsWith("index: function) at errors_test.cc:", "record \"2\"",
                          "out of memory", "i64[] of 8 bytes"));
  }
}

TEST(FailedAllocation, OfATensorGivesItsBytes) {
  const Dataset data = Range(1).Map("index", [](int64_t) {
    return Array<uint8_t, kAny>({int64_t{1} << 60});
  });
  EXPECT_THAT(data.Open({.skip_bad = 9}),
              FailsWith("Map(index",
                        "cannot allocate 1152921504606846976 bytes for u8["));
}

TEST(Stream, CountsABadRecordOnceOverAllEpochs) {
  StreamLoader loader =
      Unwrap(RangeStream(4).Map("index", ThrowAtTwo).Open({.skip_bad = 1}));
  for (int epoch = 0; epoch < 3; ++epoch) {
    EXPECT_THAT(NextKeys(loader), ElementsAre("0", "1", "3"));
  }
  EXPECT_THAT(loader.report().skipped, ElementsAre(HasSubstr("record \"2\"")));
}

TEST(Advice, ForARandomPathCanBeFollowed) {
  const TempFolder folder;
  const Dataset paths =
      FromVector(Strings{folder.WriteWav("a.wav", Tone(9, 5))});
  const OpPtr decode = DecodeAudio({.rate = 16000});
  const absl::Status error = Range(2).Draw(paths).Map("value", decode).status();
  EXPECT_THAT(error,
              FailsWith("\"value\" differs from epoch to epoch", "then Draw"));
  EXPECT_THAT(error, Not(FailsWith("bound")));
  EXPECT_EQ(ReadRows(Range(2).Draw(paths.Map("value", decode))).size(), 2);
}

TEST(Advice, CountsFieldsAndShapesPlainly) {
  const Dataset pairs = Zip({Sequences({2, 5, 3}), Sequences({4, 4, 4}, "y")});
  EXPECT_THAT(pairs.Map({"x", "y"}, [](Floats x) { return x(0); }),
              FailsWith("it reads 1 field, but is given 2"));
  const auto shorter = [](const Shape& x, const Shape& y) {
    return x[0] < y[0];
  };
  EXPECT_THAT(ReadKeys(pairs.Filter({"x", "y"}, shorter)),
              ElementsAre("0", "2"));
  EXPECT_THAT(pairs.Filter("x", shorter),
              FailsWith("takes 2 Shapes, but is given 1 field"));
  EXPECT_THAT(
      pairs.Filter("x",
                   [](Floats, Random& random) { return random.Below(2) == 0; }),
      FailsWith("cannot draw", "Shuffle and Take"));
}

TEST(Split, WarnsOfAbsoluteKeys) {
  const auto warnings = [](const std::string& folder,
                           const KeyFunction& group = {}) {
    const Dataset data =
        FromVector(std::vector{1, 2}, {.keys = {folder + "a", folder + "b"}});
    return Unwrap(data.Split({.group = group}).kept.Open()).report().warnings;
  };
  for (const char* folder : {"/data/", "C:/data/", "s3://data/"}) {
    EXPECT_THAT(warnings(folder), ElementsAre(HasSubstr("absolute paths")));
  }
  EXPECT_THAT(warnings("data/"), ElementsAre());
  EXPECT_THAT(
      warnings("/data/",
               [](std::string_view key) { return std::string(key.substr(6)); }),
      ElementsAre());
}

}  // namespace
}  // namespace shapeline::testing
