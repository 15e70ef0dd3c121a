#include "shapeline/ops/internal/identity_text.h"

#include <array>
#include <charconv>
#include <utility>

namespace shapeline::internal {

OpTraits WithIdentity(OpIdentity identity, OpTraits traits) {
  traits.identity = std::move(identity.identity);
  traits.options = std::move(identity.options);
  traits.limits = std::move(identity.limits);
  return traits;
}

namespace identity_text {
namespace {

std::string ToChars(auto... arguments) {
  std::array<char, 32> text;
  return {
      text.data(),
      std::to_chars(text.data(), text.data() + text.size(), arguments...).ptr};
}

}  // namespace

std::string Joined(const std::vector<std::string>& items,
                   std::string_view separator) {
  std::string text;
  for (const std::string& item : items) {
    if (!text.empty() && !item.empty()) text += separator;
    text += item;
  }
  return text;
}

std::string Call(std::string_view name, const std::vector<std::string>& items) {
  return std::string(name) + '(' + Joined(items, ", ") + ')';
}

std::string If(bool condition, std::string item) {
  return condition ? std::move(item) : std::string();
}

std::string Rounded(double value, int digits) {
  return ToChars(value, std::chars_format::general, digits);
}

std::string Exact(float value) { return ToChars(value); }
std::string Exact(double value) { return ToChars(value); }

std::string TypeName(DType dtype) {
  switch (dtype) {
    case DType::kU8:
      return "u8";
    case DType::kI8:
      return "i8";
    case DType::kU16:
      return "u16";
    case DType::kI16:
      return "i16";
    case DType::kU32:
      return "u32";
    case DType::kI32:
      return "i32";
    case DType::kU64:
      return "u64";
    case DType::kI64:
      return "i64";
    case DType::kF32:
      return "f32";
    case DType::kF16:
      return "f16";
    case DType::kBF16:
      return "bf16";
    case DType::kBool:
      return "bool";
    case DType::kString:
      break;
  }
  return "string";
}

std::string ShapeText(const Shape& shape) {
  std::vector<std::string> extents;
  for (const int64_t extent : shape) {
    extents.push_back(extent == kAny ? "any" : std::to_string(extent));
  }
  return '[' + Joined(extents, ", ") + ']';
}

std::string Integer(std::string_view name, int64_t value) {
  return std::string(name) + '=' + std::to_string(value);
}

std::string Integer(std::string_view name, int64_t value, int64_t usual) {
  return If(value != usual, Integer(name, value));
}

std::string RoundedItem(std::string_view name, double value) {
  return std::string(name) + '=' + Rounded(value);
}

std::string RoundedItem(std::string_view name, double value, double usual) {
  return If(value != usual, RoundedItem(name, value));
}

}  // namespace identity_text
}  // namespace shapeline::internal
