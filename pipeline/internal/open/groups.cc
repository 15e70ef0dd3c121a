#include "shapeline/pipeline/internal/open/groups.h"

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "shapeline/base/hash.h"

namespace shapeline::internal {
namespace {

std::string TextOf(const TensorRef& scalar) {
  return VisitAnyDType(
      scalar.dtype, [&]<typename T>(std::type_identity<T>) -> std::string {
        if constexpr (std::is_integral_v<T>) {
          return std::to_string(+*reinterpret_cast<const T*>(scalar.data));
        } else {
          return scalar.As<std::string>()();
        }
      });
}

}  // namespace

absl::StatusOr<GroupSource> GroupSource::Bind(const Spec& spec,
                                              const std::string& field,
                                              KeyFunction function) {
  if (field.empty() == (function == nullptr)) {
    return Invalid("give either a `field` or a `group` function");
  }
  if (function != nullptr) return GroupSource{.function = std::move(function)};
  SL_ASSIGN_OR_RETURN(const int index, spec.IndexOf(field));
  const FieldSpec& found = spec.fields[index];
  if (found.rank() != 0 || IsFloatingPoint(found.dtype)) {
    return Invalid("a group is named by one integer or string, but found ",
                   found);
  }
  if (found.random) {
    return Invalid("groups are read once in Open, but ", Quote(field),
                   " differs between epochs");
  }
  return GroupSource{.field = index};
}

absl::StatusOr<Groups> GroupSource::Read(OpenContext& context) const {
  Records& records = context.input();
  const auto name_of = [&](OpenWorker& worker,
                           int64_t id) -> absl::StatusOr<std::string> {
    if (function != nullptr) {
      // A function that cannot answer is a mistake in the program.
      auto name = Guard([&]() -> absl::StatusOr<std::string> {
        return function(records.keys(id).Name());
      });
      return name.ok() ? name : MarkFatal(name.status());
    }
    SL_ASSIGN_OR_RETURN(const TensorRef value,
                        records.columns[field]->Get(worker.load, {id}));
    return TextOf(value);
  };
  // Each thread keeps one copy of each name, under its hash.
  std::vector<absl::flat_hash_map<uint64_t, std::string>> names(
      context.threads());
  std::vector<uint64_t> hashes(records.count);
  const auto read = [&](OpenWorker& worker, int64_t id) {
    SL_ASSIGN_OR_RETURN(std::string name, name_of(worker, id));
    hashes[id] = HashBytes(name);
    names[worker.index].try_emplace(hashes[id], std::move(name));
    return absl::OkStatus();
  };
  SL_ASSIGN_OR_RETURN(const RecordErrors errors,
                      context.ForEach(records, read));
  for (size_t thread = 1; thread < names.size(); ++thread) {
    names[0].merge(names[thread]);
  }

  Groups groups;
  absl::flat_hash_map<uint64_t, int64_t> numbers;
  uint64_t fingerprint = 0;
  for (int64_t id = 0; id < records.count; ++id) {
    if (errors.contains(id)) continue;
    const auto [entry, first] = numbers.emplace(hashes[id], numbers.size());
    if (first) groups.names.push_back(std::move(names[0][hashes[id]]));
    groups.of_record.push_back(entry->second);
    fingerprint = HashOf(fingerprint, entry->second);
  }
  records = context.Reject(std::move(records), errors);
  records.fingerprint = HashOf(records.fingerprint, fingerprint);
  return groups;
}

}  // namespace shapeline::internal
