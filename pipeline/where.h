#pragma once

#include <cstdint>
#include <source_location>
#include <string_view>

namespace shapeline {

// The line of the user's code that added a stage or a layer, for messages. It
// reads like a std::source_location, and converts to and from one.
class Where {
 public:
  constexpr Where() noexcept = default;

  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr Where(std::source_location location) noexcept
      : location_(location),
        file_(location.file_name()),
        line_(location.line()),
        column_(location.column()) {}

  // A line of another language, such as a binding's caller. One copy of each
  // file name is kept until the process ends.
  Where(std::string_view file, uint_least32_t line, uint_least32_t column = 0);

  // As a default argument, the caller's line.
  static constexpr Where current(
      std::source_location caller = std::source_location::current()) noexcept {
    return caller;
  }

  constexpr const char* file_name() const noexcept { return file_; }
  constexpr uint_least32_t line() const noexcept { return line_; }
  constexpr uint_least32_t column() const noexcept { return column_; }
  constexpr const char* function_name() const noexcept {
    return location_.function_name();
  }

  // Empty for a line of another language.
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr operator std::source_location() const noexcept { return location_; }

 private:
  std::source_location location_;
  const char* file_ = "";
  uint_least32_t line_ = 0;
  uint_least32_t column_ = 0;
};

}  // namespace shapeline
