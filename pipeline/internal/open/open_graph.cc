#include "shapeline/pipeline/internal/open/open_graph.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "shapeline/pipeline/internal/cache/value_store.h"
#include "shapeline/pipeline/internal/open/bounds.h"
#include "shapeline/pipeline/internal/open/extents_table.h"
#include "shapeline/pipeline/internal/open/open_context.h"

namespace shapeline::internal {
namespace {

class GraphOpener {
 public:
  GraphOpener(const Node& root, OpenState& state)
      : state_(state), order_(ListStages(root)), hashes_(HashStages(order_)) {
    for (auto node = order_.rbegin(); node != order_.rend(); ++node) {
      const int stages_left = stages_[*node].stages_left;
      const Node* const cache =
          (*node)->cache_folder.empty() ? stages_[*node].cache : *node;
      stages_[*node].cache = cache;
      for (const NodePtr& input : (*node)->inputs) {
        Stage& stage = stages_[input.get()];
        stage.stages_left = std::max(stage.stages_left, stages_left + 1);
        if (cache != nullptr) stage.cache = cache;
        stage.flattened = ++stage.uses == 1 && (*node)->flattens &&
                          input->identity.name == (*node)->identity.name;
      }
    }
  }

  absl::StatusOr<OpenedGraph> Open() {
    absl::Status opened;
    for (size_t i = 0; opened.ok() && i < order_.size(); ++i) {
      const Node& node = *order_[i];
      if (stages_[&node].flattened) continue;
      opened = WithContext(node.label, Guard([&] { return OpenStage(node); }));
    }
    // Bad records are often why a later stage fails, so they come first.
    const absl::Status too_many = state_.bad_records.CheckLimit();
    if (opened.ok()) {
      SL_RETURN_IF_ERROR(too_many);
      return Finish(*order_.back());
    }
    if (too_many.ok() || state_.bad_records.IsFatal(opened)) return opened;
    return CausedBy(
        CausedBy(BadData(too_many.message(), '\n', opened.message()), opened),
        too_many);
  }

 private:
  struct Stage {
    int uses = 0;         // That are still to come.
    int stages_left = 0;  // On the longest path to the root.
    bool flattened = false;
    const Node* cache = nullptr;  // This or a later stage, which has a folder.
    Records records;
  };

  std::vector<const Node*> InputsOf(const Node& node) {
    std::vector<const Node*> inputs;
    for (std::vector<const Node*> pending = {&node}; !pending.empty();) {
      const Node* next = pending.back();
      pending.pop_back();
      if (next != &node && !stages_[next].flattened) {
        inputs.push_back(next);
        continue;
      }
      for (auto input = next->inputs.rbegin(); input != next->inputs.rend();
           ++input) {
        pending.push_back(input->get());
      }
    }
    return inputs;
  }

  // Stages that name one folder share its store.
  std::shared_ptr<ValueStore> StoreOf(const Node* cache) {
    if (cache == nullptr) return nullptr;
    std::shared_ptr<ValueStore>& store = stores_[cache->cache_folder];
    if (store != nullptr) return store;
    store = std::make_shared<ValueStore>(
        std::filesystem::absolute(cache->cache_folder));
    state_.load_counts->AddSource(
        [store, label = cache->label](Report& report) {
          store->AddTo(report, label);
        });
    return store;
  }

  absl::Status OpenStage(const Node& node) {
    const std::vector<const Node*> input_nodes = InputsOf(node);
    std::vector<Records> inputs;
    for (const Node* input : input_nodes) {
      Stage& stage = stages_[input];
      inputs.push_back(--stage.uses > 0 ? stage.records
                                        : std::move(stage.records));
    }
    const OrderPtr order_before = inputs.empty() ? nullptr : inputs[0].order;
    const bool was_empty = !inputs.empty() && !inputs[0].emptied_by.empty();
    state_.index.NarrowCache(node.identity.cache_scope);
    OpenContext context(state_, node, hashes_.at(&node), std::move(inputs),
                        input_nodes, StoreOf(stages_[&node].cache));
    Stage& stage = stages_[&node];
    Records& records = stage.records;
    SL_ASSIGN_OR_RETURN(
        records, node.open ? node.open(context) : std::move(context.input()));
    const bool empty =
        records.count == 0 ||
        (records.order == order_before
             ? was_empty
             : records.order->Size(context.worker().longest, 0) == 0);
    if (!empty) {
      records.emptied_by.clear();
    } else if (records.emptied_by.empty()) {
      records.emptied_by = node.label;
    }
    return tables_.Add(context, stage.stages_left, records);
  }

  absl::StatusOr<OpenedGraph> Finish(const Node& root) {
    Records& records = stages_[&root].records;
    if (!records.emptied_by.empty()) {
      return BadData(records.emptied_by, " leaves no records");
    }
    OpenContext context(state_, root, hashes_.at(&root), {});
    SL_ASSIGN_OR_RETURN(Spec spec, SpecWithDataBounds(context, records));
    return OpenedGraph{std::move(records),
                       std::move(spec),
                       context.hashes().options,
                       state_.index.Release(),
                       std::move(state_.bad_records),
                       std::move(state_.report),
                       state_.load_counts};
  }

  OpenState& state_;
  std::vector<const Node*> order_;
  absl::flat_hash_map<const Node*, StageHashes> hashes_;
  absl::flat_hash_map<const Node*, Stage> stages_;
  std::map<std::string, std::shared_ptr<ValueStore>> stores_;
  ExtentsTables tables_;
};

}  // namespace

absl::StatusOr<OpenedGraph> OpenGraph(const Node& root,
                                      const LoaderOptions& options,
                                      bool elastic) {
  SL_ASSIGN_OR_RETURN(IndexStore index, IndexStore::Create(options));
  OpenState state = {options, std::move(index), elastic};
  const absl::Cleanup prune = [&] { state.index.PruneCache(); };
  return GraphOpener(root, state).Open();
}

}  // namespace shapeline::internal
