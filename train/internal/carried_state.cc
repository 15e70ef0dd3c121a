#include "shapeline/train/internal/carried_state.h"

#include <utility>

#include "absl/strings/numbers.h"

namespace shapeline::nn::internal {
namespace {

std::string StatePrefix(const Node& node) {
  return Cat("state/", node.spec.name, '/');
}

bool AnyRowContinues(const BatchLayout& batch) {
  for (int64_t row = 0; row < batch.rows(); ++row) {
    if (batch.weights()[row] > 0 && batch.resets()[row] == 0) return true;
  }
  return false;
}

}  // namespace

int64_t CarriedState::SizeFor(const Graph& graph, absl::Span<const int> order,
                              int64_t lanes) {
  int64_t size = 0;
  for (const int node : order) {
    size += 2 * Aligned(lanes * graph.nodes[node].state_width());
  }
  return size;
}

int64_t CarriedState::size() const {
  int64_t size = 0;
  for (const auto& [node, lanes] : by_node_) size += 2 * lanes.now.size();
  return size;
}

absl::Status CarriedState::Start(Backend& backend, int node, Lanes lanes) {
  by_node_.erase(node);
  SL_ASSIGN_OR_RETURN(lanes.now, backend.Allocate(lanes.count * lanes.width));
  SL_ASSIGN_OR_RETURN(lanes.next, backend.Allocate(lanes.now.size()));
  backend.Zero(lanes.now.data(), lanes.now.size());
  by_node_[node] = std::move(lanes);
  return absl::OkStatus();
}

absl::Status CarriedState::Prepare(Backend& backend, const Graph& graph,
                                   absl::Span<const int> order,
                                   const BatchLayout& batch) {
  for (const int node : order) {
    const int64_t width = graph.nodes[node].state_width();
    if (width == 0) continue;
    const auto found = by_node_.find(node);
    const Lanes* const held =
        found != by_node_.end() ? &found->second : nullptr;
    if (held == nullptr || held->first != batch.first_lane() ||
        held->count != batch.rows()) {
      if (held != nullptr && AnyRowContinues(batch)) {
        return Invalid(graph.nodes[node].label, ": it holds the state of ",
                       held->count, " lanes from lane ", held->first,
                       ", but the batch continues ", batch.rows(),
                       " from lane ", batch.first_lane(),
                       "; reset all rows when their number changes");
      }
      SL_RETURN_IF_ERROR(
          Start(backend, node, {batch.first_lane(), batch.rows(), width}));
    }
    // Rows that no part of the step runs are filler, which carries nothing.
    const Buffer& next = by_node_[node].next;
    backend.Zero(next.data(), next.size());
  }
  return absl::OkStatus();
}

void CarriedState::Commit(absl::Span<const int> order) {
  for (const int node : order) {
    const auto found = by_node_.find(node);
    if (found != by_node_.end()) {
      std::swap(found->second.now, found->second.next);
    }
  }
}

RnnState CarriedState::Of(int node, int64_t first_row) const {
  const Lanes& lanes = by_node_.at(node);
  const int64_t offset = first_row * lanes.width;
  return {lanes.now.data() + offset, lanes.next.data() + offset};
}

absl::Status CarriedState::Read(Backend& backend, const Graph& graph,
                                TensorMap& tensors) const {
  for (const auto& [node, lanes] : by_node_) {
    Tensor tensor(DType::kF32, {lanes.count, lanes.width});
    SL_RETURN_IF_ERROR(backend.Download(
        lanes.now.data(),
        absl::MakeSpan(reinterpret_cast<float*>(tensor.ref().data),
                       lanes.count * lanes.width)));
    tensors[Cat(StatePrefix(graph.nodes[node]), lanes.first)] =
        std::move(tensor);
  }
  return absl::OkStatus();
}

absl::Status CarriedState::Write(Backend& backend, const Graph& graph,
                                 TensorMap& tensors) {
  by_node_.clear();
  for (const int node : graph.LossOrder()) {
    const std::string prefix = StatePrefix(graph.nodes[node]);
    const auto found = tensors.lower_bound(prefix);
    if (found == tensors.end() || !found->first.starts_with(prefix)) continue;
    const TensorRef values = found->second.ref();
    const int64_t width = graph.nodes[node].state_width();
    int64_t first = 0;
    if (!absl::SimpleAtoi(found->first.substr(prefix.size()), &first) ||
        values.shape.rank() != 2 || values.shape[1] != width) {
      return BadData(Quote(found->first), " is not f32[lanes, ", width, "]");
    }
    SL_RETURN_IF_ERROR(Start(backend, node, {first, values.shape[0], width}));
    backend.Upload(absl::MakeSpan(values.data, values.bytes()),
                   by_node_[node].now.data().As<std::byte>());
    tensors.erase(found);
  }
  return absl::OkStatus();
}

}  // namespace shapeline::nn::internal
