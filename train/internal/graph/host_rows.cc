#include "shapeline/train/internal/graph/host_rows.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>

#include "shapeline/train/internal/errors.h"

namespace shapeline::nn::internal {
namespace {

Shape RowShape(const FieldSpec& spec, const Extents& extents, int64_t row) {
  Shape shape;
  if (extents.step_axes > 0) shape.push_back(extents.lengths[row]);
  if (extents.step_axes > 1) shape.push_back(extents.column_lengths[row]);
  if (shape.rank() + 1 < spec.rank()) shape.push_back(extents.width);
  return shape;
}

// Calls `copy(floats into the padded value, bytes into the row, bytes)` for
// each step of a row.
template <typename Copy>
void ForEachLine(const Extents& extents, int64_t row, const Copy& copy) {
  const int64_t bytes =
      extents.column_lengths[row] * extents.width * kFloatBytes;
  for (int64_t step = 0; bytes > 0 && step < extents.lengths[row]; ++step) {
    copy(extents.Offset(row, step), step * bytes, bytes);
  }
}

}  // namespace

HostRows ZeroRowsLike(const FieldSpec& spec, const Extents& extents) {
  HostRows rows;
  rows.reserve(extents.rows);
  for (int64_t row = 0; row < extents.rows; ++row) {
    rows.emplace_back(DType::kF32, RowShape(spec, extents, row));
  }
  return rows;
}

absl::StatusOr<HostRows> DownloadRows(Backend& backend, const FieldSpec& spec,
                                      const Extents& extents,
                                      ConstFloats from) {
  std::vector<float> padded(extents.elements());
  SL_RETURN_IF_ERROR(backend.Download(from, absl::MakeSpan(padded)));
  HostRows rows;
  rows.reserve(extents.rows);
  for (int64_t row = 0; row < extents.rows; ++row) {
    std::byte* const to =
        rows.emplace_back(IsInteger(spec.dtype) ? DType::kI32 : DType::kF32,
                          RowShape(spec, extents, row))
            .ref()
            .data;
    ForEachLine(extents, row, [&](int64_t at, int64_t in_row, int64_t bytes) {
      std::memcpy(to + in_row, &padded[at], bytes);
    });
  }
  return rows;
}

std::vector<float> Padded(const HostRows& rows, const Extents& extents) {
  std::vector<float> padded(extents.elements());
  for (int64_t row = 0; row < extents.rows; ++row) {
    ForEachLine(extents, row, [&](int64_t at, int64_t in_row, int64_t bytes) {
      std::memcpy(&padded[at], rows[row].ref().data + in_row, bytes);
    });
  }
  return padded;
}

absl::Status AddOnDevice(Backend& backend, const std::vector<float>& values,
                         Floats to) {
  std::vector<float> sums(values.size());
  SL_RETURN_IF_ERROR(backend.Download(to, absl::MakeSpan(sums)));
  std::ranges::transform(sums, values, sums.begin(), std::plus());
  backend.UploadAll(sums, to);
  return absl::OkStatus();
}

absl::Status ForEachRealRow(
    Backend& backend, absl::Span<const float> row_weights,
    absl::FunctionRef<void(int64_t part, int64_t row)> body) {
  const int64_t rows = std::ssize(row_weights);
  std::array<absl::Status, kHostParts> results;
  backend.ForEachOnHost(kHostParts, [&](int64_t part) {
    results[part] = Guard([&] {
      for (int64_t row = part * rows / kHostParts;
           row < (part + 1) * rows / kHostParts; ++row) {
        if (row_weights[row] > 0) body(part, row);
      }
      return absl::OkStatus();
    });
  });
  for (const absl::Status& result : results) SL_RETURN_IF_ERROR(result);
  return absl::OkStatus();
}

}  // namespace shapeline::nn::internal
