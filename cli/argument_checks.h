// Checks of an option's value. CLI11's own print the limits of a double, let
// NaN pass, and do not say what they expected.
#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdint>
#include <limits>
#include <sstream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace shapeline::cli {

inline std::string ExpectedButFound(const std::string& wanted,
                                    const std::string& text) {
  return absl::StrCat("expected ", wanted, ", but found ", text);
}

template <typename Number>
CLI::Validator InRange(const std::string& wanted, Number least,
                       Number most = std::numeric_limits<Number>::max()) {
  const auto check = [=](const std::string& text) {
    std::istringstream in(text);
    Number number = 0;
    const bool valid =
        (in >> number) && in.eof() && number >= least && number <= most;
    return valid ? "" : ExpectedButFound(wanted, text);
  };
  return {check, ""};
}

inline CLI::Validator Count() { return InRange<int64_t>("a whole number", 0); }

inline CLI::Validator PositiveCount() {
  return InRange<int64_t>("a whole number above 0", 1);
}

inline CLI::Validator CountBetween(int64_t least, int64_t most) {
  return InRange(absl::StrCat("a whole number from ", least, " to ", most),
                 least, most)
      .description(absl::StrCat(least, "..", most));
}

inline CLI::Validator NotNegative() { return InRange("a number from 0", 0.0); }

inline CLI::Validator AboveZero() {
  return InRange("a number above 0", std::numeric_limits<double>::min());
}

inline CLI::Validator OneOf(const std::vector<std::string>& values) {
  const auto check = [=](const std::string& text) {
    return std::ranges::count(values, text) > 0
               ? ""
               : ExpectedButFound("one of " + absl::StrJoin(values, ", "),
                                  text);
  };
  return {check, "{" + absl::StrJoin(values, ",") + "}"};
}

// A transform, which turns "4GiB" into a number.
inline CLI::Validator SizeInBytes() {
  const auto convert = [](std::string& text) {
    std::string bytes = text;
    if (!CLI::AsSizeValue(/*kb_is_1000=*/true)(bytes).empty() ||
        !PositiveCount()(bytes).empty()) {
      return ExpectedButFound("a size above 0, such as 500MB or 4GiB", text);
    }
    text = bytes;
    return std::string();
  };
  return {convert, "SIZE"};
}

// For a path that is written to, or that holds a run.
inline std::string CheckIsLocal(const std::string& path) {
  return path.find("://") == std::string::npos
             ? ""
             : "expected a local path, but found a URL";
}

}  // namespace shapeline::cli
