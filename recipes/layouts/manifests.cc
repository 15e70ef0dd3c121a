#include "shapeline/recipes/layouts/manifests.h"

#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "shapeline/io/list_files.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/recipes/layouts/each_file.h"
#include "shapeline/recipes/layouts/manifest_records.h"
#include "shapeline/recipes/layouts/value_files.h"

namespace shapeline::recipes {
namespace {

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
    absl::StatusOr<ManifestRows> rows =
        ReadManifestRows(part_, fields_, manifest, part_.loader);
    if (!rows.ok()) return rows.status();
    if (!rows->with_offset.empty() && !fields_.segments)
      return RefuseOffset(*rows, "this recipe reads whole files");
    if (!rows->with_offset.empty() && manifest.columns.duration.empty())
      return RefuseOffset(*rows, "it has no column \"duration\"");
    if (!FindFilesOfRows(part_, index_, manifest, *rows)) {
      return absl::NotFoundError(absl::StrCat(
          "none of the files that ", Quoted(manifest.path),
          " names is there, such as ", Quoted(rows->cells.front()),
          IsOneFileOverHttp(listing_)
              ? "; HTTP cannot list a folder to find them, so give an archive "
                "or a local folder of them as --data and this file as "
                "--manifest, or make its paths lead from its own folder"
              : "; give their folder as --data, and this file as --manifest"));
    }
    absl::StatusOr<PartRows> own =
        RowsOfPart(part_, fields_, index_, manifest, *rows);
    if (!own.ok()) return own.status();
    Reading& reading = own->reading;
    if (!rows->with_offset.empty()) {
      reading.branches = {
          SegmentsOfPart(part_, fields_, index_, manifest, *rows)};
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
    absl::Status read = ForEachWithLoader(
        PathsOf(manifests), part_.loader,
        [&](size_t i, const LoaderOptions& loader) {
          all_rows[i] = ReadManifestRows(part_, fields_, manifests[i], loader);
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
      FindFilesOfRows(part_, index_, manifest, *rows);
      rows->literal = false;
      absl::StatusOr<PartRows> own =
          RowsOfPart(part_, fields_, index_, manifest, *rows);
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
