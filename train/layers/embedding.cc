#include "shapeline/train/internal/graph/layer.h"
#include "shapeline/train/layers.h"

namespace shapeline::nn {
namespace internal {
namespace {

class EmbeddingLayer final : public Layer {
 public:
  explicit EmbeddingLayer(const EmbeddingOptions& options)
      : Layer(options.name), units_(options.units), size_(options.size) {}

  std::string Describe() const override {
    return Cat("Embedding(units=", units_,
               UnlessDefault<int64_t>(0, "size", size_), ")");
  }

  absl::StatusOr<FieldSpec> OutputSpec(
      absl::Span<const FieldSpec> inputs) const override {
    const FieldSpec& ids = inputs[0];
    SL_RETURN_IF_ERROR(ExpectSizes({{"units", units_}}));
    if (size_ < 0 || size_ > std::numeric_limits<int32_t>::max()) {
      return Invalid(".size must be from 0 to 2^31 - 1, but is ", size_);
    }
    if (!IsInteger(ids.dtype) || !ids.range || ids.range->begin < 0) {
      return Invalid("expected integer ids from 0 on, but found ", ids);
    }
    if (size_ > 0 && ids.range->end > size_) {
      return Invalid("a table of ", size_, " rows takes ids up to ", size_ - 1,
                     ", but those of ", ids, " reach ", ids.range->end - 1,
                     "; give .size = ", ids.range->end, ", or leave it out");
    }
    return WithWidth(ids, units_);
  }

  std::vector<WeightSpec> Weights(
      absl::Span<const FieldSpec> inputs) const override {
    const int64_t rows =
        std::max(size_, inputs[0].range.value_or(ValueRange()).end);
    return {{.name = "weight",
             .shape = {rows, units_},
             .start = WeightSpec::Start::kNormal}};
  }

  WorkspaceSize WorkspaceFor(const LayerCall& call) const override {
    return call.backward ? call.backend.EmbeddingWorkspace(call.input().extents)
                         : WorkspaceSize();
  }

  void Forward(const LayerCall& call) const override {
    call.backend.EmbeddingForward(call.input(), call.weights[0], call.output);
  }

  void Backward(const LayerCall& call) const override {
    call.backend.EmbeddingBackward(call.input(), call.weights[0], call.output,
                                   call.space);
  }

 private:
  int64_t units_;
  int64_t size_;
};

}  // namespace
}  // namespace internal

LayerPtr Embedding(const EmbeddingOptions& options) {
  return std::make_shared<internal::EmbeddingLayer>(options);
}

}  // namespace shapeline::nn
