#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "shapeline/storage/options.h"

namespace shapeline::cli {

// For a path that is written to, or that holds a run.
inline std::string CheckIsLocal(const std::string& path) {
  return path.find("://") == std::string::npos
             ? ""
             : "expected a local path, but found a URL";
}

inline void AddStorageOptions(CLI::App& command, StorageOptions& storage) {
  // All the loaders of one command see one listing, and a URL's secrets.
  storage.listing_cache = ListingCache();
  CLI::Option* const cache =
      command
          .add_option("--disk-cache", storage.disk_cache,
                      "Keep what is fetched from URLs here, for later epochs "
                      "and runs")
          ->type_name("DIR")
          ->check(CheckIsLocal);
  command
      .add_option("--disk-cache-size", storage.disk_cache_bytes,
                  "Its limit; by default 64GiB")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true))
      ->check(CLI::PositiveNumber)
      ->needs(cache);
}

}  // namespace shapeline::cli
