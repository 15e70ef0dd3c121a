#include "shapeline/pipeline/internal/map/call_keys.h"

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/map/function_op.h"
#include "shapeline/pipeline/internal/map/mapping.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline::internal {
namespace {

// A kernel is made from its specs, so it may depend on any part of them.
Hash128 AddSpecs(Hash128 hash, const std::vector<FieldSpec>& fields) {
  for (const FieldSpec& field : fields) {
    const ValueRange range = field.range.value_or(ValueRange());
    hash = Hash128Of(hash, static_cast<int>(field.dtype), field.rate,
                     range.begin, range.end,
                     field.vocabulary ? field.vocabulary->Serialize() : "");
    for (const Axis& axis : field.axes) {
      hash = Hash128Of(hash, axis.min(), axis.max());
    }
  }
  return hash;
}

// A function's scope is its place in the source, which an edit above it moves.
// One that its user has named is known by that name instead.
bool IsNamedFunction(const Op& op) {
  if (!IsFunctionOp(op)) return false;
  const std::string name = op.traits().identity;
  return !name.empty() && name != FunctionOptions().name &&
         name != "FromFunction";
}

}  // namespace

CallKeys::CallKeys(const StageIdentity& identity, const BoundOp& op)
    : op_(Hash128Of(identity.name, identity.options, identity.revision,
                    op.traits().version,
                    IsNamedFunction(op.op()) ? "" : identity.cache_scope)) {
  op_ = AddSpecs(AddSpecs(op_, op.inputs()), op.outputs());
}

std::optional<Hash128> CallKeys::Find(const Mapping& mapping, Scratch& scratch,
                                      const Visit& visit) const {
  // Or a chain of ops on two fields would take exponential time.
  struct Last {
    std::optional<Visit> visit;
    std::optional<Hash128> key;
  };
  Last& last = scratch.State<Last>(this);
  if (last.visit != visit) last = {visit, Compute(mapping, scratch, visit)};
  return last.key;
}

std::optional<Hash128> CallKeys::Compute(const Mapping& mapping,
                                         Scratch& scratch,
                                         const Visit& visit) const {
  Hash128 key = op_;
  for (int i = 0; i < std::ssize(mapping.inputs()); ++i) {
    const auto input = mapping.inputs()[i]->ValueKey(scratch, visit);
    if (!input) return std::nullopt;
    key = Hash128Of(key, *input);
    const auto path = mapping.FileNamedBy(i, scratch, visit);
    if (!path.ok()) return std::nullopt;
    if (*path == nullptr) continue;
    const std::optional<uint64_t> stamp = FirstStamp(**path);
    if (!stamp) return std::nullopt;
    // A later measurement depends on the file, even if nothing reads it now.
    if (scratch.file_log() != nullptr) scratch.file_log()->Add(**path);
    // In Open a sidecar may stand in for the file, and only loading checks it.
    Storage& storage = Storage::Current();
    key =
        Hash128Of(key, *stamp,
                  storage.measuring() && storage.FindFacts(**path) != nullptr);
  }
  if (!mapping.op().traits().random) return key;
  Random draws = mapping.Draws(scratch, visit);
  key = Hash128Of(key, draws.Bits());
  return Hash128Of(key, draws.Bits());
}

// Kernels and caches may hold a file's old contents. If it changes under a
// loader, those must not be stored under its new stamp.
std::optional<uint64_t> CallKeys::FirstStamp(const std::string& path) const {
  if (path.find('\0') != std::string::npos) return 0;  // It names no file.
  Storage& storage = Storage::Current();
  const uint64_t file = HashBytes(storage.ContainerOf(path));
  std::unique_lock lock(mutex_);
  if (const auto known = stamps_.find(file); known != stamps_.end()) {
    return known->second;
  }
  lock.unlock();
  const std::optional<uint64_t> stamp = storage.FindStamp(path);
  if (!stamp) return std::nullopt;
  lock.lock();
  return stamps_.try_emplace(file, *stamp).first->second;
}

}  // namespace shapeline::internal
