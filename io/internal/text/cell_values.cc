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

template <typename Number>
void AppendBytes(Number number, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof(number));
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

absl::StatusOr<int64_t> ParseInteger(std::string_view cell,
                                     const ManifestColumn& column,
                                     bool decimal_comma) {
  // Tables of floats write 3.0, but 3.000 may be three thousand.
  const size_t end =
      std::min(cell.find(decimal_comma ? ',' : '.'), cell.size());
  const std::string_view fraction = cell.substr(std::min(end + 1, cell.size()));
  int64_t value = 0;
  if (!absl::SimpleAtoi(std::string(cell.substr(0, end)), &value) ||
      fraction.size() == 3 ||
      fraction.find_first_not_of('0') != std::string::npos) {
    return BadData("expected a whole number in plain digits, but found ",
                   ShowText(cell));
  }
  if (column.range &&
      (value < column.range->begin || value >= column.range->end)) {
    return BadData(value, " is outside the `range` ", *column.range);
  }
  return value;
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

absl::Status AppendNumber(std::string_view text, const ManifestColumn& column,
                          bool decimal_comma, Counts& counts,
                          std::string& bytes) {
  if (DTypeOf(column.type) == DType::kI64) {
    SL_ASSIGN_OR_RETURN(const int64_t value,
                        ParseInteger(text, column, decimal_comma));
    AppendBytes(value, bytes);
  } else {
    SL_ASSIGN_OR_RETURN(const float value,
                        ParseNumber(text, decimal_comma, counts));
    AppendBytes(value, bytes);
  }
  return absl::OkStatus();
}

// "[1, 2]" as from JSON and Python, "[1 2]" as from NumPy, or "1 2". Without
// brackets, "1,5" may be one number.
absl::Status AppendList(std::string_view cell, const ManifestColumn& column,
                        bool decimal_comma, Counts& counts,
                        std::string& bytes) {
  constexpr char kSpace[] = " \t\n";
  const auto trim = [&](std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
    return text.substr(0, text.find_last_not_of(kSpace) + 1);
  };
  cell = trim(cell);
  const bool brackets = cell.starts_with('[') && cell.ends_with(']');
  if (brackets) cell = trim(cell.substr(1, cell.size() - 2));
  const bool commas = cell.find(',') != std::string_view::npos;
  if (commas && !brackets && !decimal_comma) {
    return BadData("expected a list such as [1, 2] or 1 2, but found ",
                   ShowText(cell),
                   "; for 1,5 as one number, see `decimal_comma`");
  }
  for (int64_t index = 0; !cell.empty(); ++index) {
    const size_t end = std::min(
        commas && brackets ? cell.find(',') : cell.find_first_of(kSpace),
        cell.size());
    const absl::Status added =
        AppendNumber(trim(cell.substr(0, end)), column,
                     decimal_comma && !brackets, counts, bytes);
    if (!added.ok()) return WithContext(Cat("element ", index), added);
    cell = trim(cell.substr(std::min(end + 1, cell.size())));
  }
  return absl::OkStatus();
}

}  // namespace

DType DTypeOf(ColumnType type) {
  using enum ColumnType;
  return type == kInteger || type == kIntegerList ? DType::kI64
         : type == kNumber || type == kNumberList ? DType::kF32
                                                  : DType::kString;
}

bool IsList(ColumnType type) {
  return type == ColumnType::kIntegerList || type == ColumnType::kNumberList;
}

bool KeepsDigits(std::string_view number, float value) {
  if (number.find_first_of("xX") != std::string::npos) {
    double exact = 0;
    return absl::SimpleAtod({number.data(), number.size()}, &exact) &&
           exact == value;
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

absl::StatusOr<float> ParseNumber(std::string_view cell, bool decimal_comma,
                                  Counts& counts) {
  const char point = decimal_comma ? ',' : '.';
  const bool other_point =
      cell.find(decimal_comma ? '.' : ',') != std::string::npos;
  std::string digits(cell);
  std::ranges::replace(digits, point, '.');
  float value = 0;
  if (!other_point && absl::SimpleAtof(digits, &value) &&
      std::isfinite(value)) {
    if (!KeepsDigits(digits, value))
      counts.Add("numbers that lost digits as f32");
    return value;
  }
  return BadData("expected a finite number such as 1234", point,
                 "5, but found ", ShowText(cell),
                 other_point ? "; see `decimal_comma`" : "");
}

absl::StatusOr<std::string> CellValue(std::string cell,
                                      const ManifestColumn& column,
                                      bool decimal_comma, Counts& counts) {
  if (column.type == ColumnType::kText) return cell;
  if (column.type == ColumnType::kPath)
    return PathValue(std::move(cell), column);
  std::string bytes;
  SL_RETURN_IF_ERROR(
      IsList(column.type)
          ? AppendList(cell, column, decimal_comma, counts, bytes)
          : AppendNumber(cell, column, decimal_comma, counts, bytes));
  return bytes;
}

}  // namespace shapeline::internal
