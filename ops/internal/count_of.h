#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "shapeline/base/errors.h"

namespace shapeline::internal {

// "1 field" or "2 fields". The plural is `one` and an s, unless it is given.
inline std::string CountOf(int64_t count, std::string_view one,
                           std::string_view many = {}) {
  if (count == 1) return Cat("1 ", one);
  return many.empty() ? Cat(count, ' ', one, 's') : Cat(count, ' ', many);
}

}  // namespace shapeline::internal
