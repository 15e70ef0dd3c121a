#pragma once

#include <optional>
#include <string_view>

namespace shapeline::recipes {

// For a metric of any recipe. It is empty for other names.
inline std::optional<bool> HigherIsBetter(std::string_view metric) {
  for (const char* name :
       {"accuracy", "psnr", "snr_gain_db", "mae_reduction"}) {
    if (metric == name) return true;
  }
  for (const char* name : {"loss", "wer", "cer", "mse", "mae"}) {
    if (metric == name) return false;
  }
  return std::nullopt;
}

}  // namespace shapeline::recipes
