#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace shapeline {

// A position in a loader's batches. It is the same on every rank, and resumes
// with any number of threads and ranks.
struct LoaderState {
  uint64_t seed = 0;
  int64_t epoch = 0;
  // The batches of that epoch that all ranks together have consumed.
  int64_t consumed = 0;
  uint64_t graph_fingerprint = 0;
  uint64_t data_fingerprint = 0;
  // Of the options that `graph_fingerprint` leaves out. It is 0 in a state of
  // format version 1, and Resume then does not compare it.
  uint64_t options_fingerprint = 0;

  // One line of ASCII, with a format version and a checksum.
  std::string Serialize() const;
  static absl::StatusOr<LoaderState> Parse(std::string_view text);

  // A state equals its copy in format version 1, so `options_fingerprint` is
  // left for Resume to compare.
  bool operator==(const LoaderState& other) const {
    return seed == other.seed && epoch == other.epoch &&
           consumed == other.consumed &&
           graph_fingerprint == other.graph_fingerprint &&
           data_fingerprint == other.data_fingerprint;
  }
};

}  // namespace shapeline
