#include "shapeline/train/internal/step/skip_list.h"

#include "shapeline/pipeline/internal/interface/trainer.h"

namespace shapeline::nn::internal {

absl::Status SkipList::Admit(absl::Span<const BadRecord> bad_records,
                             std::string_view hint) {
  std::set<uint64_t> records;
  std::vector<std::string> messages;
  for (const BadRecord& bad : bad_records) {
    if (!places_.contains(bad.id) && records.insert(bad.id).second) {
      messages.push_back(bad.message);
    }
  }
  const int64_t total = std::ssize(entries_) + std::ssize(messages);
  if (total > limit_) {
    return BadData(
        shapeline::internal::ListLines(
            messages.size() == 1 ? "record that the model cannot use"
                                 : "records that the model cannot use",
            messages),
        "\nFix them, or set skip_bad (--skip-bad) to ", total,
        " to go on without them.", hint);
  }
  for (const BadRecord& bad : bad_records) {
    const auto [place, is_new] = places_.emplace(bad.id, entries_.size());
    if (is_new) entries_.push_back({bad.message});
    if (bad.part != 0 && parts_.insert(bad.part).second)
      ++entries_[place->second].parts;
  }
  return absl::OkStatus();
}

std::vector<std::string> SkipList::messages() const {
  std::vector<std::string> messages;
  messages.reserve(entries_.size());
  for (const auto& [message, parts] : entries_) {
    messages.push_back(parts > 1 ? Cat(message, "; ", parts,
                                       " records from these files were skipped")
                                 : message);
  }
  return messages;
}

}  // namespace shapeline::nn::internal
