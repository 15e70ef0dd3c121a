#pragma once

#include <string>
#include <string_view>

namespace shapeline::cli {

// Valid UTF-8 that cannot steer a terminal or break a column. Control
// characters become \t, \n, \x1b or \u202e, but for those in `kept`; so do
// bytes that are not UTF-8.
std::string Printable(std::string_view text, std::string_view kept = "");

}  // namespace shapeline::cli
