#include "shapeline/recipes/layouts/file_tally.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_replace.h"

namespace shapeline::recipes {
namespace {

constexpr size_t kExamplesOfAKind = 3;

// By extension and remark, the largest group first.
template <typename Remarks, typename Keep>
std::vector<Understanding::Files> GroupFiles(const Remarks& remarks,
                                             const Keep& keep) {
  std::map<std::pair<std::string, std::string>, Understanding::Files> groups;
  for (const auto& [path, remark] : remarks) {
    if (!keep(path)) continue;
    Understanding::Files& group = groups[{ExtensionOf(path), remark}];
    if (group.examples.size() < kExamplesOfAKind)
      group.examples.push_back(path);
    ++group.count;
  }
  std::vector<Understanding::Files> all;
  all.reserve(groups.size());
  for (auto& [kind, group] : groups) {
    const auto& [extension, remark] = kind;
    group.what = (extension.empty() ? "" : '.' + extension + ' ') +
                 (group.count == 1 ? "file" : "files");
    if (!remark.empty()) group.what += ' ' + remark;
    all.push_back(std::move(group));
  }
  std::ranges::sort(all, {}, [](const Understanding::Files& group) {
    return std::pair(-group.count, group.what);
  });
  return all;
}

}  // namespace

void FileTally::Use(const Listing& listing, const Reading& reading,
                    const std::string& role) {
  for (const std::string& name : reading.used)
    used_.emplace(listing.root + name, role);
  for (const auto& [name, reason] : reading.left_out)
    LeaveOut(listing, name, reason);
  for (const std::string& warning : reading.warnings) {
    if (!Contains(warnings_, warning)) warnings_.push_back(warning);
  }
}

void FileTally::LeaveOut(const Listing& listing, const std::string& name,
                         const std::string& reason) {
  left_out_.try_emplace(listing.root + name, reason);
}

void FileTally::LeaveOutTheRest(const Listing& listing) {
  for (const std::string& name : listing.names) {
    if (used_.contains(listing.root + name)) continue;
    LeaveOut(listing, name,
             IsDocumentation(name) ? "about the corpus"
                                   : "that this layout does not read");
  }
  for (const Report::Count& count : listing.report.counts) {
    unlisted_.push_back(
        {absl::StrReplaceAll(count.what, {{" left out", ""}}), count.count});
  }
  warnings_.insert(warnings_.end(), listing.report.warnings.begin(),
                   listing.report.warnings.end());
}

void FileTally::WriteTo(Understanding& understanding) const {
  understanding.used =
      GroupFiles(used_, [](const std::string&) { return true; });
  understanding.left_out = GroupFiles(left_out_, [&](const std::string& path) {
    return !used_.contains(path);
  });
  understanding.left_out.insert(understanding.left_out.end(), unlisted_.begin(),
                                unlisted_.end());
  understanding.warnings = warnings_;
}

}  // namespace shapeline::recipes
