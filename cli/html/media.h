// Images and audio inside a page.
#pragma once

#include "absl/status/statusor.h"
#include "shapeline/cli/html/markup.h"
#include "shapeline/pipeline/tensor.h"

namespace shapeline::cli {

// The longest that a player plays.
inline constexpr int kPlayedSeconds = 20;

// Of [height, width, 1 to 4 channels]. Values from 0 to 1 or to 255 keep their
// brightness; any others are stretched to fit.
absl::StatusOr<Html> Picture(View<const float, kAny, kAny, kAny> pixels);

// Of [steps, features], with time across and the first feature at the bottom.
absl::StatusOr<Html> HeatMap(View<const float, kAny, kAny> values);

// Of [samples, channels]: the first channel's outline, and a player of it that
// is turned down if it would clip.
absl::StatusOr<Html> Player(View<const float, kAny, kAny> samples, int rate);

}  // namespace shapeline::cli
