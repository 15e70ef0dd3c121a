#include "shapeline/pipeline/internal/records/routed_column.h"

#include <algorithm>
#include <utility>

namespace shapeline::internal {
namespace {

class RoutedProvenance final : public Provenance {
 public:
  RoutedProvenance(const std::vector<ColumnPtr>& inputs, RouterPtr router)
      : router_(std::move(router)) {
    for (const ColumnPtr& input : inputs) {
      holds_paths_ |= inputs_.emplace_back(input->provenance())->HoldsPaths();
      runs_ops_ |= inputs_.back()->RunsOps();
    }
  }

  void ListFiles(Scratch& scratch, const Visit& visit, Interval interval,
                 FileList& list) const override {
    const auto [to, input] = router_->Route(scratch, visit);
    inputs_[input]->ListFiles(router_->InputScratch(scratch), to, interval,
                              list);
  }

  Recomputation FindRecomputation(Scratch& scratch, const Visit& visit,
                                  Access access) const override {
    const auto [to, input] = router_->Route(scratch, visit);
    return inputs_[input]->FindRecomputation(router_->InputScratch(scratch), to,
                                             access);
  }

  bool HoldsPaths() const override { return holds_paths_; }
  bool RunsOps() const override { return runs_ops_; }

 private:
  std::vector<ProvenancePtr> inputs_;
  RouterPtr router_;
  bool holds_paths_ = false;
  bool runs_ops_ = false;
};

class LookupRouter final : public Router {
 public:
  explicit LookupRouter(Lookup lookup) : lookup_(std::move(lookup)) {}

  Target Route(Scratch& scratch, const Visit& visit) const override {
    return {lookup_(scratch, visit)};
  }
  Scratch& InputScratch(Scratch& scratch) const override {
    return scratch.Isolated(this);
  }

 private:
  Lookup lookup_;
};

}  // namespace

RoutedColumn::RoutedColumn(std::vector<ColumnPtr> inputs, RouterPtr router,
                           const ProvenancePtr& provenance)
    : Column(inputs.front()->dtype(),
             provenance != nullptr
                 ? provenance
                 : std::make_shared<RoutedProvenance>(inputs, router),
             std::ranges::max(inputs, {}, &Column::depth)->depth() + 1),
      inputs_(std::move(inputs)),
      router_(std::move(router)) {}

absl::StatusOr<Shape> RoutedColumn::Extents(Scratch& scratch,
                                            const Visit& visit) const {
  const auto [to, input] = router_->Route(scratch, visit);
  return inputs_[input]->Extents(router_->InputScratch(scratch), to);
}

absl::Status RoutedColumn::Fill(Scratch& scratch, const Visit& visit,
                                const Window& window,
                                const MutableTensorRef& out) const {
  const auto [to, input] = router_->Route(scratch, visit);
  return inputs_[input]->Fill(router_->InputScratch(scratch), to, window, out);
}

absl::StatusOr<TensorRef> RoutedColumn::Get(Scratch& scratch,
                                            const Visit& visit) const {
  const auto [to, input] = router_->Route(scratch, visit);
  return inputs_[input]->Get(router_->InputScratch(scratch), to);
}

const Addresses* RoutedColumn::Locate(Scratch& scratch,
                                      absl::Span<const Visit> visits) const {
  if (inputs_.size() > 1) return nullptr;
  auto& routed = scratch.State<std::vector<Visit>>(&inputs_);
  routed.clear();
  for (const Visit& visit : visits) {
    routed.push_back(router_->Route(scratch, visit).visit);
  }
  return inputs_.front()->Locate(router_->InputScratch(scratch), routed);
}

int64_t RoutedColumn::PartLength(Scratch& scratch, const Visit& visit,
                                 int64_t part) const {
  const auto [to, input] = router_->Route(scratch, visit);
  return inputs_[input]->PartLength(router_->InputScratch(scratch), to, part);
}

std::optional<Hash128> RoutedColumn::ValueKey(Scratch& scratch,
                                              const Visit& visit) const {
  const auto [to, input] = router_->Route(scratch, visit);
  return inputs_[input]->ValueKey(router_->InputScratch(scratch), to);
}

std::vector<ColumnPtr> Gather(std::vector<ColumnPtr> columns, Lookup lookup) {
  const auto router = std::make_shared<LookupRouter>(std::move(lookup));
  for (ColumnPtr& column : columns) {
    column = std::make_shared<RoutedColumn>(std::vector{column}, router);
  }
  return columns;
}

}  // namespace shapeline::internal
