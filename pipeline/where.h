#pragma once

#include <source_location>

namespace shapeline {

// The line of the user's code that added a stage or a layer, for messages.
using Where = std::source_location;

}  // namespace shapeline
