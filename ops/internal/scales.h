#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "shapeline/base/errors.h"
#include "shapeline/base/text.h"
#include "shapeline/pipeline/op.h"

namespace shapeline::internal {

// How many elements of each field make one step of a grid that they share.
class Scales {
 public:
  // Empty for all 1.
  explicit Scales(std::vector<int64_t> scales) : scales_(std::move(scales)) {}

  int64_t operator[](size_t field) const {
    return scales_.empty() ? 1 : scales_[field];
  }

  std::string ToString() const { return Join(scales_, ":"); }

  absl::Status Check(size_t fields) const {
    if (scales_.empty() ||
        (scales_.size() == fields && std::ranges::min(scales_) > 0)) {
      return absl::OkStatus();
    }
    return Invalid("`scales` needs one positive number for ",
                   fields == 1 ? "its " : "each of the ",
                   CountOf(static_cast<int64_t>(fields), "field"), ", but is {",
                   Join(scales_, ", "), '}');
  }

  // Checks that the fields' first `axes` extents are in the ratio of the
  // scales.
  absl::Status CheckRatio(const CheckCall& call, int axes) const {
    for (int axis = 0; axis < axes; ++axis) {
      const int64_t steps = call.extents[0][axis] / (*this)[0];
      for (size_t i = 0; i < call.extents.size(); ++i) {
        if (call.extents[i][axis] == steps * (*this)[i]) continue;
        return BadData("the sizes do not fit the scales: ", Sizes(call),
                       "; if they are off by rounding, put TrimToMultiple "
                       "before the crop");
      }
    }
    return absl::OkStatus();
  }

  // As `"lr" is [62, 90, 3] at scale 1 and "hr" is [250, 361, 3] at scale 4`.
  std::string Sizes(const CheckCall& call) const {
    std::string text;
    for (size_t i = 0; i < call.specs.size(); ++i) {
      text += Cat(i == 0 ? "" : " and ", Quote(call.specs[i].name), " is ",
                  call.extents[i]);
      if (!scales_.empty()) text += Cat(" at scale ", scales_[i]);
    }
    return text;
  }

 private:
  std::vector<int64_t> scales_;
};

}  // namespace shapeline::internal
