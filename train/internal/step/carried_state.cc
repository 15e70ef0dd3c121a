#include "shapeline/train/internal/step/carried_state.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "shapeline/pipeline/internal/interface/trainer.h"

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
  if (const auto entry = saved_.extract(node)) {
    const auto& [first, values] = entry.mapped();
    const int64_t begin = std::max(first, lanes.first);
    const int64_t end =
        std::min(first + values.shape()[0], lanes.first + lanes.count);
    if (begin < end) {
      const TensorRef own =
          shapeline::internal::Rows(values.ref(), begin - first, end - first);
      const Floats to = lanes.now.data() + (begin - lanes.first) * lanes.width;
      backend.Upload(absl::MakeSpan(own.data, own.bytes()), to.As<std::byte>());
    }
  }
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
    // Rows that are in no micro-batch are filler, which carries nothing.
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

absl::Status CarriedState::Read(Backend& backend, Ranks& ranks,
                                const Graph& graph, TensorMap& tensors) const {
  for (const auto& [node, saved] : saved_) {
    tensors[Cat(StatePrefix(graph.nodes[node]), saved.first)] = saved.values;
  }
  for (const auto& [node, lanes] : by_node_) {
    std::vector<float> own(lanes.count * lanes.width);
    SL_RETURN_IF_ERROR(backend.Download(lanes.now.data(), absl::MakeSpan(own)));
    std::vector<double> ends(ranks.count());
    ends[ranks.rank()] = static_cast<double>(lanes.first + lanes.count);
    SL_RETURN_IF_ERROR(ranks.AllReduce(absl::MakeSpan(ends), "lanes"));
    const int64_t first = ranks.count() == 1 ? lanes.first : 0;
    const auto end = static_cast<int64_t>(std::ranges::max(ends));
    // Where two ranks overlap, one has filler, whose state is zeros.
    std::vector<double> all((end - first) * lanes.width);
    std::ranges::copy(own, all.begin() + (lanes.first - first) * lanes.width);
    SL_RETURN_IF_ERROR(ranks.AllReduce(absl::MakeSpan(all), "states"));
    Array<float, kAny, kAny> states({end - first, lanes.width});
    std::ranges::copy(all, states.view().begin());
    tensors[Cat(StatePrefix(graph.nodes[node]), first)] =
        std::move(states).tensor();
  }
  return absl::OkStatus();
}

absl::Status CarriedState::Write(const Graph& graph, TensorMap& tensors) {
  by_node_.clear();
  saved_.clear();
  for (const int node : graph.LossOrder()) {
    const std::string prefix = StatePrefix(graph.nodes[node]);
    const auto found = tensors.lower_bound(prefix);
    if (found == tensors.end() || !found->first.starts_with(prefix)) continue;
    const TensorRef values = found->second.ref();
    const int64_t width = graph.nodes[node].state_width();
    int64_t first = 0;
    if (!absl::SimpleAtoi(found->first.substr(prefix.size()), &first) ||
        first < 0 || first > kUnbounded / 2 || values.shape.rank() != 2 ||
        values.shape[1] != width) {
      return BadData(Quote(found->first), " is not f32[lanes, ", width, "]");
    }
    saved_[node] = {first, std::move(found->second)};
    tensors.erase(found);
  }
  return absl::OkStatus();
}

absl::Status CheckLanes(const Graph& graph, const Spec& spec) {
  if (spec.row_order == RowOrder::kContinuing) return absl::OkStatus();
  for (const Node& node : graph.nodes) {
    if (node.state_width() == 0) continue;
    return Invalid(node.label,
                   ": it is stateful, but the batch's rows do not continue "
                   "those of the last; batch with Dataset::Lanes, or give "
                   "BatchParts::resets");
  }
  return absl::OkStatus();
}

}  // namespace shapeline::nn::internal
