#include "shapeline/cli/scan.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <iostream>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "absl/strings/str_format.h"
#include "shapeline/cli/count_of.h"
#include "shapeline/cli/inspect_file.h"
#include "shapeline/cli/printable.h"
#include "shapeline/cli/progress_bar.h"
#include "shapeline/cli/remedies.h"
#include "shapeline/io/list_files.h"
#include "shapeline/pipeline/sources.h"

namespace shapeline::cli {
namespace {

// By FileKind.
constexpr std::array kKindNames = {"audio", "image", "array", "text", "other"};

// All valid files of one kind.
class KindSummary {
 public:
  void Add(const FileFacts& facts) {
    ++files_;
    for (const auto& [name, size] : facts.sizes) sizes_[name].push_back(size);
    for (const auto& [name, value] : facts.traits) ++traits_[name][value];
  }

  int64_t files() const { return files_; }

  Json Print(const char* kind) {
    std::cout << kind << ": " << CountOf(files_, "file") << '\n';
    Json json = {{"files", files_}};
    for (auto& [name, sizes] : sizes_) {
      std::ranges::sort(sizes);
      const double median =
          std::midpoint(sizes[(sizes.size() - 1) / 2], sizes[sizes.size() / 2]);
      const double total = std::accumulate(sizes.begin(), sizes.end(), 0.0);
      const int digits = name == "seconds" ? 3 : 0;
      std::cout << absl::StrFormat(
          "  %-10s  %.*f to %.*f, median %.*f, total %.*f\n", name, digits,
          sizes.front(), digits, sizes.back(), digits, median, digits, total);
      json[name] = {{"min", sizes.front()},
                    {"median", median},
                    {"max", sizes.back()},
                    {"total", total}};
    }
    for (const auto& [name, counts] : traits_) {
      std::cout << absl::StrFormat("  %-10s  %s\n", name, Commonest(counts));
      json[name] = counts;
    }
    return json;
  }

 private:
  using Tally = std::map<std::string, int64_t>;

  static std::string Commonest(const Tally& counts) {
    constexpr size_t kMostShown = 8;
    std::vector<std::pair<std::string, int64_t>> ranked(counts.begin(),
                                                        counts.end());
    std::ranges::sort(ranked, [](const auto& a, const auto& b) {
      return a.second != b.second ? a.second > b.second : a.first < b.first;
    });
    std::string text;
    for (size_t i = 0; i < std::min(ranked.size(), kMostShown); ++i) {
      text += absl::StrFormat("%s%s (%d)", i == 0 ? "" : ", ", ranked[i].first,
                              ranked[i].second);
    }
    if (ranked.size() <= kMostShown) return text;
    return text + absl::StrFormat(" and %d more", ranked.size() - kMostShown);
  }

  int64_t files_ = 0;
  std::map<std::string, std::vector<double>> sizes_;
  std::map<std::string, Tally> traits_;
};

// Calls `visit` with each path of a dataset, on a loader's threads. `count` is
// 0 if it is not known.
absl::Status ForEachPath(const Dataset& paths, const char* doing, int64_t count,
                         int threads,
                         const std::function<void(const std::string&)>& visit) {
  const auto step = [&](const std::string& path) {
    visit(path);
    return 0;
  };
  ProgressBar bar;
  absl::StatusOr<Loader> loader =
      paths.Map("path", step)
          .Batch(16)
          .Open({.threads = threads,
                 .index_cache = "",
                 .progress = [&](const OpenProgress& now) { bar.Show(now); }});
  if (!loader.ok()) return loader.status();
  OpenProgress files = {doing, 0, count};
  for (const absl::StatusOr<Batch>& batch : loader->NextEpoch()) {
    if (!batch.ok()) return batch.status();
    files.done += batch->step_rows();
    bar.Show(files);
  }
  return absl::OkStatus();
}

// Each once, though the patterns may overlap.
absl::StatusOr<std::vector<std::string>> FilesToScan(
    const std::vector<std::string>& patterns) {
  std::mutex mutex;
  std::set<std::string> files;
  for (const std::string& pattern : patterns) {
    if (std::error_code ignored;
        std::filesystem::is_regular_file(pattern, ignored)) {
      files.insert(pattern);
      continue;
    }
    const absl::Status listed = ForEachPath(ListFiles(pattern), "Listing", 0, 1,
                                            [&](const std::string& path) {
                                              const std::lock_guard lock(mutex);
                                              files.insert(path);
                                            });
    if (listed.ok()) continue;
    // It starts with the stage and a line of this file, which help no user.
    const std::string message(listed.message());
    const size_t line = message.find(".cc:");
    return absl::Status(listed.code(),
                        line == std::string::npos
                            ? message
                            : message.substr(message.find(' ', line) + 1));
  }
  return std::vector(files.begin(), files.end());
}

}  // namespace

absl::StatusOr<Json> Scan(const ScanFlags& flags) {
  const auto files = FilesToScan(flags.paths);
  if (!files.ok()) return files.status();
  std::mutex mutex;
  std::array<KindSummary, kKindNames.size()> kinds;
  std::map<std::string, std::string> errors;
  absl::Status scanned = ForEachPath(
      FromVector(*files, {.field = "path"}), "Scanning", std::ssize(*files),
      flags.threads, [&](const std::string& path) {
        const absl::StatusOr<FileFacts> facts =
            InspectFile(path, {flags.deep, flags.allow_large});
        const std::lock_guard lock(mutex);
        if (facts.ok()) return kinds[static_cast<int>(facts->kind)].Add(*facts);
        errors[path] = InCommandTerms(std::string(facts.status().message()));
      });
  if (!scanned.ok()) return scanned;

  Json json = {{"files", files->size()},
               {"kinds", Json::object()},
               {"bad", Json::array()}};
  for (size_t kind = 0; kind < kinds.size(); ++kind) {
    if (kinds[kind].files() == 0) continue;
    json["kinds"][kKindNames[kind]] = kinds[kind].Print(kKindNames[kind]);
  }
  std::cout << "bad: " << errors.size() << " of "
            << CountOf(std::ssize(*files), "file") << '\n';
  for (const auto& [path, error] : errors) {
    std::cout << "  " << Printable(error) << '\n';
    json["bad"].push_back({{"path", path}, {"error", error}});
  }
  return json;
}

}  // namespace shapeline::cli
