#include "shapeline/pipeline/internal/records/bad_records.h"

#include <algorithm>

#include "absl/status/statusor.h"
#include "shapeline/base/errors.h"

namespace shapeline::internal {

bool BadRecords::IsFatal(const absl::Status& error) const {
  if (internal::IsFatal(error)) return true;
  return is_fatal_ && Guard([&]() -> absl::StatusOr<bool> {
                        return is_fatal_(error);
                      }).value_or(true);
}

void BadRecords::Add(absl::FunctionRef<absl::Status()> error) {
  if (++count_ > std::max(limit_, kMostListedLines)) return;
  const absl::Status found = error();
  messages_.emplace_back(found.message());
  if (first_thrown_.ok() && ExceptionOf(found)) first_thrown_ = found;
}

absl::Status BadRecords::CheckLimit() const {
  if (count_ <= limit_) return absl::OkStatus();
  const char* them = count_ == 1 ? "it" : "them";
  return CausedBy(BadData(ListLines(count_ == 1 ? "bad record" : "bad records",
                                    messages_, count_),
                          "\nFix ", them, ", or set skip_bad (--skip-bad) to ",
                          count_, " to go on without ", them, '.'),
                  first_thrown_);
}

absl::Status BadRecords::Skip(uint64_t record, const absl::Status& error) {
  if (skipped_.contains(record)) return absl::OkStatus();
  if (count_ >= limit_) {
    return CausedBy(
        {error.code(),
         Cat(error.message(), "\nFix it, or raise skip_bad (--skip-bad) from ",
             limit_, " to go on without it.")},
        error);
  }
  ++count_;
  skipped_.insert(record);
  messages_.emplace_back(error.message());
  return absl::OkStatus();
}

}  // namespace shapeline::internal
