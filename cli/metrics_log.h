#pragma once

#include <cstdint>
#include <cstdio>
#include <fstream>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/train/fit_options.h"

namespace shapeline::cli {

struct LoggedStep {
  int64_t step = 0;
  double train_loss = 0;
  double step_loss = 0;
};

// A run's metrics.jsonl, as docs/formats.md describes it. It goes on from what
// an earlier run in the folder wrote, up to that run's last checkpoint.
class MetricsLog {
 public:
  // It writes nothing yet, and refuses a file that it could not have written.
  // It locks the file, since a run goes on to write here after Fit has unlocked
  // the folder.
  static absl::StatusOr<MetricsLog> Open(const std::string& path);

  void AddStep(const nn::Progress& progress);
  void AddValidation(const nn::Progress& progress,
                     const std::map<std::string, double>& metrics);
  void AddEvaluation(const nn::Progress& progress,
                     const std::map<std::string, double>& metrics);

  // The first failure to write, which is no reason to stop training.
  const absl::Status& status() const { return status_; }

  const std::vector<LoggedStep>& steps() const { return steps_; }
  const std::vector<nn::Validation>& validations() const {
    return validations_;
  }

 private:
  // In their order within a step.
  enum class Kind : uint8_t { kStep, kValidation, kEvaluation };

  // Where an earlier run's line starts.
  struct Line {
    int64_t step;
    Kind kind;
    uintmax_t offset;
  };

  absl::Status Lock();
  absl::Status Read();
  // Throws if it is no line of ours.
  Kind ReadLine(const nlohmann::ordered_json& line);
  void Append(Kind kind, const nn::Progress& progress,
              const nlohmann::ordered_json& values);
  void DropLinesAfterCheckpoint(Kind first, const nn::Progress& progress);

  std::string path_;
  std::vector<Line> earlier_;
  uintmax_t valid_bytes_ = 0;
  std::vector<LoggedStep> steps_;
  std::vector<nn::Validation> validations_;
  std::shared_ptr<std::FILE> lock_;
  std::ofstream file_;
  absl::Status status_;
};

}  // namespace shapeline::cli
