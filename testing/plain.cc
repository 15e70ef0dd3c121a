#include "shapeline/testing/plain.h"

#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "shapeline/base/errors.h"

namespace shapeline::testing {
namespace {

using internal::Invalid;

struct Window {
  Shape origin;
  Shape extents;
};

// The shortest text that tells the number apart from all others.
std::string Exactly(double number) {
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.begin(), text.end(), number).ptr};
}

template <typename T>
bool IsPadding(double number, double pad) {
  if constexpr (!std::is_integral_v<T>) {
    if (std::isnan(pad)) return std::isnan(number);
    pad = static_cast<double>(T(static_cast<float>(pad)));
  }
  return number == pad;
}

// Appends the values inside `window` to `field`. With a `pad` value, returns
// whether all the others have it.
bool Unpad(const TensorRef& values, const Window& window, bool inside,
           std::optional<double> pad, PlainField& field) {
  if (!inside && !pad) return true;
  if (values.shape.rank() > 0) {
    const Window rest = {window.origin.WithoutFirst(),
                         window.extents.WithoutFirst()};
    bool clean = true;
    for (int64_t i = 0; i < values.shape[0]; ++i) {
      const int64_t within = i - window.origin[0];
      clean &= Unpad(values.row(i), rest,
                     inside && within >= 0 && within < window.extents[0], pad,
                     field);
    }
    return clean;
  }
  return VisitAnyDType(values.dtype, [&]<typename T>(std::type_identity<T>) {
    const T& value = *reinterpret_cast<const T*>(values.data);
    if constexpr (std::is_same_v<T, std::string>) {
      if (inside) field.strings.push_back(value);
      return inside || value.empty();
    } else {
      const auto number = static_cast<double>(value);
      if (inside) field.numbers.push_back(number);
      return inside || IsPadding<T>(number, pad.value_or(0));
    }
  });
}

// Of a whole row, or of one of its `segments`.
absl::StatusOr<PlainField> FieldOf(const Batch& batch, const FieldSpec& spec,
                                   int64_t row,
                                   const std::vector<Segment>& segments = {},
                                   int64_t segment = 0) {
  SL_ASSIGN_OR_RETURN(const TensorRef all, batch.tensor(spec.name));
  const int first = batch.spec().batched ? 1 : 0;
  const std::optional<PackedAxes>& packed = batch.spec().packed;
  PlainField field;
  Window window;
  for (int axis = 0; axis < spec.rank(); ++axis) {
    const Axis& declared = spec.axes[axis];
    if (all.shape[axis] > declared.max() || all.shape[axis] < declared.min() ||
        (declared.fixed() && all.shape[axis] != declared.max())) {
      return Invalid("the extents ", all.shape, " do not fit ", spec);
    }
    if (axis < first) continue;
    int64_t length = batch.lengths(spec.name, axis)[row];
    int64_t origin = batch.spec().pad_left ? all.shape[axis] - length : 0;
    const bool in_segment = packed && !segments.empty();
    if (in_segment && declared.SameAs(packed->steps)) {
      origin = segments[segment].begin;
      length = segments[segment].length;
    }
    if (in_segment && declared.SameAs(packed->segments)) {
      origin = segment;
      length = 1;
    } else {
      field.extents.push_back(length);
    }
    window.origin.push_back(origin);
    window.extents.push_back(length);
  }
  const bool all_padding = spec.pad_value && batch.weights()[row] == 0;
  const std::optional<double> pad =
      segments.empty() ? std::optional(spec.pad_value.value_or(0))
                       : std::nullopt;
  if (!Unpad(first == 1 ? all.row(row) : all, window, !all_padding, pad,
             field)) {
    return Invalid("the padding of ", spec, " is not ",
                   spec.pad_value ? "its pad value" : "zeros");
  }
  return field;
}

absl::Status AddSegments(const Batch& batch, int64_t row, PlainBatch& plain) {
  const std::vector<Segment> segments = batch.segments(row);
  for (int64_t segment = 0; segment < std::ssize(segments); ++segment) {
    if (segments[segment].skipped) continue;
    PlainRecord& record = plain.rows.emplace_back();
    record.key = segments[segment].key;
    for (const FieldSpec& field : batch.spec().fields) {
      SL_ASSIGN_OR_RETURN(record.fields.emplace_back(),
                          FieldOf(batch, field, row, segments, segment));
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const PlainRecord& record) {
  out << record.key << ':';
  for (const PlainField& field : record.fields) {
    out << ' ' << field.extents << "{ "
        << internal::Join(field.numbers, ", ", Exactly)
        << internal::Join(
               field.strings, ", ",
               [](const std::string& text) { return internal::Quote(text); })
        << " }";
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
    if (batch.spec().packed) {
      SL_RETURN_IF_ERROR(AddSegments(batch, row, plain));
    } else {
      plain.rows.push_back(std::move(record));
    }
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
