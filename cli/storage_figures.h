// What a command has asked of storage, in words and as JSON.
#pragma once

#include <string>

#include "shapeline/cli/commands.h"
#include "shapeline/storage/options.h"

namespace shapeline::cli {

std::string StorageInWords(const StorageCounts& counts);
Json StorageJson(const StorageCounts& counts);

}  // namespace shapeline::cli
