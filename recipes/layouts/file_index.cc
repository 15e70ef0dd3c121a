#include "shapeline/recipes/layouts/file_index.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/str_replace.h"

namespace shapeline::recipes {
namespace {

// From the name upwards.
Strings StepsUp(const std::string& path) {
  Strings steps = PartsOf(Nfc(absl::StrReplaceAll(path, {{"\\", "/"}})));
  std::erase_if(steps, [](const std::string& step) {
    return step == "." || step.empty();
  });
  std::ranges::reverse(steps);
  return steps;
}

}  // namespace

FileIndex::FileIndex(const CorpusPart& part, const Strings& extensions)
    : part_(part), extensions_(extensions) {
  for (const std::string& path : part.listing.names) {
    if (Contains(extensions, ExtensionOf(path))) {
      paths_.emplace(Nfc(WithoutExtension(NameOf(path))), path);
    }
  }
}

std::string FileIndex::At(const std::string& path) const {
  if (part_.listing.Has(path)) return path;
  const Strings steps = StepsUp(path);
  if (steps.empty()) return "";
  for (auto [file, end] = paths_.equal_range(WithoutExtension(steps[0]));
       file != end; ++file) {
    if (StepsUp(file->second) == steps) return file->second;
  }
  return "";
}

std::string FileIndex::EndingIn(const std::string& cell,
                                const std::string& folder) const {
  const Strings wanted = StepsUp(cell);
  if (wanted.empty()) return "";
  const std::string stem = Contains(extensions_, ExtensionOf(wanted[0]))
                               ? WithoutExtension(wanted[0])
                               : wanted[0];
  std::string best;
  std::tuple<int64_t, bool, bool, bool> best_rank = {-1, false, false, false};
  for (auto [file, end] = paths_.equal_range(stem); file != end; ++file) {
    const Strings steps = StepsUp(file->second);
    const auto [ours, theirs] = std::mismatch(wanted.begin() + 1, wanted.end(),
                                              steps.begin() + 1, steps.end());
    const int64_t folders = ours - wanted.begin() - 1;
    // ann/1.wav never stands in for bob/1.wav.
    if (folders == 0 && ours != wanted.end() && theirs != steps.end()) continue;
    const std::tuple rank(folders, InPart(file->second),
                          file->second.starts_with(folder),
                          steps[0] == wanted[0]);
    if (rank == best_rank) best.clear();
    if (rank <= best_rank) continue;
    best = file->second;
    best_rank = rank;
  }
  return best;
}

bool FileIndex::InPart(const std::string& path) const {
  return std::ranges::binary_search(part_.files, path, {}, &CorpusFile::path);
}

}  // namespace shapeline::recipes
