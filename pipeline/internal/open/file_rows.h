#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "shapeline/pipeline/internal/open/open_context.h"

namespace shapeline::internal {

// What was measured of one record. DecodeRow adds to `counts`.
std::string EncodeRow(absl::Span<const int64_t> words, const Counts& counts);
void DecodeRow(std::string_view row, absl::Span<int64_t> words, Counts& counts);

// A cached measurement file by file, so that a change of the corpus costs only
// the files that changed. docs/formats.md describes the encoding.
class FileRows {
 public:
  // `old` is empty, or from Encode.
  FileRows(Blob old, int threads);

  // Sets `words` and adds to the worker's counts, as `measure` does. The worker
  // has a file log, and the first input is a path.
  absl::Status FindOrMeasure(OpenWorker& worker,
                             absl::Span<const TensorRef> inputs,
                             absl::Span<int64_t> words,
                             absl::FunctionRef<absl::Status()> measure);

  // The rows that were found or measured.
  Blob Encode() const;

 private:
  struct alignas(64) PerThread {
    std::string rows;
    std::string open_path;  // A kernel may keep its last file open.
  };

  Blob old_bytes_;
  absl::flat_hash_map<uint64_t, std::string_view> old_;
  std::vector<PerThread> threads_;
};

}  // namespace shapeline::internal
