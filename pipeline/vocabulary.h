#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace shapeline {

// Numbers a set of tokens from 0. It is a cheap immutable value.
class Vocabulary {
 public:
  // Token i gets id i. A token that appears twice is an error.
  static absl::StatusOr<Vocabulary> Create(std::vector<std::string> tokens);

  int32_t size() const { return static_cast<int32_t>(tokens().size()); }
  const std::vector<std::string>& tokens() const;
  std::optional<int32_t> Find(std::string_view token) const;

  bool operator==(const Vocabulary& other) const;

 private:
  struct Table;
  explicit Vocabulary(std::shared_ptr<const Table> table);

  std::shared_ptr<const Table> table_;
};

}  // namespace shapeline
