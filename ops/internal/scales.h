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
