#include <utility>

#include "absl/container/flat_hash_map.h"
#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/records/record_names.h"
#include "shapeline/pipeline/internal/records/routed_column.h"
#include "shapeline/pipeline/stages/pairing.h"

namespace shapeline {
namespace internal {
namespace {

std::string MatchName(const std::string& name, const JoinOptions& options) {
  const size_t folder = name.rfind('/') + 1;
  std::string_view last = std::string_view(name).substr(folder);
  for (const std::string& prefix : options.strip_prefixes) {
    if (!last.starts_with(prefix)) continue;
    last.remove_prefix(prefix.size());
    break;
  }
  for (const std::string& suffix : options.strip_suffixes) {
    if (!last.ends_with(suffix)) continue;
    last.remove_suffix(suffix.size());
    break;
  }
  std::string stripped = name.substr(0, folder).append(last);
  return options.key ? options.key(stripped) : stripped;
}

class Joiner {
 public:
  Joiner(OpenContext& context, const JoinOptions& options)
      : context_(context), options_(options), branches_(context.inputs()) {}

  absl::StatusOr<Records> Run() {
    IndexKeys();
    // Each branch judges its records by the others as they came.
    std::vector<Records> matched;
    matched.reserve(branches_.size());
    for (size_t branch = 0; branch < branches_.size(); ++branch) {
      matched.push_back(KeepMatched(branch));
    }
    // After the missing partners, so that one run lists both.
    if (duplicates_ > 0) {
      return BadData(
          ListLines(duplicates_ == 1 ? "duplicate key" : "duplicate keys",
                    duplicate_lines_, duplicates_));
    }
    Records joined = matched.front();
    for (size_t branch = 1; branch < branches_.size(); ++branch) {
      const auto partners = std::make_shared<Selection>();
      for (int64_t id = 0; id < joined.count; ++id) {
        partners->Add(ids_[branch].at(MatchHash(joined.keys(id))));
      }
      const std::vector<ColumnPtr> columns =
          Gather(branches_[branch].columns, [partners](Scratch&, Visit visit) {
            visit.id = (*partners)[visit.id];
            return visit;
          });
      joined.columns.insert(joined.columns.end(), columns.begin(),
                            columns.end());
      joined.Merge(branches_[branch]);
      joined.fingerprint = HashOf(joined.fingerprint, partners->Fingerprint());
    }
    return CheckSharedAxes(context_, std::move(joined));
  }

 private:
  uint64_t MatchHash(const Key& key) const {
    return Key{MatchName(key.Name(), options_), -1, key.positions}.Hash();
  }

  std::string Name(size_t branch, int64_t id) const {
    return NameRecord(branches_[branch].keys, branches_[branch].columns,
                      context_.worker().longest, {id});
  }

  void IndexKeys() {
    for (size_t branch = 0; branch < branches_.size(); ++branch) {
      Records& records = branches_[branch];
      if (context_.node().inputs[branch]->lineage.drawn_order == 0 &&
          branch > 0) {
        records = NumberByPosition(context_, std::move(records));
      }
      auto& ids = ids_.emplace_back();
      for (int64_t id = 0; id < records.count; ++id) {
        const auto [entry, fresh] =
            ids.emplace(MatchHash(records.keys(id)), id);
        if (fresh || ++duplicates_ > kMostListedLines) continue;
        duplicate_lines_.push_back(
            Cat(Name(branch, entry->second), " and ", Name(branch, id)));
      }
      for (const auto& skipped : records.skipped) {
        for (int64_t i = 0; i < skipped->ids.size(); ++i) {
          const Key key = skipped->keys(skipped->ids[i]);
          bad_.Add({MatchName(key.Name(), options_), -1, key.positions});
        }
      }
    }
  }

  // The first branch that lacks the key, or else their number.
  size_t FirstWithout(const Key& wanted) const {
    const uint64_t hash = wanted.Hash();
    size_t branch = 0;
    while (branch < ids_.size() && ids_[branch].contains(hash)) ++branch;
    return branch;
  }

  absl::Status NoPartner(const Key& key) const {
    const std::string name = MatchName(key.Name(), options_);
    const Key wanted = {name, -1, key.positions};
    const Spec& lacking = context_.node().inputs[FirstWithout(wanted)]->spec;
    return BadData(
        Quote(lacking.fields.front().name), " has no record with the key ",
        Quote(wanted.ToString()),
        "; set `strip_prefixes`, `strip_suffixes` or `drop_unmatched`");
  }

  Records KeepMatched(size_t branch) {
    const Records& records = branches_[branch];
    Selection kept;
    Selection unmatched;  // Among those kept.
    int64_t orphans = 0;
    for (int64_t id = 0; id < records.count; ++id) {
      const Key key = records.keys(id);
      const std::string name = MatchName(key.Name(), options_);
      const Key wanted = {name, -1, key.positions};
      if (FirstWithout(wanted) < ids_.size()) {
        const bool orphan = bad_.Covers(wanted);
        orphans += orphan ? 1 : 0;
        if (orphan || options_.drop_unmatched) continue;
        unmatched.Add(kept.size());
      }
      kept.Add(id);
    }
    context_.Count(kPartnersDropped, orphans);
    context_.Count("records without a partner dropped",
                   records.count - kept.size() - orphans);
    const Records rest = Subset(records, std::move(kept));
    return context_.Reject(rest, std::move(unmatched), [&](int64_t id) {
      return NoPartner(rest.keys(id));
    });
  }

  OpenContext& context_;
  const JoinOptions& options_;
  std::vector<Records>& branches_;
  std::vector<absl::flat_hash_map<uint64_t, int64_t>> ids_;
  KeySet bad_;  // As they are matched.
  int64_t duplicates_ = 0;
  std::vector<std::string> duplicate_lines_;
};

}  // namespace
}  // namespace internal

Dataset Join(const std::vector<Dataset>& datasets, const JoinOptions& options,
             Where where) {
  return internal::AddStage(
      {.display = "Join", .identity = {"Join"}}, where, datasets,
      [&](internal::Node& node) {
        for (size_t i = 1; i < node.inputs.size(); ++i) {
          if (node.inputs[i]->lineage.sampled) {
            return internal::Invalid("dataset ", i,
                                     " holds other records in each epoch; Join "
                                     "before Mix, or before Shuffle and Take");
          }
        }
        node.open = [options](internal::OpenContext& context) {
          return internal::Joiner(context, options).Run();
        };
        const bool changes_keys = options.key ||
                                  !options.strip_prefixes.empty() ||
                                  !options.strip_suffixes.empty();
        return PairSpecs(node, changes_keys ? internal::Pairing::kByChangedKey
                                            : internal::Pairing::kByKey);
      });
}

}  // namespace shapeline
