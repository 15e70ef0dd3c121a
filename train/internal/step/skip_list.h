#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "shapeline/train/internal/step/step_plan.h"

namespace shapeline::nn::internal {

// The records that TrainerOptions::skip_bad has let pass, each counted once.
class SkipList {
 public:
  explicit SkipList(int64_t limit) : limit_(limit) {}

  // Adds them all; or, if that would be too many, none, and lists them.
  absl::Status Admit(absl::Span<const BadRecord> bad_records);

  const std::vector<std::string>& messages() const { return messages_; }

 private:
  int64_t limit_;
  std::set<uint64_t> records_;
  std::vector<std::string> messages_;
};

}  // namespace shapeline::nn::internal
