#include "shapeline/cli/storage_figures.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "shapeline/cli/count_of.h"

namespace shapeline::cli {

std::string StorageInWords(const StorageCounts& counts) {
  return absl::StrFormat("%s, %.1f MiB, %s; threads waited %.1f s",
                         CountOf(counts.requests, "request"),
                         static_cast<double>(counts.bytes) / (1 << 20),
                         CountOf(counts.retries, "retry", "retries"),
                         counts.waited_seconds);
}

Json StorageJson(const StorageCounts& counts) {
  return {{"requests", counts.requests},
          {"bytes", counts.bytes},
          {"retries", counts.retries},
          {"waited_seconds", counts.waited_seconds}};
}

}  // namespace shapeline::cli
