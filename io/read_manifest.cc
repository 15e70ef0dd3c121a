#include "shapeline/io/read_manifest.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/base/url.h"
#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/text/cell_column.h"
#include "shapeline/io/internal/text/cell_values.h"
#include "shapeline/io/internal/text/manifest_rows.h"
#include "shapeline/pipeline/internal/interface/sources.h"
#include "shapeline/storage/internal/glob.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline {
namespace internal {
namespace {

absl::Status ReadManifestRows(const std::string& path,
                              const ReadManifestOptions& options,
                              Counts& counts,
                              absl::FunctionRef<void(ManifestRow&)> take) {
  SL_ASSIGN_OR_RETURN(LineReader lines,
                      LineReader::Open(path, options.limits.line_bytes));
  std::string_view first;
  while (first.empty()) {
    SL_ASSIGN_OR_RETURN(const bool more, lines.Next());
    if (!more) return absl::OkStatus();
    first = TrimBlanks(lines.line());
  }
  counts.Add(kEmptyRows, lines.number() - 1);
  const RowReading reading = {lines, options, counts, take};
  if (options.delimiter != 0) return ReadDelimitedRows(reading);
  if (first == "{") {
    return BadData(
        "it is JSON with an object of several lines; save it as JSON Lines, "
        "with one object in each line, or as one list of objects");
  }
  if (first.starts_with('{')) return ReadJsonRows(reading);
  // A header may start with a bracket too, but then a name follows.
  const std::string_view second = TrimBlanks(first.substr(1)).substr(0, 1);
  if (first.starts_with('[') &&
      (second.empty() || second.find_first_of("{[]\"") == 0)) {
    return ReadJsonList(reading);
  }
  return ReadDelimitedRows(reading);
}

// The rows of some manifests, typed and in memory.
class ManifestTable {
 public:
  ManifestTable(const std::string& folder, const ReadManifestOptions& options)
      : options_(options),
        folder_(folder),
        root_(options.root.empty() ? folder
                                   : Storage::Current().AsFolder(options.root)),
        lines_(std::make_shared<RowLines>()),
        keys_(std::make_shared<CellColumn>(CellColumn::Kind(), lines_)) {
    for (const ManifestColumn& column : options.columns) {
      if (column.name.empty()) continue;
      CellColumn::Kind kind = {DTypeOf(column.type), IsList(column.type)};
      if (column.type == ColumnType::kPath) kind.root = root_;
      columns_.push_back(std::make_shared<CellColumn>(kind, lines_));
    }
  }

  // `name` is below the folder.
  absl::Status AddFile(const std::string& name) {
    const std::string path = folder_ + name;
    lines_->StartFile(path);
    if (options_.root.empty()) subfolder_ = name.substr(0, name.rfind('/') + 1);
    const int64_t before = size();
    SL_RETURN_IF_ERROR(WithContext(Quote(path), Guard([&] {
                                     return ReadManifestRows(
                                         path, options_, counts_,
                                         [&](ManifestRow& row) { Add(row); });
                                   })));
    if (size() == before) counts_.Add(kEmptyFiles);
    return absl::OkStatus();
  }

  absl::StatusOr<Records> Finish(OpenContext& opening) const {
    if (size() == 0) return BadData("it has no rows");
    opening.Count(counts_);
    opening.index().NarrowCache(root_);
    Records records = {.count = size(),
                       .columns = {columns_.begin(), columns_.end()},
                       .order = IdentityOrder(size()),
                       .fingerprint = keys_->Fingerprint()};
    for (const auto& column : columns_) {
      records.fingerprint = HashOf(records.fingerprint, column->Fingerprint());
    }
    if (!options_.key.empty() || options_.key_function) {
      SL_RETURN_IF_ERROR(CheckKeys());
      records.keys = [keys = keys_](int64_t id) { return Key{(*keys)[id]}; };
    }
    return opening.Reject(std::move(records), faults_);
  }

 private:
  int64_t size() const { return lines_->size(); }

  void Add(ManifestRow& row) {
    if (options_.key.empty() && options_.key_function) {
      AddKey(std::to_string(size()), row);
    }
    auto next = columns_.begin();
    for (size_t i = 0; i < row.cells.size(); ++i) {
      const ManifestColumn& column = options_.columns[i];
      if (column.name.empty()) continue;
      if (column.name == options_.key) AddKeyCell(row.cells[i], column, row);
      const bool use_default =
          row.cells[i].empty() && column.default_value.has_value();
      if (use_default && row.fault.ok()) {
        counts_.Add("rows with the default for " + Quote(column.name));
      }
      absl::StatusOr<std::string> value =
          CellValue(use_default ? column.default_value.value_or("")
                                : std::move(row.cells[i]),
                    column, options_.decimal_comma && !use_default, counts_);
      if (!value.ok()) {
        row.fault.Update(
            WithContext("column " + Quote(column.name), value.status()));
        value = "";
      } else if (column.type == ColumnType::kPath) {
        StartFromRoot(*value);
      }
      (*next++)->Add(*value);
    }
    if (!row.fault.ok()) faults_.emplace(size(), row.fault);
    lines_->AddRow(row.line);
  }

  // For a path that starts from the current file's own folder.
  void StartFromRoot(std::string& path) const {
    if (!IsAbsolutePath(path)) path.insert(0, subfolder_);
    if (!SchemeOf(path).empty()) path = Storage::Current().HideSecrets(path);
  }

  void AddKeyCell(std::string cell, const ManifestColumn& column,
                  ManifestRow& row) {
    if (cell.empty()) {
      row.fault.Update(BadData("its key ", Quote(column.name), " is empty"));
    }
    const bool path =
        column.type == ColumnType::kPath && column.pattern == "{}";
    if (path) {
      std::ranges::replace(cell, '\\', '/');
      StartFromRoot(cell);
    }
    AddKey(path ? WithoutExtension(cell) : cell, row);
  }

  void AddKey(std::string_view key, ManifestRow& row) {
    if (!options_.key_function || !row.fault.ok()) return keys_->Add(key);
    const std::string made = options_.key_function(key);
    if (made.empty()) {
      row.fault =
          BadData("the `key_function` gives an empty key for ", ShowText(key));
    }
    keys_->Add(made);
  }

  absl::Status CheckKeys() const {
    const CellColumn& keys = *keys_;
    std::vector<int64_t> ids(size());
    std::iota(ids.begin(), ids.end(), 0);
    std::erase_if(ids, [&](int64_t id) { return faults_.contains(id); });
    std::ranges::sort(ids, {},
                      [&](int64_t id) { return std::pair(keys[id], id); });
    std::vector<std::string> repeats;
    for (size_t i = 1; i < ids.size(); ++i) {
      if (keys[ids[i]] != keys[ids[i - 1]]) continue;
      const std::string places =
          lines_->files() == 1 ? Cat("lines ", lines_->line(ids[i - 1]),
                                     " and ", lines_->line(ids[i]))
                               : Cat(Quote(lines_->Name(ids[i - 1])), " and ",
                                     Quote(lines_->Name(ids[i])));
      repeats.push_back(Cat(places, ": ", ShowText(keys[ids[i]])));
    }
    if (repeats.empty()) return absl::OkStatus();
    return BadData(
        options_.key_function ? "the `key_function` gives "
                              : "the `key` column has ",
        ListLines(repeats.size() == 1 ? "repeat" : "repeats", repeats));
  }

  const ReadManifestOptions& options_;
  std::string folder_;
  std::string root_;
  std::string subfolder_;  // Of the current file, below the root.
  Counts counts_;
  std::shared_ptr<RowLines> lines_;
  std::shared_ptr<CellColumn> keys_;
  std::vector<std::shared_ptr<CellColumn>> columns_;
  RecordErrors faults_;
};

absl::StatusOr<Records> OpenManifest(OpenContext& opening,
                                     const std::string& path,
                                     const ReadManifestOptions& options) {
  SL_ASSIGN_OR_RETURN(const TextFiles files, TextFiles::Find(opening, path));
  ManifestTable table(files.folder, options);
  for (const std::string& name : files.names) {
    SL_RETURN_IF_ERROR(table.AddFile(name));
  }
  return NamingFile(path, [&] { return table.Finish(opening); });
}

// Part of the loader state's format.
StageIdentity IdentifyManifest(const ReadManifestOptions& options) {
  std::vector<std::string> fields;
  std::string types;
  for (const ManifestColumn& column : options.columns) {
    fields.push_back(column.field.empty() ? column.name : column.field);
    types += Cat(' ', static_cast<int>(column.type));
    if (column.range) {
      types += Cat(" range ", column.range->begin, ' ', column.range->end);
    }
  }
  return {stage_name::OfFields("ReadManifest", fields), types};
}

absl::Status DeclareColumn(const ManifestColumn& column, Spec& spec) {
  if (column.range && DTypeOf(column.type) != DType::kI64) {
    return Invalid("a `range` needs ColumnType::kInteger or kIntegerList");
  }
  if (column.default_value) {
    Counts unused;
    const auto value = CellValue(*column.default_value, column, false, unused);
    if (!value.ok())
      return Invalid("its `default_value`: ", value.status().message());
  }
  if (column.pattern != "{}" &&
      (column.type != ColumnType::kPath ||
       column.pattern.find("{}") == std::string::npos)) {
    return Invalid("a `pattern` needs ColumnType::kPath, and {} for the cell");
  }
  FieldSpec field = {.name = column.field.empty() ? column.name : column.field,
                     .dtype = DTypeOf(column.type),
                     .range = column.range};
  if (IsList(column.type)) field.axes = {Axis::Variable("length")};
  return AddFields(spec, {field});
}

absl::Status DeclareManifest(const ReadManifestOptions& options, Spec& spec) {
  for (const ManifestColumn& column : options.columns) {
    if (column.name.empty() && options.header) {
      return Invalid("with a `header`, each column needs its name");
    }
    if (column.name.empty()) continue;
    if (column.name == options.key &&
        (column.default_value || IsList(column.type))) {
      return Invalid(
          "the `key` column cannot be a list or have a `default_value`");
    }
    SL_RETURN_IF_ERROR(WithContext("column " + Quote(column.name),
                                   DeclareColumn(column, spec)));
  }
  if (spec.fields.empty()) return Invalid("declare the `columns` to read");
  if (!options.key.empty() && std::ranges::count(options.columns, options.key,
                                                 &ManifestColumn::name) != 1) {
    return Invalid("the `key` ", Quote(options.key),
                   " must be the name of just one of the `columns`");
  }
  if (!options.header && options.delimiter == 0) {
    return Invalid("without a `header`, give the `delimiter`");
  }
  if (options.delimiter == '"' ||
      (options.delimiter == ' ' && options.quotes.value_or(false))) {
    return Invalid("that `delimiter` does not go with `quotes`");
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace internal

Dataset ReadManifest(const std::string& path,
                     const ReadManifestOptions& options, Where where) {
  // How the file is laid out is no part of the identity. What it holds is in
  // the data's fingerprint.
  const std::string names =
      internal::Join(options.columns, ", ", [](const ManifestColumn& column) {
        return column.field.empty() ? column.name : column.field;
      });
  const internal::StageInfo info = {
      .display = internal::Cat("ReadManifest(", names, ": ",
                               WithoutSecrets(path), ')'),
      .identity = internal::IdentifyManifest(options)};
  return internal::AddStage(info, where, {}, [&](internal::Node& node) {
    node.open = [path, options](internal::OpenContext& opening) {
      return internal::OpenManifest(opening, path, options);
    };
    return internal::DeclareManifest(options, node.spec);
  });
}

}  // namespace shapeline
