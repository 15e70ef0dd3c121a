#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace shapeline {

// The names of some fields, written as "audio" or as {"lr", "hr"}.
class Fields {
 public:
  Fields() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  Fields(const char* name) : names_{name} {}
  Fields(std::string_view name) : names_{std::string(name)} {}
  Fields(std::string name) : names_{std::move(name)} {}
  Fields(std::vector<std::string> names) : names_(std::move(names)) {}
  // NOLINTEND(google-explicit-constructor)
  Fields(std::initializer_list<std::string_view> names)
      : names_(names.begin(), names.end()) {}

  const std::vector<std::string>& names() const { return names_; }

 private:
  std::vector<std::string> names_;
};

}  // namespace shapeline
