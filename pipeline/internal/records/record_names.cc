#include "shapeline/pipeline/internal/records/record_names.h"

#include <utility>

#include "absl/strings/cord.h"
#include "shapeline/base/errors.h"

namespace shapeline::internal {

std::vector<std::string> FilesOf(absl::Span<const ColumnPtr> columns,
                                 Scratch& scratch, const Visit& visit) {
  FileList list;
  for (const ColumnPtr& column : columns) {
    column->provenance()->ListFiles(scratch, visit, {}, list);
  }
  return list.Distinct();
}

std::string NameRecord(const Key& key, std::vector<std::string> files) {
  constexpr size_t kMostFiles = 8;  // A splice can have millions.
  std::string name = "record " + Quote(key.ToString());
  if (files.empty()) return name;
  const bool cut = files.size() > kMostFiles;
  if (cut) files.resize(kMostFiles);
  return Cat(name, " (", Join(files, ", ", Quote), cut ? ", ...)" : ")");
}

std::string NameRecord(const Keys& keys, absl::Span<const ColumnPtr> columns,
                       Scratch& scratch, const Visit& visit) {
  return NameRecord(keys(visit.id), FilesOf(columns, scratch, visit));
}

absl::Status WithRecord(const absl::Status& error, std::string_view stage,
                        absl::FunctionRef<std::string()> record) {
  constexpr char kNamed[] = "shapeline/names-record";
  if (error.GetPayload(kNamed)) return error;
  absl::Status named =
      WithContext(stage.empty() ? record() : Cat(stage, ": ", record()), error);
  named.SetPayload(kNamed, absl::Cord());
  return named;
}

}  // namespace shapeline::internal
