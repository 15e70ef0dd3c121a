#include "shapeline/recipes/layouts/manifest_rows.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "shapeline/recipes/layouts/splits.h"
#include "shapeline/recipes/layouts/strings.h"

namespace shapeline::recipes {
namespace {

// Whether the first rows lead to files that the listing does not show under
// that path: by absolute paths, or out of the corpus's folder.
bool NamesUnlistedFiles(const CorpusPart& part, const Manifest& manifest,
                        const Strings& cells) {
  constexpr size_t kRowsTried = 4;
  for (size_t i = 0; i < std::min(cells.size(), kRowsTried); ++i) {
    const std::string& cell = cells[i];
    const bool absolute = IsAbsolute(cell);
    if (!absolute && !cell.starts_with("..") && part.listing.whole_folder &&
        !manifest.name.empty()) {
      continue;
    }
    const absl::StatusOr<Listing> found = ListCorpus(
        absolute ? cell : FolderOf(manifest.path) + cell, part.loader);
    if (found.ok() && found->names.size() == 1 && !found->whole_folder)
      return true;
  }
  return false;
}

}  // namespace

absl::StatusOr<ManifestRows> ReadManifestRows(const CorpusPart& part,
                                              const ManifestFields& fields,
                                              const Manifest& manifest,
                                              const LoaderOptions& loader) {
  const ManifestColumns& columns = manifest.columns;
  Strings more = {columns.offset,
                  part.options.split == "tenth" ? "" : columns.split};
  std::erase(more, "");
  ReadManifestOptions options =
      columns.Options(fields, ColumnType::kText, more);
  options.key.clear();
  Strings wanted = {fields.file, fields.value};
  wanted.insert(wanted.end(), more.begin(), more.end());
  Report report;
  auto table = ReadColumns(ReadManifest(manifest.path, options), wanted, loader,
                           &report);
  if (!table.ok()) return table.status();
  ManifestRows rows = {std::move((*table)[0]), std::move((*table)[1])};
  rows.clean = report.skipped.empty() && report.counts.empty() &&
               !Contains(rows.values, "");

  for (size_t i = 0; !columns.offset.empty() && i < rows.cells.size(); ++i) {
    if (double seconds = 0;
        absl::SimpleAtod((*table)[2][i], &seconds) && seconds != 0) {
      rows.with_offset =
          absl::StrCat(Quoted(manifest.path), " gives ", Quoted(rows.cells[i]),
                       " an offset of ", (*table)[2][i]);
      break;
    }
  }
  if (Contains(more, columns.split)) {
    for (const std::string& cell : table->back())
      rows.splits.push_back(SplitNamed(cell));
    // Otherwise the column means something else.
    const auto training = std::ranges::count(rows.splits, SplitName::kTrain);
    if (training == 0 || training == std::ssize(rows.splits))
      rows.splits.clear();
  }
  return rows;
}

bool FindFilesOfRows(const CorpusPart& part, const FileIndex& index,
                     const Manifest& manifest, ManifestRows& rows) {
  const auto any = [&] {
    return std::ranges::any_of(
        rows.files, [](const std::string& file) { return !file.empty(); });
  };
  for (const std::string& cell : rows.cells) {
    const std::string path = FolderOf(manifest.name) + cell;
    const std::string& file =
        rows.files.emplace_back(manifest.name.empty() ? "" : index.At(path));
    // ReadManifest copes with "./" and backslashes, but not with another
    // Unicode form.
    rows.literal &= file.empty() || (Nfc(path) == path) == (Nfc(file) == file);
  }
  if (any()) return true;
  std::ranges::transform(rows.cells, rows.files.begin(),
                         [&](const std::string& cell) {
                           return index.EndingIn(cell, FolderOf(manifest.name));
                         });
  // If it lists its own folder, another folder's file is none of its.
  const auto elsewhere = [&](const std::string& file) {
    return !file.starts_with(FolderOf(manifest.name));
  };
  if (!std::ranges::all_of(rows.files, elsewhere))
    std::ranges::replace_if(rows.files, elsewhere, "");
  rows.literal = NamesUnlistedFiles(part, manifest, rows.cells);
  return rows.literal || any();
}

}  // namespace shapeline::recipes
