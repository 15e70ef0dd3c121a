#pragma once

#include <string>
#include <vector>

#include "shapeline/cli/commands.h"
#include "shapeline/io/shard_index.h"

namespace shapeline::cli {

struct IndexFlags {
  // Archives, folders of them, or patterns.
  std::vector<std::string> shards = {};
  WriteShardIndexOptions options = {};
};

absl::StatusOr<Json> Index(const IndexFlags& flags);

}  // namespace shapeline::cli
