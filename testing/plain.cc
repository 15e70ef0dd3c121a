#include "shapeline/testing/plain.h"

#include <gtest/gtest.h>

#include "shapeline/base/errors.h"

namespace shapeline::testing {
namespace {

using internal::Invalid;

// Appends the corner of `values`. Returns whether all the rest is zero.
bool Unpad(const TensorRef& values, const Shape& extents, bool inside,
           PlainField& field) {
  if (values.shape.rank() > 0) {
    bool clean = true;
    for (int64_t i = 0; i < values.shape[0]; ++i) {
      clean &= Unpad(values.row(i), extents.WithoutFirst(),
                     inside && i < extents[0], field);
    }
    return clean;
  }
  return VisitAnyDType(values.dtype, [&]<typename T>(std::type_identity<T>) {
    const T& value = *reinterpret_cast<const T*>(values.data);
    if (!inside) return value == T();
    if constexpr (std::is_same_v<T, std::string>) {
      field.strings.push_back(value);
    } else {
      field.numbers.push_back(static_cast<double>(value));
    }
    return true;
  });
}

absl::StatusOr<PlainField> FieldOf(const Batch& batch, const FieldSpec& spec,
                                   int64_t row) {
  SL_ASSIGN_OR_RETURN(const TensorRef all, batch.tensor(spec.name));
  const int first = batch.spec().batched ? 1 : 0;
  PlainField field;
  for (int axis = 0; axis < spec.rank(); ++axis) {
    const Axis& declared = spec.axes[axis];
    if (all.shape[axis] > declared.max() || all.shape[axis] < declared.min() ||
        (declared.fixed() && all.shape[axis] != declared.max())) {
      return Invalid("the extents ", all.shape, " do not fit ", spec);
    }
    if (axis >= first)
      field.extents.push_back(batch.lengths(spec.name, axis)[row]);
  }
  if (!Unpad(first == 1 ? all.row(row) : all, field.extents, true, field)) {
    return Invalid("the padding of ", spec, " is not zeros");
  }
  return field;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const PlainRecord& record) {
  out << record.key << ':';
  for (const PlainField& field : record.fields) {
    out << ' ' << field.extents
        << (field.strings.empty() ? ::testing::PrintToString(field.numbers)
                                  : ::testing::PrintToString(field.strings));
  }
  return out;
}

std::ostream& operator<<(std::ostream& out, const PlainBatch& batch) {
  return out << '(' << internal::Join(batch.rows, "; ") << ") and "
             << batch.filler << " filler";
}

absl::StatusOr<PlainBatch> ToPlain(const Batch& batch) {
  PlainBatch plain;
  for (const FieldSpec& field : batch.spec().fields) {
    SL_ASSIGN_OR_RETURN(plain.shapes.emplace_back(), batch.shape(field.name));
  }
  const std::vector<std::string> keys = batch.keys();
  for (int64_t row = 0; row < batch.rows(); ++row) {
    PlainRecord record = {keys[row]};
    for (const FieldSpec& field : batch.spec().fields) {
      SL_ASSIGN_OR_RETURN(record.fields.emplace_back(),
                          FieldOf(batch, field, row));
    }
    if (batch.weights()[row] == 0) {
      ++plain.filler;
      continue;
    }
    plain.rows.push_back(std::move(record));
    plain.resets.push_back(batch.resets()[row]);
  }
  return plain;
}

absl::StatusOr<std::vector<PlainBatch>> ReadEpoch(BatchSource& source) {
  std::vector<PlainBatch> batches;
  for (const absl::StatusOr<Batch>& batch : source.NextEpoch()) {
    SL_RETURN_IF_ERROR(batch.status());
    SL_ASSIGN_OR_RETURN(batches.emplace_back(), ToPlain(*batch));
  }
  return batches;
}

std::vector<PlainRecord> RowsOf(const std::vector<PlainBatch>& batches) {
  std::vector<PlainRecord> rows;
  for (const PlainBatch& batch : batches) {
    rows.insert(rows.end(), batch.rows.begin(), batch.rows.end());
  }
  return rows;
}

std::vector<std::string> KeysOf(const std::vector<PlainRecord>& records) {
  std::vector<std::string> keys;
  keys.reserve(records.size());
  for (const PlainRecord& record : records) keys.push_back(record.key);
  return keys;
}

}  // namespace shapeline::testing
