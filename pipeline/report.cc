#include "shapeline/pipeline/report.h"

#include "absl/strings/str_format.h"

namespace shapeline {

int64_t Report::Total(std::string_view what) const {
  int64_t total = 0;
  for (const Count& entry : counts) {
    if (entry.what == what) total += entry.count;
  }
  return total;
}

std::string Report::ToString() const {
  std::string text = absl::StrFormat("%d batches of %d rows and %d filler rows",
                                     batches, rows, filler_rows);
  if (values > 0) {
    absl::StrAppendFormat(&text, "; %.1f%% padding",
                          100.0 * padding_values / (values + padding_values));
  }
  absl::StrAppendFormat(&text, "; waited %.3f s", waited_seconds);
  if (storage.requests > 0) {
    absl::StrAppendFormat(
        &text, "\nstorage: %d requests, %d bytes, %d retries; waited %.3f s",
        storage.requests, storage.bytes, storage.retries,
        storage.waited_seconds);
  }
  for (const Count& entry : counts) {
    absl::StrAppendFormat(&text, "\n%d %s: %s", entry.count, entry.what,
                          entry.stage);
  }
  for (const std::string& error : skipped) text += "\nskipped: " + error;
  for (const std::string& warning : warnings) text += "\nwarning: " + warning;
  for (const StageTime& time : stage_times) {
    absl::StrAppendFormat(&text, "\n%.3f s: %s", time.seconds, time.stage);
  }
  return text;
}

}  // namespace shapeline
