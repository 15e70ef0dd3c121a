#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "shapeline/base/hash.h"
#include "shapeline/base/url.h"
#include "shapeline/pipeline/internal/cache/disk_cached_column.h"
#include "shapeline/pipeline/internal/open/open_context.h"
#include "shapeline/pipeline/internal/records/routed_column.h"

namespace shapeline {
namespace internal {
namespace {

// The bytes that the columns of one stage may still take.
using Allowance = std::shared_ptr<std::atomic<int64_t>>;

int64_t BytesFor(DType dtype, const Shape& extents) {
  return extents.elements() * ElementBytes(dtype) +
         static_cast<int64_t>(sizeof(Tensor));
}

// By id; null until the record is kept.
struct CacheEntries : std::vector<std::atomic<const Tensor*>> {
  using vector::vector;
  ~CacheEntries() {
    for (const std::atomic<const Tensor*>& entry : *this) delete entry.load();
  }
};

// A record in the cache is not read again, or computed for each of its parts.
class CachedProvenance final : public Provenance {
 public:
  CachedProvenance(ProvenancePtr input,
                   std::shared_ptr<const CacheEntries> entries)
      : input_(std::move(input)), entries_(std::move(entries)) {}

  void ListFiles(Scratch& scratch, const Visit& visit, Interval interval,
                 FileList& list) const override {
    if (list.reads == nullptr) {
      input_->ListFiles(scratch, visit, interval, list);
    } else if ((*entries_)[visit.id].load() == nullptr) {
      const bool narrowed = std::exchange(list.narrowed, false);
      input_->ListFiles(scratch, visit, {}, list);
      list.narrowed = narrowed;
    }
  }
  Recomputation FindRecomputation(Scratch& scratch, const Visit& visit,
                                  Access access) const override {
    return access == Access::kOnce
               ? input_->FindRecomputation(scratch, visit, access)
               : Recomputation();
  }
  bool HoldsPaths() const override { return input_->HoldsPaths(); }
  bool RunsOps() const override { return input_->RunsOps(); }

 private:
  ProvenancePtr input_;
  std::shared_ptr<const CacheEntries> entries_;
};

// A lock for each record, at no cost for those that nobody holds.
class RecordLocks {
 public:
  // Until the result is destroyed.
  auto Lock(int64_t id) {
    std::unique_lock lock(mutex_);
    released_.wait(lock, [&] { return !held_.contains(id); });
    held_.insert(id);
    return absl::Cleanup([this, id] {
      const std::lock_guard again(mutex_);
      held_.erase(id);
      released_.notify_all();
    });
  }

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  absl::flat_hash_set<int64_t> held_;
};

class CachedColumn final : public ForwardingColumn {
 public:
  CachedColumn(const ColumnPtr& input,
               const std::shared_ptr<CacheEntries>& entries,
               Allowance allowance)
      : ForwardingColumn(
            input,
            std::make_shared<CachedProvenance>(input->provenance(), entries),
            input->depth() + 1),
        allowance_(std::move(allowance)),
        entries_(*entries) {}

  absl::Status Fill(Scratch& scratch, const Visit& visit, const Window& window,
                    const MutableTensorRef& out) const override {
    SL_ASSIGN_OR_RETURN(const Tensor* kept, Keep(scratch, visit));
    if (kept == nullptr) return input().Fill(scratch, visit, window, out);
    CopyWindow(kept->ref(), window, out);
    return absl::OkStatus();
  }

  absl::StatusOr<TensorRef> Get(Scratch& scratch,
                                const Visit& visit) const override {
    SL_ASSIGN_OR_RETURN(const Tensor* kept, Keep(scratch, visit));
    return kept != nullptr ? kept->ref() : input().Get(scratch, visit);
  }

  // It loads nothing, since fields that share work must load record by record.
  const Addresses* Locate(Scratch& scratch,
                          absl::Span<const Visit> visits) const override {
    auto& found = scratch.State<Addresses>(this);
    found.starts.clear();
    for (const Visit& visit : visits) {
      const Tensor* kept = entries_[visit.id].load(std::memory_order_acquire);
      if (kept == nullptr) return nullptr;
      found.starts.push_back(kept->ref().data);
    }
    return &found;
  }

 private:
  // The record, loaded if need be; null if there is no room for it.
  absl::StatusOr<const Tensor*> Keep(Scratch& scratch,
                                     const Visit& visit) const {
    // A measurement must learn which files the record comes from.
    if (scratch.file_log() != nullptr) {
      SL_RETURN_IF_ERROR(input().Get(scratch, visit).status());
    }
    std::atomic<const Tensor*>& entry = entries_[visit.id];
    const Tensor* kept = entry.load(std::memory_order_acquire);
    if (kept != nullptr) return kept;
    // Threads that want parts of one record wait for one of them to load it.
    const auto lock = loading_.Lock(visit.id);
    kept = entry.load(std::memory_order_acquire);
    if (kept != nullptr) return kept;
    SL_ASSIGN_OR_RETURN(const Shape extents, Extents(scratch, visit));
    int64_t bytes = BytesFor(dtype(), extents);
    if (bytes > *allowance_) return nullptr;

    SL_ASSIGN_OR_RETURN(const TensorRef values, input().Get(scratch, visit));
    if (dtype() == DType::kString) {
      for (const std::string& text :
           absl::MakeSpan(reinterpret_cast<const std::string*>(values.data),
                          extents.elements())) {
        bytes += std::ssize(text);
      }
    }
    if (allowance_->fetch_sub(bytes) < bytes) {
      *allowance_ += bytes;  // Another thread took the room.
      return nullptr;
    }
    kept = new Tensor(values);
    entry.store(kept, std::memory_order_release);
    return kept;
  }

  Allowance allowance_;
  CacheEntries& entries_;  // Its provenance holds them.
  mutable RecordLocks loading_;
};

// Gives every visit the draws of one pass under one seed.
class FrozenRouter final : public Router {
 public:
  Target Route(Scratch&, const Visit& visit) const override {
    return {{visit.id}};
  }

  Scratch& InputScratch(Scratch& scratch) const override {
    return scratch.State<Scratch>(this,
                                  std::max(scratch.purpose(), Purpose::kPlan),
                                  epoch_, scratch.hooks());
  }

 private:
  std::shared_ptr<EpochContext> epoch_ = std::make_shared<EpochContext>(0);
};

Records OpenCache(OpenContext& context, int64_t max_bytes) {
  Records records = context.input();
  const auto allowance = std::make_shared<std::atomic<int64_t>>(max_bytes);
  const auto frozen = std::make_shared<FrozenRouter>();
  const bool on_disk = !context.node().cache_folder.empty();
  int64_t bytes = 0;
  for (size_t field = 0; field < records.columns.size(); ++field) {
    ColumnPtr& column = records.columns[field];
    const FieldSpec& spec = context.node().inputs.front()->spec.fields[field];
    if (spec.random) {
      column = std::make_shared<RoutedColumn>(std::vector{column}, frozen);
    }
    if (on_disk) {
      column =
          DiskCachedColumn(column, spec, context.value_store(), OnMiss::kStore);
    }
    for (int64_t id = 0; !on_disk && id < records.count; ++id) {
      const auto extents = column->Extents(context.worker().longest, {id});
      if (extents.ok()) bytes += BytesFor(column->dtype(), *extents);
    }
    column = std::make_shared<CachedColumn>(
        column, std::make_shared<CacheEntries>(records.count), allowance);
  }
  context.Count("bytes beyond the cache",
                std::max<int64_t>(bytes - max_bytes, 0));
  return records;
}

// Whether all that the stages before `cache` compute can be kept in `folder`.
absl::Status CheckFolder(const Node& cache, const std::string& folder) {
  if (!SchemeOf(folder).empty() || folder.find('\0') != std::string::npos) {
    return Invalid("`folder` must be a local or mounted folder, but is ",
                   Quote(Redacted(folder)));
  }
  for (const Node* stage : ListStages(cache)) {
    if (stage->identity.version == "") {
      return Invalid(stage->label,
                     " has no version, so `folder` could not tell when its "
                     "code changes; give it a `version`");
    }
    if (stage->identity.name == "Splice") {
      return Invalid("what follows ", stage->label,
                     " depends on all records at once, so `folder` cannot "
                     "keep it; Cache before the Splice");
    }
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace internal

Dataset Dataset::Cache(const CacheOptions& options, Where where) const {
  const char* display =
      options.freeze_random ? "Cache(freeze_random)" : "Cache()";
  return internal::AddStage(
      {display,
       {internal::stage_name::Of(
           "Cache", options.freeze_random ? "freeze_random" : "")}},
      where, {*this}, [&](internal::Node& node) {
        if (options.max_bytes < 0) {
          return internal::Invalid("`max_bytes` cannot be negative");
        }
        if (!options.folder.empty()) {
          SL_RETURN_IF_ERROR(internal::CheckFolder(node, options.folder));
          node.cache_folder = options.folder;
        }
        for (FieldSpec& field : node.spec.fields) {
          if (field.random && !options.freeze_random) {
            return internal::Invalid(
                internal::Quote(field.name),
                " is random, so every epoch would repeat one draw; Cache "
                "before the random stage, or set `freeze_random`");
          }
          // Its draws are no longer those of the branches beside it.
          if (std::exchange(field.random, false)) {
            Separate(field, internal::Shared::kRecord,
                     internal::HashOf("frozen"));
          }
        }
        node.open = [max_bytes =
                         options.max_bytes](internal::OpenContext& context) {
          return internal::OpenCache(context, max_bytes);
        };
        return absl::OkStatus();
      });
}

}  // namespace shapeline
