#pragma once

#include <string>

#include "shapeline/cli/commands.h"

namespace shapeline::cli {

struct DecodeFlags {
  std::string file = {};
  std::string out = {};
  // 0 for the file's own.
  int rate = 0;
  int channels = 0;
  // For an image that loses its alpha channel: "drop", "white" or "black".
  std::string alpha = "drop";
  bool indices = false;
  std::string member = {};
};

// A flag that does not fit the file's kind gives kInvalidArgument.
absl::StatusOr<Json> Decode(const DecodeFlags& flags);

}  // namespace shapeline::cli
