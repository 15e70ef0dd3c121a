#pragma once

#include <cstdint>
#include <string>

namespace shapeline::cli {

// "1 step" or "2 steps". The plural is `one` and an s, unless it is given.
inline std::string CountOf(int64_t count, const std::string& one,
                           const std::string& many = "") {
  return std::to_string(count) + ' ' +
         (count == 1     ? one
          : many.empty() ? one + 's'
                         : many);
}

}  // namespace shapeline::cli
