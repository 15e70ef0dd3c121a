// One libFuzzer program holds all targets, so that it is linked once.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "shapeline/io/read_limits.h"
#include "shapeline/pipeline/dataset.h"

namespace shapeline::fuzz {

using Seeds = std::vector<std::string>;

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
  // Valid inputs to start from.
  Seeds (*seeds)();
};

std::vector<Target> AudioTargets();
std::vector<Target> ImageTargets();
std::vector<Target> ArrayTargets();
std::vector<Target> TextTargets();
std::vector<Target> StoredTargets();
std::vector<Target> TokenTargets();
std::vector<Target> ArchiveTargets();

// Low, so that each run is quick.
inline constexpr ReadLimits kSmall = {.pixels = 1 << 16, .samples = 1 << 17};

// Aborts unless `holds`.
void Require(bool holds, std::string_view what);

// The path of a file in memory, which holds `bytes` until the next call.
const std::string& FileOf(std::string_view bytes);

// Loads an epoch, past bad records. No error may come from an exception.
void LoadAll(const Dataset& data);

// Loads the file whole, or through a window if `crop` is set.
void LoadMedia(const std::string& path, const OpPtr& decoder, bool crop);

}  // namespace shapeline::fuzz
