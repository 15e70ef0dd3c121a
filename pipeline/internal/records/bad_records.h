#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "shapeline/pipeline/loader_options.h"

namespace shapeline::internal {

// Counts the bad records of a dataset or a stream against skip_bad, from Open
// through every epoch.
class BadRecords {
 public:
  BadRecords() = default;
  explicit BadRecords(const LoaderOptions& options)
      : limit_(options.skip_bad), is_fatal_(options.is_fatal) {}

  // Whether the error may not be skipped. This one method is thread-safe.
  bool IsFatal(const absl::Status& error) const;

  // For Open, which finds them all before it fails. `error` is called only if
  // its message will be shown.
  void Add(absl::FunctionRef<absl::Status()> error);

  // Lists them, if Add has passed the limit.
  absl::Status CheckLimit() const;

  // For a record that fails to load with an error that is not fatal. It counts
  // once, however often it does. Returns its error if that is one too many.
  absl::Status Skip(uint64_t record, const absl::Status& error);

  // For Report::skipped.
  const std::vector<std::string>& messages() const { return messages_; }

 private:
  int64_t limit_ = 0;
  std::function<bool(const absl::Status&)> is_fatal_;
  int64_t count_ = 0;
  std::vector<std::string> messages_;
  absl::Status first_thrown_;
  absl::flat_hash_set<uint64_t> skipped_;
};

}  // namespace shapeline::internal
