// GoogleTest support for absl::Status and absl::StatusOr.
#pragma once

#include <gmock/gmock.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace shapeline::testing {

inline absl::Status StatusOf(const absl::Status& status) { return status; }

// Of an absl::StatusOr, a Dataset or a Model.
template <typename T>
absl::Status StatusOf(const T& result) {
  return result.status();
}

// EXPECT_THAT(dataset.Open(), IsOk());
MATCHER(IsOk, "is ok") {
  *result_listener << StatusOf(arg);
  return StatusOf(arg).ok();
}

// An error whose message holds all the given pieces.
template <typename... Pieces>
auto FailsWith(const Pieces&... pieces) {
  return ::testing::ResultOf(
      "the error",
      [](const auto& result) {
        return std::string(StatusOf(result).message());
      },
      ::testing::AllOf(::testing::Ne(""), ::testing::HasSubstr(pieces)...));
}

// The value. An error fails the test, by throwing.
template <typename T>
T Unwrap(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

}  // namespace shapeline::testing
