#include "shapeline/pipeline/stages/pairing.h"

#include <utility>

namespace shapeline::internal {

absl::Status PairSpecs(Node& node) {
  if (node.inputs.empty()) return Invalid("there is no dataset");
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    SL_RETURN_IF_ERROR(AddFields(node.spec, node.inputs[i]->spec.fields));
  }
  return absl::OkStatus();
}

Records NumberByPosition(Opening& opening, Records records) {
  if (records.order->identity()) return records;
  const OrderPtr order = std::move(records.order);
  Scratch& scratch = opening.inspector().longest;
  records.count = order->Size(scratch, 0);
  records.order = IdentityOrder(records.count);
  const auto ids = std::make_shared<Selection>();
  for (int64_t position = 0; position < records.count; ++position) {
    ids->Add(order->At(scratch, 0, position).id);
  }
  records.keys = [ids, keys = std::move(records.keys)](int64_t position) {
    return keys((*ids)[position]);
  };
  records.columns = Gather(
      std::move(records.columns),
      [order](Scratch& scratch, const Visit& visit) {
        Visit found = order->At(scratch, visit.pass, visit.id);
        found.salt ^= visit.salt;
        return found;
      },
      /*isolated=*/true);
  return records;
}

}  // namespace shapeline::internal
