#include "shapeline/io/internal/text/cell_values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "shapeline/base/errors.h"
#include "shapeline/io/internal/text/line_reader.h"

namespace shapeline::internal {
namespace {

std::string BytesOfNumber(auto number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

absl::StatusOr<std::string> PathValue(std::string cell,
                                      const ManifestColumn& column) {
  if (cell.empty() || cell.find('\0') != std::string::npos) {
    return BadData("expected a path, but found ", ShowText(cell));
  }
  if (cell.ends_with('|')) {
    return BadData("expected a path, but found the command ", ShowText(cell),
                   ", which is never run; name the file itself");
  }
  std::ranges::replace(cell, '\\', '/');
  return absl::StrReplaceAll(column.pattern, {{"{}", cell}});
}

absl::StatusOr<std::string> IntegerValue(const std::string& cell,
                                         const ManifestColumn& column,
                                         char point) {
  // Tables of floats write 3.0, but 3.000 may be three thousand.
  const size_t end = std::min(cell.find(point), cell.size());
  const std::string fraction = cell.substr(std::min(end + 1, cell.size()));
  int64_t value = 0;
  if (!absl::SimpleAtoi(cell.substr(0, end), &value) || fraction.size() == 3 ||
      fraction.find_first_not_of('0') != std::string::npos) {
    return BadData("expected a whole number in plain digits, but found ",
                   ShowText(cell));
  }
  if (column.range &&
      (value < column.range->begin || value >= column.range->end)) {
    return BadData(value, " is outside the `range` ", *column.range);
  }
  return BytesOfNumber(value);
}

// Without leading zeros, or zeros that end a fraction.
std::string SignificantDigits(std::string_view number) {
  number = number.substr(0, number.find_first_of("eE"));
  if (number.find('.') != std::string_view::npos) {
    number = number.substr(0, number.find_last_not_of("0 \t") + 1);
  }
  std::string digits;
  for (const char c : number) {
    if (c >= (digits.empty() ? '1' : '0') && c <= '9') digits += c;
  }
  return digits;
}

// Whether `value`, printed with as many digits as `number` has, gives it back.
bool KeepsDigits(const std::string& number, float value) {
  if (number.find_first_of("xX") != std::string::npos) {
    double exact = 0;
    return absl::SimpleAtod(number, &exact) && exact == value;
  }
  const std::string digits = SignificantDigits(number);
  const int count = static_cast<int>(digits.size());
  if (count == 0 ||
      (count <= std::numeric_limits<float>::digits10 && std::isnormal(value))) {
    return true;
  }
  std::array<char, 160> text;  // No float has that many digits.
  const auto [end, error] =
      std::to_chars(text.data(), text.data() + text.size(), std::abs(value),
                    std::chars_format::scientific, count - 1);
  if (error != std::errc()) return false;
  std::string printed(text.data(), std::find(text.data(), end, 'e'));
  std::erase(printed, '.');
  return printed == digits;
}

absl::StatusOr<std::string> NumberValue(const std::string& cell, char point,
                                        Counts& counts) {
  const bool other_point =
      cell.find(point == '.' ? ',' : '.') != std::string::npos;
  std::string digits = cell;
  std::ranges::replace(digits, point, '.');
  float value = 0;
  if (!other_point && absl::SimpleAtof(digits, &value) &&
      std::isfinite(value)) {
    if (!KeepsDigits(digits, value))
      counts.Add("numbers that lost digits as f32");
    return BytesOfNumber(value);
  }
  return BadData("expected a finite number such as 1234", point,
                 "5, but found ", ShowText(cell),
                 other_point ? "; see `decimal_comma`" : "");
}

}  // namespace

DType DTypeOf(ColumnType type) {
  return type == ColumnType::kInteger  ? DType::kI64
         : type == ColumnType::kNumber ? DType::kF32
                                       : DType::kString;
}

absl::StatusOr<std::string> CellValue(std::string cell,
                                      const ManifestColumn& column,
                                      bool decimal_comma, Counts& counts) {
  const char point = decimal_comma ? ',' : '.';
  switch (column.type) {
    case ColumnType::kPath:
      return PathValue(std::move(cell), column);
    case ColumnType::kInteger:
      return IntegerValue(cell, column, point);
    case ColumnType::kNumber:
      return NumberValue(cell, point, counts);
    case ColumnType::kText:
      break;
  }
  return cell;
}

}  // namespace shapeline::internal
