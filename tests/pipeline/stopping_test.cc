// Waiting with a timeout, Close and fork(), for datasets and streams alike.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <set>
#include <thread>

#include "shapeline/pipeline/stream.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

using std::chrono::milliseconds;

// Holds up one record's function until it is opened.
struct Gate {
  int64_t Pass(int64_t index) {
    if (index != 1) return index;
    entered = true;
    entered.notify_all();
    open.wait(false);
    left = true;
    return index;
  }
  void Open() {
    open = true;
    open.notify_all();
  }

  std::atomic<bool> entered = false;
  std::atomic<bool> open = false;
  std::atomic<bool> left = false;
};

template <typename Data>
class Stopping : public ::testing::Test {
 protected:
  // Of 3 batches. Without room to prefetch, no two are loaded together.
  template <typename Function>
  static auto OpenWith(Function function) {
    const LoaderOptions options = {.threads = 2, .prefetch_bytes = 0};
    if constexpr (std::is_same_v<Data, Stream>) {
      return Unwrap(RangeStream(3).Map("index", function).Open(options));
    } else {
      return Unwrap(Range(3).Map("index", function).Open(options));
    }
  }

  auto OpenGated() {
    return OpenWith([this](int64_t index) { return gate.Pass(index); });
  }

  Gate gate;
};

using Kinds = ::testing::Types<Dataset, Stream>;
TYPED_TEST_SUITE(Stopping, Kinds, );

absl::Status NextStatus(Epoch& epoch) {
  return epoch.Next().value_or(absl::OutOfRangeError("the end")).status();
}

TYPED_TEST(Stopping, WaitsForABatchWithATimeoutAndLosesNone) {
  auto loader = this->OpenGated();
  Epoch epoch = loader.NextEpoch();
  EXPECT_THAT(NextStatus(epoch), IsOk());
  EXPECT_FALSE(epoch.WaitFor(milliseconds(0)));
  EXPECT_FALSE(epoch.WaitFor(milliseconds(5)));
  this->gate.Open();
  for (const char* key : {"1", "2"}) {
    EXPECT_TRUE(epoch.WaitFor(std::chrono::nanoseconds::max()));
    EXPECT_TRUE(epoch.WaitFor(milliseconds(0)));
    EXPECT_THAT(Unwrap(epoch.Next().value_or(absl::UnknownError(""))).keys(),
                ElementsAre(key));
  }
  EXPECT_TRUE(epoch.WaitFor(std::chrono::minutes(1)));
  EXPECT_FALSE(epoch.Next());
  EXPECT_EQ(loader.report().batches, 3);
}

TYPED_TEST(Stopping, ClosesFromAnotherThreadWhileTheConsumerWaits) {
  auto loader = this->OpenGated();
  Epoch epoch = loader.NextEpoch();
  EXPECT_THAT(NextStatus(epoch), IsOk());
  std::jthread closer([&] {
    this->gate.entered.wait(false);
    loader.Close();
    EXPECT_TRUE(this->gate.left);
  });
  // The consumer is let go while the function still runs.
  EXPECT_TRUE(absl::IsCancelled(NextStatus(epoch)));
  this->gate.Open();
  closer.join();
  loader.Close();
  EXPECT_THAT(loader.NextEpoch().First(), FailsWith("closed"));
  EXPECT_EQ(loader.report().batches, 1);
}

TYPED_TEST(Stopping, ClosesFromItsOwnFunction) {
  std::function<void()> close;
  auto loader = this->OpenWith([&](int64_t index) {
    close();
    return index;
  });
  close = [&] { loader.Close(); };
  EXPECT_TRUE(absl::IsCancelled(ReadEpoch(loader).status()));
}

// Whether `body` returns true in a forked child, and does not hang there.
bool HoldsInAChild(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TYPED_TEST(Stopping, GivesAForkedChildAnErrorInMidEpochAndLetsItDropAll) {
  auto loader = std::optional(this->OpenGated());
  Epoch epoch = loader->NextEpoch();
  Epoch::Item first = epoch.Next();
  this->gate.entered.wait(false);
  const auto is_fork_error = ::testing::Matches(FailsWith("forked"));
  for (const bool uses : {true, false}) {
    EXPECT_TRUE(HoldsInAChild([&] {
      const bool refused =
          !uses || (is_fork_error(NextStatus(epoch)) &&
                    is_fork_error(loader->NextEpoch().First()));
      loader->Close();
      epoch = Epoch(nullptr);
      first.reset();
      loader.reset();
      return refused;
    }));
  }
  this->gate.Open();
  EXPECT_THAT(NextStatus(epoch), IsOk());
}

TYPED_TEST(Stopping, WorksInAChildThatWasForkedBetweenEpochs) {
  this->gate.Open();
  auto loader = this->OpenGated();
  const Strings keys = NextKeys(loader);
  EXPECT_TRUE(HoldsInAChild([&] { return NextKeys(loader) == keys; }));
}

TEST(Stream, SharesItsThreadsBetweenAllStages) {
  for (const int threads : {1, 3}) {
    std::mutex mutex;
    std::set<std::thread::id> seen;
    const auto note = [&](int64_t index) {
      const std::lock_guard lock(mutex);
      seen.insert(std::this_thread::get_id());
      return index;
    };
    // Each record becomes more than a stage can hold.
    const auto spread = [](int64_t, View<int64_t, 20>) {};
    Stream stream = RangeStream(kUnbounded).Map("index", spread).Unbatch();
    for (int stage = 0; stage < 6; ++stage) stream = stream.Map("index", note);
    EXPECT_EQ(ReadRows(stream.Take(300), {.threads = threads}).size(), 300);
    EXPECT_LE(seen.size(), threads);
  }
}

}  // namespace
}  // namespace shapeline::testing
