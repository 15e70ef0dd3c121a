#include "shapeline/io/read_manifest.h"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <numeric>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/text/cell_column.h"
#include "shapeline/io/internal/text/cell_values.h"
#include "shapeline/io/internal/text/manifest_rows.h"
#include "shapeline/pipeline/internal/interface/sources.h"
#include "shapeline/storage/internal/glob.h"

namespace shapeline {
namespace internal {
namespace {

// A manifest's rows, typed and in memory.
class ManifestTable {
 public:
  ManifestTable(const std::string& path, const ReadManifestOptions& options)
      : options_(options),
        lines_(std::make_shared<RowLines>(RowLines{path})),
        keys_(std::make_shared<CellColumn>(DType::kString, lines_)) {
    root_ = options.root.empty() ? path.substr(0, path.rfind('/') + 1)
                                 : options.root;
    if (!root_.empty() && !root_.ends_with('/')) root_ += '/';
    for (const ManifestColumn& column : options.columns) {
      if (column.name.empty()) continue;
      columns_.push_back(std::make_shared<CellColumn>(
          DTypeOf(column.type), lines_,
          column.type == ColumnType::kPath ? std::optional(root_)
                                           : std::nullopt));
    }
  }

  void Add(ManifestRow& row, Counts& counts) {
    if (options_.key.empty() && options_.key_function) {
      AddKey(std::to_string(size()), row);
    }
    auto next = columns_.begin();
    for (size_t i = 0; i < row.cells.size(); ++i) {
      const ManifestColumn& column = options_.columns[i];
      if (column.name.empty()) continue;
      if (column.name == options_.key) AddKeyCell(row.cells[i], column, row);
      const absl::StatusOr<std::string> value = CellValue(
          std::move(row.cells[i]), column, options_.decimal_comma, counts);
      if (!value.ok()) {
        row.fault.Update(
            WithContext("column " + Quote(column.name), value.status()));
      }
      (*next++)->Add(value.ok() ? *value : std::string_view());
    }
    if (!row.fault.ok()) faults_.emplace(size(), row.fault);
    lines_->numbers.push_back(row.line);
  }

  absl::StatusOr<Records> Finish(OpenContext& opening) const {
    if (size() == 0) return BadData("it has no rows");
    opening.index().NarrowCache(
        std::filesystem::absolute(lines_->file).string());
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
  int64_t size() const { return std::ssize(lines_->numbers); }

  void AddKeyCell(std::string cell, const ManifestColumn& column,
                  ManifestRow& row) {
    if (cell.empty()) {
      row.fault.Update(BadData("its key ", Quote(column.name), " is empty"));
    }
    const bool path =
        column.type == ColumnType::kPath && column.pattern == "{}";
    if (path) std::ranges::replace(cell, '\\', '/');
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
      repeats.push_back(Cat("lines ", lines_->numbers[ids[i - 1]], " and ",
                            lines_->numbers[ids[i]], ": ",
                            ShowText(keys[ids[i]])));
    }
    if (repeats.empty()) return absl::OkStatus();
    return BadData(
        options_.key_function ? "the `key_function` gives "
                              : "the `key` column has ",
        ListLines(repeats.size() == 1 ? "repeat" : "repeats", repeats));
  }

  const ReadManifestOptions& options_;
  std::string root_;
  std::shared_ptr<RowLines> lines_;
  std::shared_ptr<CellColumn> keys_;
  std::vector<std::shared_ptr<CellColumn>> columns_;
  RecordErrors faults_;
};

absl::StatusOr<Records> OpenManifest(OpenContext& opening,
                                     const std::string& path,
                                     const ReadManifestOptions& options) {
  SL_ASSIGN_OR_RETURN(LineReader lines,
                      LineReader::Open(path, options.limits.line_bytes));
  std::string_view first;
  while (first.empty()) {
    SL_ASSIGN_OR_RETURN(const bool more, lines.Next());
    if (!more) return BadData("it has no rows");
    first = TrimBlanks(lines.line());
  }
  const bool may_be_json = options.delimiter == 0;
  if (may_be_json &&
      (first == "[" || first == "{" || first.starts_with("[{"))) {
    return BadData(
        "it is one JSON document; save it as JSON Lines, with one object in "
        "each line");
  }
  Counts counts;
  counts.Add(kEmptyRows, lines.number() - 1);
  ManifestTable table(path, options);
  const auto take = [&](ManifestRow& row) { table.Add(row, counts); };
  const RowReading reading = {lines, options, counts, take};
  SL_RETURN_IF_ERROR(may_be_json && first.starts_with('{')
                         ? ReadJsonRows(reading)
                         : ReadDelimitedRows(reading));
  opening.Count(counts);
  return table.Finish(opening);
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
  if (column.range && column.type != ColumnType::kInteger) {
    return Invalid("a `range` needs ColumnType::kInteger");
  }
  if (column.pattern != "{}" &&
      (column.type != ColumnType::kPath ||
       column.pattern.find("{}") == std::string::npos)) {
    return Invalid("a `pattern` needs ColumnType::kPath, and {} for the cell");
  }
  return AddFields(spec,
                   {{.name = column.field.empty() ? column.name : column.field,
                     .dtype = DTypeOf(column.type),
                     .range = column.range}});
}

absl::Status DeclareManifest(const ReadManifestOptions& options, Spec& spec) {
  for (const ManifestColumn& column : options.columns) {
    if (column.name.empty() && options.header) {
      return Invalid("with a `header`, each column needs its name");
    }
    if (column.name.empty()) continue;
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
      .display = internal::Cat("ReadManifest(", names, ": ", path, ')'),
      .identity = internal::IdentifyManifest(options)};
  return internal::AddStage(info, where, {}, [&](internal::Node& node) {
    node.open = [path, options](internal::OpenContext& opening) {
      return internal::NamingFile(
          path, [&] { return internal::OpenManifest(opening, path, options); });
    };
    return internal::DeclareManifest(options, node.spec);
  });
}

}  // namespace shapeline
