// The options for padding, which the stages that batch have in common.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/pipeline/stage_options.h"

namespace shapeline::internal {

struct Padding {
  template <typename Options>
  static Padding Of(const Options& options) {
    return {options.pad_values, options.pad_left, options.pad_to_multiple,
            options.masks};
  }

  // For display text: each option that is set, after a comma.
  std::string Describe() const;

  PadValues values = {};
  bool left = false;
  int64_t multiple = 1;
  Masks masks = {};
};

// A field that is added after the others.
struct Mask {
  int field = 0;
  std::vector<int> axes = {};  // Of that field's records.
};

// The spec rule, for a spec that has its row axis.
absl::StatusOr<std::vector<Mask>> PaddingSpec(Spec& spec,
                                              const Padding& padding);

// Rounds a length up to a multiple. An axis that is `times` another stays so.
inline int64_t RoundUp(int64_t length, int64_t multiple, int64_t times = 1) {
  const int64_t unit = multiple * times;
  if (multiple == 1 || length > kUnbounded - unit) return length;
  return (length + unit - 1) / unit * unit;
}

}  // namespace shapeline::internal
