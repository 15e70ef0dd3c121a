#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

namespace shapeline::internal {

// One thread's time in each stage, without the stages that it calls. Reading
// the clock would dominate tiny records, so only a sample of those is timed.
class StageClock {
 public:
  using Clock = std::chrono::steady_clock;

  // Charges its lifetime to a stage.
  class Scope {
   public:
    Scope(StageClock* clock, int stage)
        : clock_(clock != nullptr && clock->timing_ ? clock : nullptr) {
      if (clock_ != nullptr) outer_ = clock_->SwitchTo(stage);
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      if (clock_ != nullptr) clock_->SwitchTo(outer_);
    }

   private:
    StageClock* clock_;
    int outer_ = -1;
  };

  explicit StageClock(int stages) : seconds_(stages) {}

  void BeginRecord() {
    timing_ = --until_sample_ <= 0;
    if (timing_) record_start_ = Clock::now();
  }

  void EndRecord() {
    if (!timing_) return;
    const bool tiny = Clock::now() - record_start_ < kTinyRecord;
    weight_ = until_sample_ = tiny ? kSampleEvery : 1;
  }

  std::vector<double>& seconds() { return seconds_; }

 private:
  static constexpr std::chrono::microseconds kTinyRecord{5};
  static constexpr int kSampleEvery = 31;

  // Returns the stage that was running.
  int SwitchTo(int stage) {
    const Clock::time_point now = Clock::now();
    const int previous = running_;
    if (previous >= 0) {
      seconds_[previous] +=
          weight_ * std::chrono::duration<double>(now - since_).count();
    }
    running_ = stage;
    since_ = now;
    return previous;
  }

  std::vector<double> seconds_;
  bool timing_ = false;
  int until_sample_ = 0;
  int weight_ = 1;
  int running_ = -1;
  Clock::time_point since_;
  Clock::time_point record_start_;
};

}  // namespace shapeline::internal
