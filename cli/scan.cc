#include "shapeline/cli/scan.h"

#include <algorithm>
#include <array>
#include <iostream>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <numeric>
#include <optional>
#include <set>

#include "absl/strings/str_format.h"
#include "shapeline/cli/count_of.h"
#include "shapeline/cli/inspect_file.h"
#include "shapeline/cli/printable.h"
#include "shapeline/cli/progress_bar.h"
#include "shapeline/cli/remedies.h"
#include "shapeline/cli/storage_figures.h"
#include "shapeline/pipeline/errors.h"
#include "shapeline/recipes/layouts/each_file.h"
#include "shapeline/recipes/layouts/listing.h"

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

bool HasMediaExtension(const std::string& name) {
  const FileKind kind = KindOfExtension(name);
  return kind != FileKind::kText && kind != FileKind::kOther;
}

// A message starts with the stage and a source line, which help no user.
std::string WithoutStage(const absl::Status& error) {
  const std::string message(error.message());
  const size_t line = message.find(".cc:");
  return line == std::string::npos
             ? message
             : message.substr(message.find(' ', line) + 1);
}

struct ScanFiles {
  // Each once, though the patterns may overlap.
  std::set<std::string> paths;
  recipes::ArchiveErrors bad_archives;
  StorageCounts storage;
};

absl::StatusOr<ScanFiles> FilesToScan(const std::vector<std::string>& patterns,
                                      const LoaderOptions& options) {
  std::vector<absl::StatusOr<recipes::Listing>> listings(patterns.size());
  absl::Status listed = recipes::ForEachWithLoader(
      patterns, options, [&](size_t i, const LoaderOptions& own) {
        listings[i] = recipes::ListCorpus(patterns[i], own);
      });
  if (!listed.ok()) return listed;
  ScanFiles files;
  for (absl::StatusOr<recipes::Listing>& listing : listings) {
    if (!listing.ok()) return listing.status();
    // Archives beside loose files are taken for what those were unpacked from.
    if (std::ranges::none_of(listing->names, HasMediaExtension)) {
      auto errors = recipes::EnterArchives(*listing, options);
      if (!errors.ok()) return errors.status();
      files.bad_archives.merge(*errors);
    }
    for (const std::string& name : listing->names)
      files.paths.insert(listing->root + name);
    recipes::AddCounts(listing->report.storage, files.storage);
  }
  return files;
}

}  // namespace

absl::StatusOr<Json> Scan(const ScanFlags& flags) {
  std::optional<ProgressBar> bar(std::in_place);
  const LoaderOptions options = {
      .threads = flags.threads,
      .progress = [&](const OpenProgress& now) { bar->Show(now); },
      .storage = flags.storage};
  const auto failure = [](const absl::Status& error) {
    return absl::Status(error.code(), WithoutStage(error));
  };
  absl::StatusOr<ScanFiles> files = FilesToScan(flags.paths, options);
  if (!files.ok()) return failure(files.status());
  std::map<std::string, std::string> errors;
  for (const auto& [path, error] : files->bad_archives) {
    if (IsFatal(error)) return failure(error);
    errors[path] = InCommandTerms(WithoutStage(error));
  }

  const std::vector paths(files->paths.begin(), files->paths.end());
  const int64_t count = std::ssize(paths) + std::ssize(errors);
  std::mutex mutex;
  std::array<KindSummary, kKindNames.size()> kinds;
  const absl::StatusOr<StorageCounts> scanned =
      recipes::ForEachFile(paths, options, [&](size_t i) {
        const absl::StatusOr<FileFacts> facts =
            InspectFile(paths[i], {flags.deep, flags.allow_large});
        const std::lock_guard lock(mutex);
        if (facts.ok()) return kinds[static_cast<int>(facts->kind)].Add(*facts);
        errors[paths[i]] =
            InCommandTerms(std::string(facts.status().message()));
      });
  if (!scanned.ok()) return failure(scanned.status());
  bar.reset();
  recipes::AddCounts(*scanned, files->storage);

  Json json = {{"files", count},
               {"kinds", Json::object()},
               {"bad", Json::array()},
               {"storage", StorageJson(files->storage)}};
  for (size_t kind = 0; kind < kinds.size(); ++kind) {
    if (kinds[kind].files() == 0) continue;
    json["kinds"][kKindNames[kind]] = kinds[kind].Print(kKindNames[kind]);
  }
  if (std::ranges::any_of(flags.paths, [](const std::string& path) {
        return path.find("://") != std::string::npos;
      })) {
    std::cout << "storage: " << StorageInWords(files->storage) << '\n';
  }
  std::cout << "bad: " << errors.size() << " of " << CountOf(count, "file")
            << '\n';
  for (const auto& [path, error] : errors) {
    std::cout << "  " << Printable(error) << '\n';
    json["bad"].push_back({{"path", path}, {"error", error}});
  }
  return json;
}

}  // namespace shapeline::cli
