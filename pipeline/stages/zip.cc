#include <algorithm>
#include <utility>

#include "shapeline/pipeline/stages/pairing.h"

namespace shapeline {
namespace internal {
namespace {

std::string Describe(Opening& opening, size_t branch, int64_t id) {
  const Records& records = opening.inputs()[branch];
  const std::string name =
      Quote(opening.node().inputs[branch]->spec.fields.front().name);
  if (id >= records.count) {
    return Cat(name, " has ended, after ", records.count, " records");
  }
  return Cat(name, " has ",
             NameRecord(records.keys, records.columns,
                        opening.inspector().longest, {id}));
}

absl::Status CheckKeys(Opening& opening, size_t branch) {
  const Records& first = opening.inputs().front();
  const Records& other = opening.inputs()[branch];
  int64_t id = 0;
  while (id < std::min(first.count, other.count) &&
         first.keys(id).Hash() == other.keys(id).Hash()) {
    ++id;
  }
  if (id == first.count && id == other.count) return absl::OkStatus();
  return BadData("the branches are out of step at record ", id, ": ",
                 Describe(opening, 0, id), ", but ",
                 Describe(opening, branch, id),
                 ". Zip never realigns: make the files match in name and "
                 "length, or pair them by key with Join");
}

absl::StatusOr<Records> OpenZip(Opening& opening) {
  std::vector<Records>& branches = opening.inputs();
  Records zipped;
  for (const Records& branch : branches) zipped.Absorb(branch);
  for (Records& branch : branches) {
    if (opening.node().lineage.drawn_order == 0) {
      branch = NumberByPosition(opening, std::move(branch));
    }
    if (zipped.skipped.empty()) continue;
    const Keys keys = branch.keys;
    SL_ASSIGN_OR_RETURN(
        branch,
        opening.KeepIf(branch, kPartnersDropped, [&](Inspector&, int64_t id) {
          return !zipped.WasSkipped(keys(id));
        }));
  }
  for (size_t branch = 0; branch < branches.size(); ++branch) {
    if (branch > 0) SL_RETURN_IF_ERROR(CheckKeys(opening, branch));
    const std::vector<ColumnPtr>& columns = branches[branch].columns;
    zipped.columns.insert(zipped.columns.end(), columns.begin(), columns.end());
  }
  zipped.count = branches.front().count;
  zipped.keys = branches.front().keys;
  zipped.order = branches.front().order;
  zipped.emptied_by = branches.front().emptied_by;
  return zipped;
}

}  // namespace
}  // namespace internal

Dataset Zip(const std::vector<Dataset>& datasets, Where where) {
  return internal::AddStage({"Zip"}, where, datasets, [](internal::Node& node) {
    for (const internal::NodePtr& input : node.inputs) {
      if (input->lineage.drawn_order != node.lineage.drawn_order) {
        return internal::Invalid(
            "the branches were shuffled separately, so their records would not "
            "belong together; Shuffle after Zip, or use Draw for random "
            "partners");
      }
    }
    node.open = internal::OpenZip;
    return PairSpecs(node);
  });
}

}  // namespace shapeline
