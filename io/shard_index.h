#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/storage/options.h"

namespace shapeline {

// What went into one archive's sidecar.
struct ShardIndexReport {
  std::string shard;
  std::string sidecar;
  // Numbers of members.
  int64_t audio = 0;
  int64_t images = 0;
  int64_t arrays = 0;
  int64_t texts = 0;
  // Those of the texts that it holds a copy of.
  int64_t kept_texts = 0;
  // Members that no decoder accepts, and the name of the first. Open reads such
  // a member if a graph decodes it, and reports the cause.
  int64_t others = 0;
  std::string first_other = {};
};

struct WriteShardIndexOptions {
  // A local folder for the sidecars, which keep their paths below the pattern's
  // fixed folders. By default each goes beside its archive, so URLs need one.
  std::string out = {};
  // Texts of up to this size, at most 1000, are copied into the sidecar, so
  // that Open can tokenize or filter transcripts without requests. A loader
  // then holds them all in memory.
  int64_t text_bytes = 0;
  // 0 for one for each CPU.
  int threads = 0;
  StorageOptions storage = {};
  // Called on the caller's thread after each sidecar is written.
  std::function<void(const ShardIndexReport&)> progress = {};
};

// Writes a sidecar, `NAME.slindex`, for each tar or zip archive that `pattern`
// matches, as in ReadShards. It lists the members, and what the decoders learn
// from their headers, for any graph. With it Open makes a few requests for an
// archive, and none for a record. Copy or upload it with its archive.
//
// A sidecar is replaced whole or not at all. Those before an error stay.
absl::StatusOr<std::vector<ShardIndexReport>> WriteShardIndex(
    const std::string& pattern, const WriteShardIndexOptions& options = {});

}  // namespace shapeline
