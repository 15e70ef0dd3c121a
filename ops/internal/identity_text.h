// The pieces that identities are written with. Their output is part of the
// loader state's format, so it is never changed. They use no operator<< and
// nothing else that writes for people.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include "shapeline/pipeline/op.h"

namespace shapeline::internal {

// As the members of OpTraits with these names.
struct OpIdentity {
  std::string identity;
  std::string options = {};
  std::string limits = {};
};

OpTraits WithIdentity(OpIdentity identity, OpTraits traits);

namespace identity_text {

// Empty items are left out.
std::string Joined(const std::vector<std::string>& items,
                   std::string_view separator);

// "name(a, b)", without the items that are empty.
std::string Call(std::string_view name, const std::vector<std::string>& items);

// `item`, or else an empty one.
std::string If(bool condition, std::string item);

// As printf's %g.
std::string Rounded(double value, int digits = 6);

// The shortest text that reads back as the same value.
std::string Exact(float value);
std::string Exact(double value);

std::string TypeName(DType dtype);
std::string ShapeText(const Shape& shape);

template <typename Integers>
std::string Listed(const Integers& values, std::string_view separator) {
  std::vector<std::string> items;
  items.reserve(values.end() - values.begin());
  for (const auto value : values) items.push_back(std::to_string(value));
  return Joined(items, separator);
}

// Each gives the item "name=value". With a `usual` value, which is the option's
// default in the release that added it, that value gives an empty item.
std::string Integer(std::string_view name, int64_t value);
std::string Integer(std::string_view name, int64_t value, int64_t usual);
std::string RoundedItem(std::string_view name, double value);
std::string RoundedItem(std::string_view name, double value, double usual);

// Unlike the others, it distinguishes -0 from 0.
template <std::floating_point T>
std::string ExactItem(std::string_view name, T value, T usual) {
  return If(Exact(value) != Exact(usual),
            std::string(name) + '=' + Exact(value));
}

// The text of OpTraits::options or limits. Since options at their usual values
// are left out, a new one can be added without changing it.
inline std::string Options(const std::vector<std::string>& items) {
  return Joined(items, ";");
}

}  // namespace identity_text
}  // namespace shapeline::internal
