#include "shapeline/train/internal/step/skip_list.h"

#include "shapeline/pipeline/internal/interface/trainer.h"

namespace shapeline::nn::internal {

absl::Status SkipList::Admit(absl::Span<const BadRecord> bad_records) {
  std::set<uint64_t> records;
  std::vector<std::string> messages;
  for (const auto& [record, message] : bad_records) {
    if (!records_.contains(record) && records.insert(record).second) {
      messages.push_back(message);
    }
  }
  const int64_t total = std::ssize(messages_) + std::ssize(messages);
  if (total > limit_) {
    return BadData(
        shapeline::internal::ListLines(
            messages.size() == 1 ? "record that the model cannot take"
                                 : "records that the model cannot take",
            messages),
        "\nFix them, or set skip_bad (--skip-bad) to ", total,
        " to go on without them.");
  }
  records_.merge(records);
  messages_.insert(messages_.end(), messages.begin(), messages.end());
  return absl::OkStatus();
}

}  // namespace shapeline::nn::internal
