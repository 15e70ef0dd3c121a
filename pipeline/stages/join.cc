#include <utility>

#include "absl/container/flat_hash_map.h"
#include "shapeline/base/hash.h"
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
  Joiner(Opening& opening, const JoinOptions& options)
      : opening_(opening), options_(options), branches_(opening.inputs()) {}

  absl::StatusOr<Records> Run() {
    const std::vector<std::string> duplicates = IndexKeys();
    // Each branch judges its records by the others as they came.
    std::vector<Records> matched;
    matched.reserve(branches_.size());
    for (size_t branch = 0; branch < branches_.size(); ++branch) {
      matched.push_back(KeepMatched(branch));
    }
    // After the missing partners, so that one run lists both.
    if (!duplicates.empty()) {
      return BadData(ListLines("duplicate keys", duplicates));
    }
    Records joined = matched.front();
    for (size_t branch = 1; branch < branches_.size(); ++branch) {
      const auto partners = std::make_shared<Selection>();
      for (int64_t id = 0; id < joined.count; ++id) {
        partners->Add(ids_[branch].at(MatchHash(joined.keys(id))));
      }
      const std::vector<ColumnPtr> columns = Gather(
          branches_[branch].columns,
          [partners](Scratch&, Visit visit) {
            visit.id = (*partners)[visit.id];
            return visit;
          },
          /*isolated=*/true);
      joined.columns.insert(joined.columns.end(), columns.begin(),
                            columns.end());
      joined.Absorb(branches_[branch]);
      joined.fingerprint = HashOf(joined.fingerprint, partners->Fingerprint());
    }
    return joined;
  }

 private:
  uint64_t MatchHash(const Key& key) const {
    return Key{MatchName(key.Name(), options_), -1, key.positions}.Hash();
  }

  std::string Name(size_t branch, int64_t id) const {
    return NameRecord(branches_[branch].keys, branches_[branch].columns,
                      opening_.inspector().longest, {id});
  }

  // Returns a line for each duplicate.
  std::vector<std::string> IndexKeys() {
    std::vector<std::string> duplicates;
    for (size_t branch = 0; branch < branches_.size(); ++branch) {
      Records& records = branches_[branch];
      if (opening_.node().inputs[branch]->lineage.drawn_order == 0 &&
          branch > 0) {
        records = NumberByPosition(opening_, std::move(records));
      }
      auto& ids = ids_.emplace_back();
      for (int64_t id = 0; id < records.count; ++id) {
        const auto [entry, fresh] =
            ids.emplace(MatchHash(records.keys(id)), id);
        if (fresh) continue;
        duplicates.push_back(
            Cat(Name(branch, entry->second), " and ", Name(branch, id)));
      }
      for (const auto& [hash, key] : records.skipped) {
        bad_.NoteSkipped({MatchName(key.first, options_), -1, key.second});
      }
    }
    return duplicates;
  }

  Records KeepMatched(size_t branch) {
    const Records& records = branches_[branch];
    Faults missing;
    Selection kept;
    int64_t orphans = 0;
    for (int64_t id = 0; id < records.count; ++id) {
      const Key key = records.keys(id);
      const std::string name = MatchName(key.Name(), options_);
      const Key wanted = {name, -1, key.positions};
      size_t other = 0;
      while (other < ids_.size() && ids_[other].contains(wanted.Hash()))
        ++other;
      if (other < ids_.size() && bad_.WasSkipped(wanted)) {
        ++orphans;
        continue;
      }
      if (other < ids_.size() && options_.drop_unmatched) continue;
      if (other < ids_.size()) {
        missing[kept.size()] = BadData(
            Quote(opening_.node().inputs[other]->spec.fields.front().name),
            " has no record with the key ", Quote(wanted.ToString()),
            "; set `strip_prefixes`, `strip_suffixes` or `drop_unmatched`");
      }
      kept.Add(id);
    }
    opening_.Count(kPartnersDropped, orphans);
    opening_.Count("records without a partner dropped",
                   records.count - kept.size() - orphans);
    return opening_.Reject(Subset(records, std::move(kept)), missing);
  }

  Opening& opening_;
  const JoinOptions& options_;
  std::vector<Records>& branches_;
  std::vector<absl::flat_hash_map<uint64_t, int64_t>> ids_;
  Records bad_;  // Holds only the skipped keys, as they are matched.
};

}  // namespace
}  // namespace internal

Dataset Join(const std::vector<Dataset>& datasets, const JoinOptions& options,
             Where where) {
  return internal::AddStage(
      {"Join"}, where, datasets, [&](internal::Node& node) {
        for (size_t i = 1; i < node.inputs.size(); ++i) {
          if (node.inputs[i]->lineage.sampled) {
            return internal::Invalid("dataset ", i,
                                     " holds other records in each epoch; Join "
                                     "before Mix, or before Shuffle and Take");
          }
        }
        node.open = [options](internal::Opening& opening) {
          return internal::Joiner(opening, options).Run();
        };
        return PairSpecs(node);
      });
}

}  // namespace shapeline
