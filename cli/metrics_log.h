#pragma once

#include <cstdint>
#include <fstream>
#include <map>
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
  // It changes nothing yet, and refuses a file that it could not have written.
  static absl::StatusOr<MetricsLog> Open(const std::string& path);

  void AddStep(const nn::Progress& progress);
  void AddEvaluation(const nn::Progress& progress,
                     const std::map<std::string, double>& metrics);

  // The first failure to write, which is no reason to stop training.
  const absl::Status& status() const { return status_; }

  const std::vector<LoggedStep>& steps() const { return steps_; }

 private:
  // Where an earlier run's line starts.
  struct Line {
    int64_t step;
    bool evaluation;
    uintmax_t offset;
  };

  absl::Status Read();
  void Append(const nn::Progress& progress,
              const nlohmann::ordered_json& values);
  void DropLinesAfterCheckpoint(const nn::Progress& progress);

  std::string path_;
  std::vector<Line> earlier_;
  uintmax_t valid_bytes_ = 0;
  std::vector<LoggedStep> steps_;
  std::ofstream file_;
  absl::Status status_;
};

}  // namespace shapeline::cli
