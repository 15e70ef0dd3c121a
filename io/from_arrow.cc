#include "shapeline/io/from_arrow.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/io/internal/arrow/arrow_column.h"
#include "shapeline/io/internal/arrow/arrow_keys.h"
#include "shapeline/pipeline/internal/interface/sources.h"

namespace shapeline {
namespace internal::arrow {
namespace {

// Checks and measures every row of a table, for one Open.
class TableOpener {
 public:
  TableOpener(const std::shared_ptr<const Table>& table,
              const Declaration& declared, const std::string& root)
      : verdicts_(table->rows()) {
    for (const Field& field : declared.fields) {
      columns_.push_back(std::make_shared<TableColumn>(table, field, root));
    }
    if (declared.key) keys_ = std::make_shared<KeyColumn>(table, *declared.key);
  }

  absl::StatusOr<Records> Open(OpenContext& context,
                               const std::string& version) {
    const int64_t rows = std::ssize(verdicts_);
    SL_ASSIGN_OR_RETURN(const Tally total, CheckRows(context));
    Records records = {
        .count = rows,
        .columns = {columns_.begin(), columns_.end()},
        .order = IdentityOrder(rows),
        .fingerprint = HashOf(total.hash, HashSamples(), version)};
    if (keys_) {
      SL_RETURN_IF_ERROR(keys_->CheckDistinct(
          [&](int64_t row) { return verdicts_[row] == Verdict::kKept; }));
      records.keys = [keys = keys_](int64_t row) { return (*keys)[row]; };
    }
    Selection bad;
    std::vector<bool> dropped(rows);
    for (int64_t row = 0; row < rows; ++row) {
      if (verdicts_[row] == Verdict::kBad) bad.Add(row);
      dropped[row] = verdicts_[row] == Verdict::kDropped;
    }
    Count(context, total);
    const auto error = [&](int64_t row) {
      Tally ignored;
      return CheckRow(row, ignored).status();
    };
    return context.Reject(std::move(records), std::move(bad), error, dropped);
  }

 private:
  enum class Verdict : uint8_t { kKept, kDropped, kBad };

  // Of the rows that are kept. It is a sum, whichever thread had which row.
  struct alignas(64) Tally {
    uint64_t hash = 0;
    int64_t filled = 0;
    int64_t padded = 0;
  };

  absl::StatusOr<Tally> CheckRows(OpenContext& context) {
    std::vector<Tally> tallies(context.options().threads);
    std::vector<absl::Status> thrown(tallies.size());
    context.ForEachRun(
        std::ssize(verdicts_), context.options().threads,
        [&](int thread, Interval run) {
          thrown[thread].Update(Guard([&] {
            for (int64_t row = run.begin; row < run.end; ++row) {
              verdicts_[row] =
                  CheckRow(row, tallies[thread]).value_or(Verdict::kBad);
            }
            return absl::OkStatus();
          }));
          return thrown[thread].ok();
        });
    for (const absl::Status& error : thrown) SL_RETURN_IF_ERROR(error);
    Tally total;
    for (const Tally& tally : tallies) {
      total.hash += tally.hash;
      total.filled += tally.filled;
      total.padded += tally.padded;
    }
    return total;
  }

  absl::StatusOr<Verdict> CheckRow(int64_t row, Tally& tally) {
    absl::Status fault;
    uint64_t hash = row;
    bool filled = false;
    bool padded = false;
    for (const auto& column : columns_) {
      const absl::StatusOr<TableColumn::Measured> cell = column->Measure(row);
      if (!cell.ok()) {
        fault.Update(column->InRow(row, cell.status()));
        continue;
      }
      const bool has_null = cell->shape.has_null;
      const NullPolicy nulls = column->field().nulls;
      // A row that is dropped is not bad, whatever else it holds.
      if (has_null && nulls == NullPolicy::kDrop) return Verdict::kDropped;
      if (has_null && nulls == NullPolicy::kError && fault.ok()) {
        fault = column->InRow(
            row, BadData("it holds a null; set `nulls` to drop such rows or "
                         "fill them, or leave it out of `columns`"));
      }
      hash = HashOf(hash, cell->hash);
      filled |= has_null;
      padded |= cell->shape.padded;
    }
    SL_RETURN_IF_ERROR(fault);
    if (keys_) {
      SL_ASSIGN_OR_RETURN(const std::string_view key, keys_->Read(row));
      hash = HashOf(hash, key);
    }
    tally.hash += hash;
    tally.filled += filled ? 1 : 0;
    tally.padded += padded ? 1 : 0;
    return Verdict::kKept;
  }

  // A few pages of each column, however large the table. Part of the loader
  // state's format.
  uint64_t HashSamples() const {
    const int64_t rows = std::ssize(verdicts_);
    const int64_t samples = std::min<int64_t>(rows, 256);
    uint64_t hash = 0;
    for (int64_t i = 0; i < samples; ++i) {
      const int64_t row = i * rows / samples;
      if (verdicts_[row] != Verdict::kKept) continue;
      for (const auto& column : columns_) {
        if (column->field().read_whole()) continue;
        hash = HashOf(hash, column->HashSample(row));
      }
    }
    return hash;
  }

  void Count(OpenContext& context, const Tally& total) const {
    context.Count("rows with nulls dropped",
                  std::ranges::count(verdicts_, Verdict::kDropped));
    context.Count("rows with nulls filled", total.filled);
    context.Count("rows with short lists padded", total.padded);
    context.Count("columns converted to the declared type",
                  std::ranges::count_if(columns_, [](const auto& column) {
                    return column->field().converted;
                  }));
  }

  std::vector<std::shared_ptr<TableColumn>> columns_;
  std::shared_ptr<const KeyColumn> keys_;
  std::vector<Verdict> verdicts_;
};

absl::StatusOr<Records> OpenTable(OpenContext& context, SharedStream& stream,
                                  const Declaration& declared,
                                  const FromArrowOptions& options) {
  const auto progress = [&](int64_t rows) { context.ReportProgress(rows, 0); };
  SL_ASSIGN_OR_RETURN(const std::shared_ptr<const Table> table,
                      stream.ReadAll(progress));
  if (table->rows() == 0) {
    return BadData("the table has no rows, or its stream has been read before");
  }
  for (const Field& field : declared.fields) {
    SL_RETURN_IF_ERROR(table->Check(field.leaf));
  }
  if (declared.key) SL_RETURN_IF_ERROR(table->Check(declared.key->leaf));
  std::string root = options.root;
  if (!root.empty() && !root.ends_with('/')) root += '/';
  context.index().NarrowCache(root);
  return TableOpener(table, declared, root).Open(context, options.version);
}

// Part of the loader state's format. How Arrow lays out the values is no part
// of it.
std::string IdentifyFields(const std::vector<Field>& fields) {
  std::string text;
  for (const Field& field : fields) {
    const FieldSpec& spec = field.spec;
    text += Cat(Quote(spec.name), ' ', spec.dtype, field.extents, ' ',
                static_cast<int>(field.nulls), ' ', field.pad, ' ', field.path,
                ' ', spec.rate);
    if (spec.range) {
      text += Cat(" range ", spec.range->begin, ' ', spec.range->end);
    }
    text += ';';
  }
  return text;
}

Dataset AddTable(const std::shared_ptr<SharedStream>& stream,
                 const FromArrowOptions& options, const Where& where) {
  const absl::StatusOr<Declaration> declared =
      Guard([&]() -> absl::StatusOr<Declaration> {
        if (!stream) return Invalid("the stream is null, or has been released");
        SL_ASSIGN_OR_RETURN(const std::vector<Leaf> leaves,
                            stream->ReadSchema());
        return Declare(leaves, options);
      });
  if (!declared.ok()) {
    return Dataset(WithContext(Label("FromArrow", where), declared.status()));
  }
  std::vector<std::string> names;
  for (const Field& field : declared->fields) names.push_back(field.spec.name);
  const StageInfo info = {.display = Cat("FromArrow(", Join(names, ", "), ')'),
                          .identity = {stage_name::OfFields("FromArrow", names),
                                       IdentifyFields(declared->fields)}};
  return AddStage(info, where, {}, [&](Node& node) {
    for (const Field& field : declared->fields) {
      node.spec.fields.push_back(field.spec);
    }
    // Or a measurement would outlive a change that the fingerprint misses.
    node.lineage.unversioned =
        options.version.empty() &&
        !std::ranges::all_of(declared->fields, &Field::read_whole);
    node.open = [stream, declared = *declared, options](OpenContext& context) {
      return OpenTable(context, *stream, declared, options);
    };
    return absl::OkStatus();
  });
}

}  // namespace
}  // namespace internal::arrow

Dataset FromArrow(ArrowArrayStream* stream, const FromArrowOptions& options,
                  Where where) {
  using internal::arrow::Owned;
  using internal::arrow::SharedStream;
  const bool live = stream != nullptr && stream->release != nullptr;
  return internal::arrow::AddTable(
      live ? std::make_shared<SharedStream>(Owned<ArrowArrayStream>(*stream))
           : nullptr,
      options, where);
}

}  // namespace shapeline
