#include "shapeline/recipes/layouts/manifest_records.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "shapeline/io/list_files.h"
#include "shapeline/recipes/layouts/splits.h"
#include "shapeline/storage/byte_source.h"

namespace shapeline::recipes {
namespace {

absl::StatusOr<std::string> NotEmpty(std::string_view label) {
  if (!label.empty()) return std::string(label);
  return absl::DataLossError("its label is empty");
}

SplitName OwnSplit(const CorpusPart& part) {
  return part.split == SplitName::kNone ? SplitName::kTest : part.split;
}

bool IsOfAnotherSplit(const CorpusPart& part, const FileIndex& index,
                      const std::string& file) {
  return part.apart && !index.InPart(file);
}

}  // namespace

absl::StatusOr<PartRows> RowsOfPart(const CorpusPart& part,
                                    const ManifestFields& fields,
                                    const FileIndex& index,
                                    const Manifest& manifest,
                                    const ManifestRows& rows) {
  const bool by_column = !rows.splits.empty();
  const SplitName split = OwnSplit(part);
  if (part.training != nullptr && !part.apart && !by_column &&
      manifest.split != part.split) {
    return absl::NotFoundError("it has no manifest of its own");
  }
  Reading reading;
  if (manifest.columns.by_elimination && manifest.columns.header) {
    reading.fit = Fit::kFallback;
  }
  reading.description = absl::StrCat(
      "the manifest ", Quoted(manifest.path), ", with ",
      manifest.columns.Describe(fields),
      by_column ? ", split by column " + Quoted(manifest.columns.split) : "");
  reading.unused = "that no row in use names";
  reading.split_by_manifest = by_column || manifest.split != SplitName::kNone;
  if (!manifest.columns.start.empty()) {
    reading.warnings = {absl::StrCat(
        "column ", Quoted(manifest.columns.start), " of ",
        Quoted(manifest.path), " is not read, so each file is used whole")};
  }

  // Absolute paths in a column "audio" have always been their own keys, and
  // the runs that began so must resume.
  const KeyFunction relative = manifest.columns.file == fields.file
                                   ? nullptr
                                   : KeysRelativeTo(part.listing.root);
  const auto keys = std::make_shared<std::map<std::string, std::string>>();
  const auto others = std::make_shared<std::set<std::string, std::less<>>>();
  PartRows own;
  for (size_t i = 0; i < rows.cells.size(); ++i) {
    const std::string& file = rows.files[i];
    std::string key = file.empty() ? rows.cells[i] : WithoutExtension(file);
    if (rows.literal) {
      key = WithoutExtension(
          absl::StrReplaceAll(WithoutSecrets(rows.cells[i]), {{"\\", "/"}}));
      if (relative) key = relative(key);
    } else {
      (*keys)[rows.cells[i]] = key;
    }
    if ((by_column && rows.splits[i] != split) ||
        (!file.empty() && IsOfAnotherSplit(part, index, file))) {
      others->insert(key);
      continue;
    }
    own.keys.push_back(key);
    own.values.push_back(rows.values[i]);
    if (!file.empty()) own.files.push_back(file);
    if (fields.value == "label" && !rows.values[i].empty())
      reading.labels[file.empty() ? key : file] = rows.values[i];
  }
  if (own.keys.empty()) {
    return absl::NotFoundError(
        absl::StrCat(Quoted(manifest.path), " names no ", InWords(split),
                     " file; --split tenth uses all its rows"));
  }
  const int64_t empty = std::ranges::count(own.values, "");
  if (empty == std::ssize(own.values)) {
    return absl::NotFoundError(absl::StrCat(
        Quoted(manifest.path), " has ", manifest.columns.Describe(fields),
        ", but that is empty in every row"));
  }
  if (empty > 0 && fields.value != "label") {
    reading.warnings.push_back(absl::StrCat(
        Quoted(manifest.path), " has an empty text in ", CountOf(empty, "row"),
        ", such as that of ",
        Quoted(
            own.keys[std::ranges::find(own.values, "") - own.values.begin()])));
  }
  // Few values that repeat are labels, whatever their column is called.
  if (fields.value == "label" &&
      2 * std::set(own.values.begin(), own.values.end()).size() <=
          own.values.size())
    reading.fit = Fit::kPlausible;

  ReadManifestOptions options = manifest.columns.Options(
      fields, rows.literal ? ColumnType::kPath : ColumnType::kText);
  options.key_function = relative;
  if (!rows.literal) {
    options.key_function = [keys](std::string_view cell) {
      const auto found = keys->find(std::string(cell));
      return found == keys->end() ? std::string(cell) : found->second;
    };
  }
  Dataset table = ReadManifest(manifest.path, options);
  if (!others->empty()) {
    table = table.Filter(
        [others](std::string_view key) { return !others->contains(key); });
  }
  if (empty > 0 && fields.value == "label")
    table = table.Map("label", NotEmpty, {.name = "NotEmpty"});
  reading.branches = {table};
  if (!rows.literal) {
    reading.branches = {
        FromFiles(part.listing.root, own.files, {.field = fields.file}),
        table.Select(fields.value)};
  }
  reading.used = own.files;
  if (!manifest.name.empty()) reading.used.push_back(manifest.name);
  own.reading = std::move(reading);
  return own;
}

Dataset SegmentsOfPart(const CorpusPart& part, const ManifestFields& fields,
                       const FileIndex& index, const Manifest& manifest,
                       const ManifestRows& rows) {
  const ManifestColumns& columns = manifest.columns;
  ReadManifestOptions options = columns.Options(fields, ColumnType::kText);
  options.key.clear();
  options.columns.insert(
      options.columns.end(),
      {{.name = columns.offset, .field = "start", .default_value = "0"},
       {.name = columns.duration, .field = "duration"}});
  if (!rows.splits.empty())
    options.columns.push_back(
        {.name = columns.split, .field = "split", .default_value = ""});
  Dataset table = ReadManifest(manifest.path, options);
  if (!rows.splits.empty()) {
    table =
        table.Filter("split", [own = OwnSplit(part)](std::string_view cell) {
          return SplitNamed(std::string(cell)) == own;
        });
  }

  // By cell. The files of other parts have none.
  const auto paths =
      std::make_shared<std::map<std::string, std::string, std::less<>>>();
  for (size_t i = 0; i < rows.cells.size(); ++i) {
    const std::string& cell = rows.cells[i];
    const std::string& file = rows.files[i];
    if (file.empty()) {
      (*paths)[cell] = IsAbsolute(cell) ? cell : FolderOf(manifest.path) + cell;
    } else if (!IsOfAnotherSplit(part, index, file)) {
      (*paths)[cell] = part.listing.root + file;
    }
  }
  return table
      .Filter(fields.file,
              [paths](std::string_view cell) { return paths->contains(cell); })
      .Map(fields.file,
           [paths](std::string_view cell) {
             return paths->at(std::string(cell));
           },
           {.name = "FindFile"})
      .Select({fields.file, "start", "duration", fields.value});
}

}  // namespace shapeline::recipes
