// Batches as plain values that tests can write down, compare and print.
#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "shapeline/pipeline/batch_source.h"

namespace shapeline::testing {

// One field of one record, without its padding. A bool is 0 or 1.
struct PlainField {
  Shape extents = {};
  std::vector<double> numbers = {};
  std::vector<std::string> strings = {};

  static PlainField Scalar(double value) { return {{}, {value}}; }
  static PlainField Sequence(const std::vector<double>& values) {
    return {{std::ssize(values)}, values};
  }

  bool operator==(const PlainField&) const = default;
};

struct PlainRecord {
  std::string key = {};
  std::vector<PlainField> fields = {};  // In the spec's order.

  bool operator==(const PlainRecord&) const = default;
};

struct PlainBatch {
  std::vector<Shape> shapes = {};
  // Without filler. After Pack, one for each segment that was not skipped.
  std::vector<PlainRecord> rows = {};
  int64_t filler = 0;
  std::vector<uint8_t> resets = {};

  bool operator==(const PlainBatch&) const = default;
};

std::ostream& operator<<(std::ostream& out, const PlainRecord& record);
std::ostream& operator<<(std::ostream& out, const PlainBatch& batch);

// Fails if the batch does not fit its spec, or its padding is wrong.
absl::StatusOr<PlainBatch> ToPlain(const Batch& batch);

// The batches of the next epoch.
absl::StatusOr<std::vector<PlainBatch>> ReadEpoch(BatchSource& source);

std::vector<PlainRecord> RowsOf(const std::vector<PlainBatch>& batches);
std::vector<std::string> KeysOf(const std::vector<PlainRecord>& records);

}  // namespace shapeline::testing
