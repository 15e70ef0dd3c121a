#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "shapeline/train/internal/step/step_plan.h"

namespace shapeline::nn::internal {

// The records that TrainerOptions::skip_bad has let pass, each counted once.
class SkipList {
 public:
  explicit SkipList(int64_t limit) : limit_(limit) {}

  // Adds them all; or, if that would be too many, none, and lists them with
  // `hint` at the end.
  absl::Status Admit(absl::Span<const BadRecord> bad_records,
                     std::string_view hint = {});

  std::vector<std::string> messages() const;

  // Each BadRecord::part but 0.
  const std::set<uint64_t>& parts() const { return parts_; }

 private:
  struct Entry {
    std::string message;
    int64_t parts = 0;
  };

  int64_t limit_;
  std::vector<Entry> entries_;
  std::map<uint64_t, size_t> places_;  // In `entries_`, by id.
  std::set<uint64_t> parts_;
};

}  // namespace shapeline::nn::internal
