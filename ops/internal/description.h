#pragma once

#include <string>
#include <string_view>

#include "shapeline/base/errors.h"

namespace shapeline::internal {

// Writes what Op::Describe returns, as "Slice(begin=1, end=-1)". That text is
// for people, and may be reworded; identities.h has the one that may not.
class Description {
 public:
  explicit Description(std::string_view name) : text_(Cat(name, '(')) {}

  template <typename Value>
  Description& Add(std::string_view option, const Value& value) {
    return Flag(Cat(option, '=', value), true);
  }

  // Leaves out an option that has its standard value.
  template <typename Value, typename Standard>
  Description& Add(std::string_view option, const Value& value,
                   const Standard& standard) {
    return value == standard ? *this : Add(option, value);
  }

  Description& Flag(std::string_view option, bool set) {
    if (set) text_.append(text_.ends_with('(') ? "" : ", ").append(option);
    return *this;
  }

  std::string str() const { return text_ + ')'; }

 private:
  std::string text_;
};

}  // namespace shapeline::internal
