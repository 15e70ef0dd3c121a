#include "shapeline/recipes/layouts/manifests.h"

#include <algorithm>
#include <memory>
#include <set>
#include <string_view>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "shapeline/io/list_files.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/recipes/layouts/each_file.h"
#include "shapeline/recipes/layouts/file_index.h"
#include "shapeline/recipes/layouts/manifest_search.h"
#include "shapeline/recipes/layouts/splits.h"
#include "shapeline/recipes/layouts/strings.h"
#include "shapeline/recipes/layouts/value_files.h"
#include "shapeline/storage/byte_source.h"

namespace shapeline::recipes {
namespace {

// A manifest's rows that are not bad.
struct ManifestRows {
  Strings cells;
  Strings values;
  // Below the listing's root, or empty.
  Strings files = {};
  // Empty, or one for each row.
  std::vector<SplitName> splits = {};
  // Whether the cells are paths from the manifest's folder, just as they stand.
  bool literal = true;
  // Whether ReadManifest has no bad row or anything else to report.
  bool clean = true;
  // Empty, or which row has an offset, for a message.
  std::string with_offset = {};
};

// A manifest's rows that belong to the part.
struct PartRows {
  Reading reading;
  Strings files = {};
  Strings keys = {};
  Strings values = {};
};

absl::StatusOr<std::string> NotEmpty(std::string_view label) {
  if (!label.empty()) return std::string(label);
  return absl::DataLossError("its label is empty");
}

class ManifestLayout {
 public:
  ManifestLayout(const CorpusPart& part, const ManifestFields& fields,
                 const Strings& extensions)
      : part_(part),
        listing_(part.listing),
        fields_(fields),
        index_(part, extensions) {}

  absl::StatusOr<Reading> Read() const {
    const auto manifests = FindManifests(part_, fields_, index_);
    if (absl::IsNotFound(manifests.status()) && part_.manifest.empty()) {
      absl::StatusOr<Reading> beside = ReadJsonFiles(part_, fields_);
      if (beside.ok() || !beside.status().message().empty()) return beside;
    }
    if (!manifests.ok()) return manifests.status();
    return manifests->size() == 1 ? ReadOne(manifests->front())
                                  : ReadSeveral(*manifests);
  }

 private:
  absl::StatusOr<Reading> ReadOne(const Manifest& manifest) const {
    absl::StatusOr<ManifestRows> rows = ReadRows(manifest, part_.loader);
    if (!rows.ok()) return rows.status();
    if (!rows->with_offset.empty() && !fields_.segments)
      return RefuseOffset(*rows, "this recipe reads whole files");
    if (!rows->with_offset.empty() && manifest.columns.duration.empty())
      return RefuseOffset(*rows, "it has no column \"duration\"");
    if (!FindFiles(manifest, *rows)) {
      return absl::NotFoundError(absl::StrCat(
          "none of the files that ", Quoted(manifest.path),
          " names is there, such as ", Quoted(rows->cells.front()),
          IsOneFileOverHttp(listing_)
              ? "; HTTP cannot list a folder to find them, so give an archive "
                "or a local folder of them as --data and this file as "
                "--manifest, or make its paths lead from its own folder"
              : "; give their folder as --data, and this file as --manifest"));
    }
    absl::StatusOr<PartRows> own = RowsOfPart(manifest, *rows);
    if (!own.ok()) return own.status();
    Reading& reading = own->reading;
    if (!rows->with_offset.empty()) {
      reading.branches = {Segments(manifest, *rows)};
      reading.split_within_files = !rows->splits.empty();
      reading.description += ", in segments by offset and duration";
      const std::set once(reading.used.begin(), reading.used.end());
      reading.used.assign(once.begin(), once.end());
    }
    return std::move(reading);
  }

  static absl::Status RefuseOffset(const ManifestRows& rows,
                                   const std::string& why) {
    return absl::FailedPreconditionError(
        absl::StrCat(rows.with_offset, ", but ", why,
                     "; cut each segment into a file of its own"));
  }

  // A file may have many rows, so they cannot be joined with the files by key.
  Dataset Segments(const Manifest& manifest, const ManifestRows& rows) const {
    const ManifestColumns& columns = manifest.columns;
    ReadManifestOptions options = columns.Options(fields_, ColumnType::kText);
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
      table = table.Filter("split", [own = OwnSplit()](std::string_view cell) {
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
        (*paths)[cell] =
            IsAbsolute(cell) ? cell : FolderOf(manifest.path) + cell;
      } else if (!IsAnothers(file)) {
        (*paths)[cell] = listing_.root + file;
      }
    }
    return table
        .Filter(
            fields_.file,
            [paths](std::string_view cell) { return paths->contains(cell); })
        .Map(fields_.file,
             [paths](std::string_view cell) {
               return paths->at(std::string(cell));
             },
             {.name = "FindFile"})
        .Select({fields_.file, "start", "duration", fields_.value});
  }

  SplitName OwnSplit() const {
    return part_.split == SplitName::kNone ? SplitName::kTest : part_.split;
  }

  // There may be thousands, so only one that has something to report stays a
  // stage of its own.
  absl::StatusOr<Reading> ReadSeveral(
      const std::vector<Manifest>& manifests) const {
    PartRows all;
    Reading& reading = all.reading;
    std::vector<Dataset> tables;
    std::map<std::string, const Manifest*> named_by;
    int64_t count = 0;
    absl::Status why_not;
    std::vector<absl::StatusOr<ManifestRows>> all_rows(manifests.size());
    absl::Status read =
        ForEachWithLoader(PathsOf(manifests), part_.loader,
                          [&](size_t i, const LoaderOptions& loader) {
                            all_rows[i] = ReadRows(manifests[i], loader);
                          });
    if (!read.ok()) return read;
    for (size_t i = 0; i < manifests.size(); ++i) {
      const Manifest& manifest = manifests[i];
      absl::StatusOr<ManifestRows>& rows = all_rows[i];
      if (!rows.ok()) return rows.status();
      if (!rows->with_offset.empty()) {
        return RefuseOffset(*rows, fields_.segments
                                       ? "segments must all be in one manifest"
                                       : "this recipe reads whole files");
      }
      FindFiles(manifest, *rows);
      rows->literal = false;
      absl::StatusOr<PartRows> own = RowsOfPart(manifest, *rows);
      why_not.Update(own.status());
      if (!own.ok()) continue;
      for (const std::string& file : own->files) {
        const auto [entry, fresh] = named_by.try_emplace(file, &manifest);
        if (fresh) all.files.push_back(file);
        if (entry->second != &manifest)
          return SeveralManifests(part_, fields_, {*entry->second, manifest});
      }
      if (rows->clean) {
        all.keys.insert(all.keys.end(), own->keys.begin(), own->keys.end());
        all.values.insert(all.values.end(), own->values.begin(),
                          own->values.end());
      } else {
        tables.push_back(own->reading.branches.back());
      }
      if (count++ == 0) {
        reading = std::move(own->reading);
        continue;
      }
      reading.labels.merge(own->reading.labels);
      if (reading.warnings.empty()) reading.warnings = own->reading.warnings;
      reading.used.insert(reading.used.end(), own->reading.used.begin(),
                          own->reading.used.end());
    }
    if (count == 0) return why_not;
    if (!all.keys.empty()) {
      tables.push_back(
          FromVector(all.values, {.field = fields_.value, .keys = all.keys}));
    }
    reading.branches = {
        FromFiles(listing_.root, all.files, {.field = fields_.file}),
        tables.size() == 1 ? tables.front() : Concat(tables)};
    if (count > 1) {
      absl::StrAppend(&reading.description, ", and ", count - 1,
                      " more like it");
    }
    return std::move(reading);
  }

  absl::StatusOr<ManifestRows> ReadRows(const Manifest& manifest,
                                        const LoaderOptions& loader) const {
    const ManifestColumns& columns = manifest.columns;
    Strings more = {columns.offset,
                    part_.options.split == "tenth" ? "" : columns.split};
    std::erase(more, "");
    ReadManifestOptions options =
        columns.Options(fields_, ColumnType::kText, more);
    options.key.clear();
    Strings wanted = {fields_.file, fields_.value};
    wanted.insert(wanted.end(), more.begin(), more.end());
    Report report;
    auto table = ReadColumns(ReadManifest(manifest.path, options), wanted,
                             loader, &report);
    if (!table.ok()) return table.status();
    ManifestRows rows = {std::move((*table)[0]), std::move((*table)[1])};
    rows.clean = report.skipped.empty() && report.counts.empty() &&
                 !Contains(rows.values, "");

    for (size_t i = 0; !columns.offset.empty() && i < rows.cells.size(); ++i) {
      if (double seconds = 0;
          absl::SimpleAtod((*table)[2][i], &seconds) && seconds != 0) {
        rows.with_offset = absl::StrCat(Quoted(manifest.path), " gives ",
                                        Quoted(rows.cells[i]), " an offset of ",
                                        (*table)[2][i]);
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

  // Fills in `files` and `literal`. All rows are read one way, so that a file
  // of the same name elsewhere never stands in for one that is missing.
  bool FindFiles(const Manifest& manifest, ManifestRows& rows) const {
    const auto any = [&] {
      return std::ranges::any_of(
          rows.files, [](const std::string& file) { return !file.empty(); });
    };
    for (const std::string& cell : rows.cells) {
      const std::string path = FolderOf(manifest.name) + cell;
      const std::string& file =
          rows.files.emplace_back(manifest.name.empty() ? "" : index_.At(path));
      // ReadManifest copes with "./" and backslashes, but not with another
      // Unicode form.
      rows.literal &=
          file.empty() || (Nfc(path) == path) == (Nfc(file) == file);
    }
    if (any()) return true;
    std::ranges::transform(
        rows.cells, rows.files.begin(), [&](const std::string& cell) {
          return index_.EndingIn(cell, FolderOf(manifest.name));
        });
    // If it lists its own folder, another folder's file is none of its.
    const auto elsewhere = [&](const std::string& file) {
      return !file.starts_with(FolderOf(manifest.name));
    };
    if (!std::ranges::all_of(rows.files, elsewhere))
      std::ranges::replace_if(rows.files, elsewhere, "");
    rows.literal = NamesUnlistedFiles(manifest, rows.cells);
    return rows.literal || any();
  }

  // Whether the first rows lead to files that the listing does not show under
  // that path: by absolute paths, or out of the corpus's folder.
  bool NamesUnlistedFiles(const Manifest& manifest,
                          const Strings& cells) const {
    constexpr size_t kRowsTried = 4;
    for (size_t i = 0; i < std::min(cells.size(), kRowsTried); ++i) {
      const std::string& cell = cells[i];
      const bool absolute = IsAbsolute(cell);
      if (!absolute && !cell.starts_with("..") && listing_.whole_folder &&
          !manifest.name.empty()) {
        continue;
      }
      const absl::StatusOr<Listing> found = ListCorpus(
          absolute ? cell : FolderOf(manifest.path) + cell, part_.loader);
      if (found.ok() && found->names.size() == 1 && !found->whole_folder)
        return true;
    }
    return false;
  }

  absl::StatusOr<PartRows> RowsOfPart(const Manifest& manifest,
                                      const ManifestRows& rows) const {
    const bool by_column = !rows.splits.empty();
    const SplitName split = OwnSplit();
    if (part_.training != nullptr && !part_.apart && !by_column &&
        manifest.split != part_.split) {
      return absl::NotFoundError("it has no manifest of its own");
    }
    Reading reading;
    if (manifest.columns.by_elimination && manifest.columns.header) {
      reading.fit = Fit::kFallback;
    }
    reading.description = absl::StrCat(
        "the manifest ", Quoted(manifest.path), ", with ",
        manifest.columns.Describe(fields_),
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
    const KeyFunction relative = manifest.columns.file == fields_.file
                                     ? nullptr
                                     : KeysRelativeTo(listing_.root);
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
          (!file.empty() && IsAnothers(file))) {
        others->insert(key);
        continue;
      }
      own.keys.push_back(key);
      own.values.push_back(rows.values[i]);
      if (!file.empty()) own.files.push_back(file);
      if (fields_.value == "label" && !rows.values[i].empty())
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
          Quoted(manifest.path), " has ", manifest.columns.Describe(fields_),
          ", but that is empty in every row"));
    }
    if (empty > 0 && fields_.value != "label") {
      reading.warnings.push_back(
          absl::StrCat(Quoted(manifest.path), " has an empty text in ",
                       CountOf(empty, "row"), ", such as that of ",
                       Quoted(own.keys[std::ranges::find(own.values, "") -
                                       own.values.begin()])));
    }
    // Few values that repeat are labels, whatever their column is called.
    if (fields_.value == "label" &&
        2 * std::set(own.values.begin(), own.values.end()).size() <=
            own.values.size())
      reading.fit = Fit::kPlausible;

    ReadManifestOptions options = manifest.columns.Options(
        fields_, rows.literal ? ColumnType::kPath : ColumnType::kText);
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
    if (empty > 0 && fields_.value == "label")
      table = table.Map("label", NotEmpty, {.name = "NotEmpty"});
    reading.branches = {table};
    if (!rows.literal) {
      reading.branches = {
          FromFiles(listing_.root, own.files, {.field = fields_.file}),
          table.Select(fields_.value)};
    }
    reading.used = own.files;
    if (!manifest.name.empty()) reading.used.push_back(manifest.name);
    own.reading = std::move(reading);
    return own;
  }

  bool IsAnothers(const std::string& file) const {
    return part_.apart && !index_.InPart(file);
  }

  const CorpusPart& part_;
  const Listing& listing_;
  const ManifestFields& fields_;
  FileIndex index_;
};

}  // namespace

Layout ListedInManifest(const ManifestFields& fields,
                        const Strings& extensions) {
  return {"manifest", [=](const CorpusPart& part) {
            return ManifestLayout(part, fields, extensions).Read();
          }};
}

}  // namespace shapeline::recipes
