#include <nlohmann/json.hpp>

#include "shapeline/base/atomic_file.h"
#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/small_file.h"
#include "shapeline/ops/internal/statistics_rules.h"
#include "shapeline/ops/statistics.h"

namespace shapeline {
namespace internal {
namespace {

constexpr char kStatisticsKey[] = "shapeline_statistics";

absl::StatusOr<Statistics> ReadStatisticsFile(const std::string& path) {
  SL_ASSIGN_OR_RETURN(const std::string text, ReadSmallFile(path, 64));
  Statistics statistics;
  try {
    const auto json = nlohmann::json::parse(text);
    const int version = json.at(kStatisticsKey);
    if (version != 1) {
      return BadData("it has version ", version,
                     ", and this release reads version 1");
    }
    statistics = {json.at("mean"), json.at("stddev"), json.at("count")};
  } catch (const nlohmann::json::exception& error) {
    return BadData("expected UTF-8 JSON as SaveStatistics writes it: ",
                   Quote(error.what()));
  }
  SL_RETURN_IF_ERROR(CheckStatistics(statistics));
  return statistics;
}

}  // namespace
}  // namespace internal

absl::Status SaveStatistics(const std::string& path,
                            const Statistics& statistics) {
  SL_RETURN_IF_ERROR(internal::WithContext(
      internal::Quote(path), internal::CheckStatistics(statistics)));
  const nlohmann::ordered_json json = {{internal::kStatisticsKey, 1},
                                       {"count", statistics.count},
                                       {"mean", statistics.mean},
                                       {"stddev", statistics.stddev}};
  return internal::WriteAtomically(path, {json.dump(1), "\n"});
}

absl::StatusOr<Statistics> LoadStatistics(const std::string& path) {
  absl::StatusOr<Statistics> statistics = internal::ReadStatisticsFile(path);
  SL_RETURN_IF_ERROR(
      internal::WithContext(internal::Quote(path), statistics.status()));
  return statistics;
}

}  // namespace shapeline
