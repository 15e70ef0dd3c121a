#include "shapeline/cli/index.h"

#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "shapeline/cli/count_of.h"
#include "shapeline/cli/printable.h"

namespace shapeline::cli {
namespace {

void PrintIndex(const ShardIndexReport& index, bool keeps_texts) {
  std::vector<std::string> kinds;
  if (index.audio > 0) kinds.push_back(CountOf(index.audio, "audio file"));
  if (index.images > 0) kinds.push_back(CountOf(index.images, "image"));
  if (index.arrays > 0) kinds.push_back(CountOf(index.arrays, "array"));
  if (index.texts > 0) kinds.push_back(CountOf(index.texts, "text"));
  if (keeps_texts && index.texts > 0) {
    absl::StrAppend(&kinds.back(), " (", index.kept_texts, " kept)");
  }
  if (index.others > 0) {
    kinds.push_back(absl::StrCat(index.others,
                                 " that no decoder accepts, such as \"",
                                 Printable(index.first_other), "\""));
  }
  std::cout << Printable(index.sidecar) << ": "
            << (kinds.empty() ? "no files" : absl::StrJoin(kinds, ", ")) << '\n'
            << std::flush;
}

}  // namespace

absl::StatusOr<Json> Index(const IndexFlags& flags) {
  WriteShardIndexOptions options = flags.options;
  options.progress = [&](const ShardIndexReport& index) {
    PrintIndex(index, flags.options.text_bytes > 0);
  };
  Json shards = Json::array();
  std::map<std::string, std::string> owners;  // By sidecar.
  for (const std::string& pattern : flags.shards) {
    // A shell's `shards/*` also matches what the last run wrote.
    if (pattern.ends_with(".slindex")) continue;
    const auto written = WriteShardIndex(pattern, options);
    if (!written.ok()) {
      return absl::Status(written.status().code(),
                          absl::StrReplaceAll(written.status().message(),
                                              {{"`out`", "--out"}}));
    }
    for (const ShardIndexReport& index : *written) {
      const std::string& owner =
          owners.emplace(index.sidecar, index.shard).first->second;
      if (owner != index.shard) {
        return absl::InvalidArgumentError(absl::StrCat(
            "\"", owner, "\" and \"", index.shard,
            "\" have one name; index each with an --out of its own"));
      }
      shards.push_back({{"shard", index.shard},
                        {"sidecar", index.sidecar},
                        {"audio", index.audio},
                        {"images", index.images},
                        {"arrays", index.arrays},
                        {"texts", index.texts},
                        {"kept_texts", index.kept_texts},
                        {"others", index.others}});
    }
  }
  if (shards.empty()) {
    return absl::InvalidArgumentError(
        "name the archives, and not their sidecars");
  }
  return Json{{"shards", shards}};
}

}  // namespace shapeline::cli
