#include <algorithm>
#include <utility>

#include "shapeline/pipeline/internal/records/record_names.h"
#include "shapeline/pipeline/stages/pairing.h"

namespace shapeline {
namespace internal {
namespace {

std::string Describe(OpenContext& context, size_t branch, int64_t id) {
  const Records& records = context.inputs()[branch];
  const std::string name =
      Quote(context.node().inputs[branch]->spec.fields.front().name);
  if (id >= records.count) {
    return Cat(name, " has ended, after ", records.count, " records");
  }
  return Cat(name, " has ",
             NameRecord(records.keys, records.columns, context.worker().longest,
                        {id}));
}

absl::Status CheckKeys(OpenContext& context, size_t branch) {
  const Records& first = context.inputs().front();
  const Records& other = context.inputs()[branch];
  int64_t id = 0;
  while (id < std::min(first.count, other.count) &&
         first.keys(id).Hash() == other.keys(id).Hash()) {
    ++id;
  }
  if (id == first.count && id == other.count) return absl::OkStatus();
  return BadData("the branches are out of step at record ", id, ": ",
                 Describe(context, 0, id), ", but ",
                 Describe(context, branch, id),
                 ". Zip never realigns: make the files match in name and "
                 "length, or pair them by key with Join");
}

absl::StatusOr<Records> OpenZip(OpenContext& context) {
  std::vector<Records>& branches = context.inputs();
  Records zipped;
  for (const Records& branch : branches) zipped.Merge(branch);
  KeySet bad;
  for (const auto& skipped : zipped.skipped) {
    for (int64_t i = 0; i < skipped->ids.size(); ++i)
      bad.Add(skipped->keys(skipped->ids[i]));
  }
  for (Records& branch : branches) {
    if (context.node().lineage.drawn_order == 0) {
      branch = NumberByPosition(context, std::move(branch));
    }
    if (bad.empty()) continue;
    const Keys keys = branch.keys;
    SL_ASSIGN_OR_RETURN(branch, context.KeepIf(branch, kPartnersDropped,
                                               [&](OpenWorker&, int64_t id) {
                                                 return !bad.Covers(keys(id));
                                               }));
  }
  for (size_t branch = 0; branch < branches.size(); ++branch) {
    if (branch > 0) SL_RETURN_IF_ERROR(CheckKeys(context, branch));
    const std::vector<ColumnPtr>& columns = branches[branch].columns;
    zipped.columns.insert(zipped.columns.end(), columns.begin(), columns.end());
  }
  zipped.count = branches.front().count;
  zipped.keys = branches.front().keys;
  zipped.order = branches.front().order;
  zipped.emptied_by = branches.front().emptied_by;
  return CheckSharedAxes(context, std::move(zipped));
}

}  // namespace
}  // namespace internal

Dataset Zip(const std::vector<Dataset>& datasets, Where where) {
  return internal::AddStage(
      {.display = "Zip", .identity = {"Zip"}}, where, datasets,
      [](internal::Node& node) {
        for (const internal::NodePtr& input : node.inputs) {
          if (input->lineage.drawn_order != node.lineage.drawn_order) {
            return internal::Invalid(
                "the branches were shuffled separately, so their records would "
                "not "
                "belong together; Shuffle after Zip, or use Draw for random "
                "partners");
          }
        }
        node.open = internal::OpenZip;
        return PairSpecs(node, internal::Pairing::kByPosition);
      });
}

}  // namespace shapeline
