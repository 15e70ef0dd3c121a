// What the tests of pipeline/, ops/ and io/ share.
#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <string>
#include <vector>

#include "shapeline/pipeline/sources.h"
#include "shapeline/pipeline/stream.h"
#include "shapeline/testing/files.h"
#include "shapeline/testing/harness.h"
#include "shapeline/testing/status_matchers.h"

namespace shapeline::testing {

// NOLINTBEGIN(misc-unused-using-decls): each test uses some.
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::UnorderedElementsAreArray;
// NOLINTEND(misc-unused-using-decls)

using Records = std::vector<PlainRecord>;
using Strings = std::vector<std::string>;
using Floats = View<const float, kAny>;

// Sequence i holds 100 * i + 1, 100 * i + 2 and so on.
inline std::vector<std::vector<float>> Ramps(const std::vector<int>& lengths) {
  std::vector<std::vector<float>> ramps(lengths.size());
  for (size_t i = 0; i < lengths.size(); ++i) {
    for (int step = 1; step <= lengths[i]; ++step) {
      ramps[i].push_back(static_cast<float>(100 * i + step));
    }
  }
  return ramps;
}

inline Dataset Sequences(const std::vector<int>& lengths,
                         const std::string& field = "x") {
  return FromVector(Ramps(lengths), {.field = field, .rate = 16000});
}

// The plain model of Sequences.
inline Records PlainSequences(const std::vector<int>& lengths) {
  Records records;
  for (const std::vector<float>& ramp : Ramps(lengths)) {
    records.push_back({std::to_string(records.size()),
                       {PlainField::Sequence({ramp.begin(), ramp.end()})}});
  }
  return records;
}

// The plain model of these records of a Range.
inline Records PlainIndices(const std::vector<int>& indices) {
  Records records;
  for (const int index : indices) {
    records.push_back({std::to_string(index), {PlainField::Scalar(index)}});
  }
  return records;
}

// The records of a Range.
inline Stream RangeStream(int64_t count) {
  return FromGenerator({{.name = "index", .dtype = DType::kI64}},
                       [count](Emitter& out) {
                         Array<int64_t> index({});
                         while (index() < count && out.Emit({index.tensor()}))
                           ++index();
                         return absl::OkStatus();
                       });
}

inline std::vector<PlainBatch> NextBatches(BatchSource& source) {
  return Unwrap(ReadEpoch(source));
}

inline Strings NextKeys(BatchSource& source) {
  return KeysOf(RowsOf(NextBatches(source)));
}

// The first epoch of a Dataset or a Stream.
template <typename Data>
absl::StatusOr<std::vector<PlainBatch>> TryBatches(
    const Data& data, const LoaderOptions& options = {}) {
  auto loader = data.Open(options);
  if (!loader.ok()) return loader.status();
  return ReadEpoch(*loader);
}

template <typename Data>
Records ReadRows(const Data& data, const LoaderOptions& options = {}) {
  return RowsOf(Unwrap(TryBatches(data, options)));
}

template <typename Data>
Strings ReadKeys(const Data& data, const LoaderOptions& options = {}) {
  return KeysOf(ReadRows(data, options));
}

inline Report ReportAfterEpoch(const Dataset& data,
                               const LoaderOptions& options = {}) {
  Loader loader = Unwrap(data.Open(options));
  NextBatches(loader);
  return loader.report();
}

}  // namespace shapeline::testing
