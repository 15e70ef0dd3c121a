#include "shapeline/pipeline/internal/open/file_rows.h"

#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/base/varint.h"
#include "shapeline/storage/internal/requests/scope.h"

namespace shapeline::internal {
namespace {

uint64_t HashScalars(uint64_t hash, absl::Span<const TensorRef> inputs) {
  for (const TensorRef& input : inputs) {
    hash = HashOf(
        hash, input.dtype == DType::kString
                  ? std::string_view(input.As<std::string>()())
                  : std::string_view(reinterpret_cast<const char*>(input.data),
                                     input.bytes()));
  }
  return hash;
}

}  // namespace

std::string EncodeRow(absl::Span<const int64_t> words, const Counts& counts) {
  std::string row;
  for (const int64_t word : words) AppendVarint(word, row);
  for (const auto& [what, total] : counts.totals()) {
    AppendSized(what, row);
    AppendVarint(total, row);
  }
  return row;
}

void DecodeRow(std::string_view row, absl::Span<int64_t> words,
               Counts& counts) {
  VarintReader in(row);
  for (int64_t& word : words) word = static_cast<int64_t>(in.Number());
  while (in.ok() && !in.rest().empty()) {
    const std::string_view what = in.Sized();
    counts.Add(what, static_cast<int64_t>(in.Number()));
  }
}

FileRows::FileRows(Blob old, int threads)
    : old_bytes_(std::move(old)), threads_(threads) {
  for (VarintReader in(old_bytes_.bytes); in.ok() && !in.rest().empty();) {
    const uint64_t key = in.Number();
    old_.emplace(key, in.Sized());
  }
}

absl::Status FileRows::FindOrMeasure(
    OpenWorker& worker, absl::Span<const TensorRef> inputs,
    absl::Span<int64_t> words, absl::FunctionRef<absl::Status()> measure) {
  PerThread& own = threads_[worker.index];
  const std::string& path = inputs[0].As<std::string>()();
  const uint64_t key = HashScalars(worker.load.file_log()->Add(path), inputs);
  const auto keep = [&](std::string_view row) {
    AppendVarint(key, own.rows);
    AppendSized(row, own.rows);
  };
  if (const auto found = old_.find(key); found != old_.end()) {
    DecodeRow(found->second, words, worker.counts);
    keep(found->second);
    return absl::OkStatus();
  }
  const StorageScope& scope = *StorageScope::Current();
  const int64_t opens = scope.opens;
  Counts counts = std::exchange(worker.counts, {});
  const absl::Status status = Guard(measure);
  std::swap(counts, worker.counts);
  for (const auto& [what, total] : counts.totals()) {
    worker.counts.Add(what, total);
  }
  if (scope.opens > opens) own.open_path = path;
  // What took no reading, as with a sidecar, is not worth its memory.
  if (status.ok() && own.open_path == path) keep(EncodeRow(words, counts));
  return status;
}

Blob FileRows::Encode() const {
  std::vector<char> bytes;
  for (const PerThread& thread : threads_) {
    bytes.insert(bytes.end(), thread.rows.begin(), thread.rows.end());
  }
  return Blob::Of(std::move(bytes));
}

}  // namespace shapeline::internal
