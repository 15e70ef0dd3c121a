#include "shapeline/pipeline/internal/open/open_context.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <exception>
#include <utility>

#include "absl/strings/str_format.h"
#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/graph/node.h"

namespace shapeline::internal {

absl::StatusOr<Records> OpenContext::Open(const Node& node) {
  if (const auto found = opened.find(&node); found != opened.end()) {
    return found->second;
  }
  std::vector<Records> inputs;
  for (const NodePtr& input : node.inputs) {
    SL_ASSIGN_OR_RETURN(inputs.emplace_back(), Open(*input));
  }
  if (node.location != 0) location = HashOf(location, node.location);
  Opening opening(*this, node, std::move(inputs));
  absl::StatusOr<Records> records = Guard([&] { return node.open(opening); });
  if (!records.ok()) return WithContext(node.label, records.status());
  if (records->count > 0 &&
      records->order->Size(opening.inspector().longest, 0) > 0) {
    records->emptied_by.clear();
  } else if (records->emptied_by.empty()) {
    records->emptied_by = node.label;
  }
  return opened[&node] = *std::move(records);
}

Opening::Opening(OpenContext& context, const Node& node,
                 std::vector<Records> inputs)
    : context_(context),
      node_(node),
      inputs_(std::move(inputs)),
      section_key_(HashOf(node.id, context.id_uses[node.id]++)),
      epoch_(std::make_shared<EpochContext>(context.options.seed)),
      inspector_(epoch_) {}

Faults Opening::ForEach(int64_t count, Inspect inspect, Counts& counts) {
  const int threads = context_.pool.threads();
  std::deque<Inspector> inspectors;
  for (int i = 0; i < threads; ++i) inspectors.emplace_back(epoch_).worker = i;
  std::vector<Faults> found(threads);
  const int64_t run = std::clamp<int64_t>(count / 64 / threads, 1, 4096);
  std::atomic<int64_t> done = 0;
  std::atomic<bool> given_up = false;
  std::exception_ptr thrown;
  context_.pool.ForEach((count + run - 1) / run, [&](int64_t task, int worker) {
    if (given_up) return;
    const int64_t end = std::min(count, (task + 1) * run);
    for (int64_t id = task * run; id < end; ++id) {
      absl::Status status =
          Guard([&] { return inspect(inspectors[worker], id); });
      if (!status.ok()) found[worker].emplace(id, std::move(status));
    }
    const int64_t so_far = done += end - task * run;
    try {
      if (worker == 0 && so_far < count) Tell(so_far, count);
    } catch (...) {  // The pool cannot pass it on.
      thrown = std::current_exception();
      given_up = true;
    }
  });
  if (thrown) std::rethrow_exception(thrown);
  if (count > 0) Tell(count, count);
  Faults faults;
  for (int worker = 0; worker < threads; ++worker) {
    faults.merge(found[worker]);
    for (const auto& [what, total] : inspectors[worker].counts.totals()) {
      counts.Add(what, total);
    }
  }
  return faults;
}

Faults Opening::ForEach(int64_t count, Inspect inspect) {
  Counts counts;
  Faults faults = ForEach(count, inspect, counts);
  Count(counts);
  return faults;
}

absl::StatusOr<Records> Opening::KeepIf(
    Records records, std::string_view what,
    absl::FunctionRef<bool(Inspector&, int64_t)> keep) {
  std::vector<uint8_t> kept(records.count);
  const Faults faults =
      ForEach(records.count, [&](Inspector& inspector, int64_t id) {
        kept[id] = keep(inspector, id);
        return absl::OkStatus();
      });
  if (!faults.empty()) {
    const auto& [id, error] = *faults.begin();
    return WithContext(
        NameRecord(records.keys, records.columns, inspector_.longest, {id}),
        error);
  }
  Selection selection;
  for (int64_t id = 0; id < records.count; ++id) {
    if (kept[id] != 0) selection.Add(id);
  }
  if (!what.empty()) Count(what, records.count - selection.size());
  return Subset(std::move(records), std::move(selection));
}

Records Opening::Reject(Records records, const Faults& faults,
                        const std::vector<bool>& dropped) {
  Selection sound;
  const auto keep = [&](int64_t begin, int64_t end) {
    if (dropped.empty()) return sound.Add(begin, end);
    for (int64_t id = begin; id < end; ++id) {
      if (!dropped[id]) sound.Add(id);
    }
  };
  int64_t next = 0;
  for (const auto& [id, error] : faults) {
    const absl::Status placed = Place(error, [&] {
      return Cat(
          node_.label, ": ",
          NameRecord(records.keys, records.columns, inspector_.longest, {id}));
    });
    context_.report.skipped.emplace_back(placed.message());
    records.NoteSkipped(records.keys(id));
    keep(std::exchange(next, id + 1), id);
  }
  keep(next, records.count);
  return Subset(std::move(records), std::move(sound));
}

void Opening::Tell(int64_t done, int64_t total) const {
  if (options().progress) options().progress({node_.label, done, total});
}

void Opening::Count(const Counts& counts) {
  for (const auto& [what, total] : counts.totals()) Count(what, total);
}

void Opening::Count(std::string_view what, int64_t count) {
  if (count == 0) return;
  context_.report.counts.push_back({node_.label, std::string(what), count});
}

int Opening::AddTimer() {
  context_.report.stage_times.push_back({node_.label});
  return static_cast<int>(context_.report.stage_times.size()) - 1;
}

std::optional<Section> Opening::Recall(uint64_t stamp,
                                       std::optional<uint64_t> freshness) {
  const auto trusted = context_.trusted.find(section_key_);
  if (trusted != context_.trusted.end() && trusted->second.stamp == stamp) {
    return context_.index[section_key_] = trusted->second;
  }
  if (!freshness || options().index_cache.empty()) return std::nullopt;
  absl::StatusOr<Index> cached = ReadIndex(CachePath());
  if (!cached.ok()) return std::nullopt;
  const auto found = cached->find(*freshness);
  if (found == cached->end() || found->second.stamp != stamp) {
    return std::nullopt;
  }
  return context_.index[section_key_] = found->second;
}

void Opening::Remember(const Section& section,
                       std::optional<uint64_t> freshness) {
  context_.index[section_key_] = section;
  if (!freshness || options().index_cache.empty()) return;
  std::error_code ignored;
  std::filesystem::create_directories(options().index_cache, ignored);
  WriteIndex(CachePath(), {{*freshness, section}}).IgnoreError();
}

void Opening::NoteLocation(std::string_view path) {
  context_.location = HashOf(context_.location, path);
}

std::filesystem::path Opening::CachePath() const {
  return std::filesystem::path(options().index_cache) /
         absl::StrFormat("%016x.index",
                         HashOf(section_key_, context_.location));
}

}  // namespace shapeline::internal
