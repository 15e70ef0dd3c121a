#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "shapeline/cli/commands.h"
#include "shapeline/pipeline/dtype.h"

namespace shapeline::cli {

struct DecodeFlags {
  std::string file = {};
  std::string out = {};
  // 0 for the file's own.
  int rate = 0;
  int channels = 0;
  // A segment of audio, in seconds.
  std::optional<double> start = {};
  std::optional<double> duration = {};
  // The height and width of an image's centre, or empty for all of it.
  std::vector<int64_t> crop = {};
  // For an image that loses its alpha channel: "drop", "white" or "black".
  std::string alpha = "drop";
  bool indices = false;
  std::string member = {};
  // For an array. By default f32.
  std::optional<DType> dtype = {};
};

// The types that an .npy file can hold, by name.
std::map<std::string, DType> NpyTypes();

// A flag that does not fit the file's kind gives kInvalidArgument.
absl::StatusOr<Json> Decode(const DecodeFlags& flags);

}  // namespace shapeline::cli
