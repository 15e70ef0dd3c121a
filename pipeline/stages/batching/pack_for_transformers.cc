#include <algorithm>
#include <utility>

#include "shapeline/pipeline/internal/plan/generated_column.h"
#include "shapeline/pipeline/stages/batching/pack.h"

namespace shapeline {
namespace internal {
namespace {

// PyTorch's cross-entropy leaves this label out.
constexpr int64_t kIgnoredLabel = -100;

// Integers as i64. Each window is a segment.
class TokenColumn final : public Column {
 public:
  TokenColumn(const ColumnPtr& input, bool labels)
      : Column(DType::kI64, input->provenance(), input->depth() + 1),
        input_(input),
        labels_(labels) {}

  absl::StatusOr<Shape> Extents(Scratch& scratch,
                                const Visit& visit) const override {
    return input_->Extents(scratch, visit);
  }

  absl::Status Fill(Scratch& scratch, const Visit& visit, const Window& window,
                    const MutableTensorRef& out) const override {
    Tensor& narrow = scratch.State<Tensor>(this);
    narrow.Reset(input_->dtype(), window.extents);
    SL_RETURN_IF_ERROR(input_->Fill(scratch, visit, window, narrow.ref()));
    auto* const tokens = reinterpret_cast<int64_t*>(out.data);
    VisitDType(narrow.dtype(), [&]<typename T>(std::type_identity<T>) {
      if constexpr (std::is_integral_v<T>) {
        std::copy_n(reinterpret_cast<const T*>(narrow.ref().data),
                    window.extents[0], tokens);
      }
    });
    // The model would have to predict it from the segment before.
    if (labels_ && window.extents[0] > 0) tokens[0] = kIgnoredLabel;
    return absl::OkStatus();
  }

 private:
  ColumnPtr input_;
  bool labels_;
};

absl::Status BuildForTransformers(Node& node, PackOptions options) {
  const Spec& input = node.inputs.front()->spec;
  if (options.fields.names().empty()) {
    options.fields = input.IndexOf("labels").ok()
                         ? Fields{"input_ids", "labels"}
                         : Fields("input_ids");
  }
  SL_ASSIGN_OR_RETURN(const std::vector<int> fields,
                      IndicesOf(input, options.fields));
  if (fields.size() > 2) return Invalid("name the ids, and at most the labels");
  node.spec.fields.clear();
  for (const int index : fields) {
    const FieldSpec& field = node.spec.fields.emplace_back(input.fields[index]);
    if (!IsInteger(field.dtype) || field.rank() != 1) {
      return Invalid("expected a sequence of integers, but found ", field);
    }
  }
  for (FieldSpec& field : node.spec.fields) field.dtype = DType::kI64;
  SL_RETURN_IF_ERROR(PackSpec(node.spec, options).status());

  FieldSpec ids = node.spec.fields.front();
  FieldSpec labels = node.spec.fields.back();
  if (fields.size() == 2 &&
      labels.pad_value.value_or(kIgnoredLabel) != kIgnoredLabel) {
    return Invalid("the labels are always padded with ", kIgnoredLabel);
  }
  ids.name = "input_ids";
  labels.name = "labels";
  labels.pad_value = kIgnoredLabel;
  labels.vocabulary.reset();
  if (labels.range)
    labels.range->begin = std::min(labels.range->begin, kIgnoredLabel);
  node.spec.fields = {ids,
                      labels,
                      {.name = "position_ids",
                       .dtype = DType::kI64,
                       .axes = ids.axes,
                       .range = ValueRange{0, options.length}}};
  node.lineage.DrawOrder();
  node.open = [options,
               fields](OpenContext& context) -> absl::StatusOr<Records> {
    SL_ASSIGN_OR_RETURN(Records records, OpenPack(context, options, fields));
    const ColumnPtr tokens = records.columns[fields.front()];
    records.columns = {
        std::make_shared<TokenColumn>(tokens, /*labels=*/false),
        std::make_shared<TokenColumn>(records.columns[fields.back()],
                                      /*labels=*/true),
        std::make_shared<GeneratedColumn>(
            GeneratedColumn::Kind::kPositions, DType::kI64,
            std::vector<GeneratedColumn::Extent>{{tokens, 0}})};
    return records;
  };
  return absl::OkStatus();
}

}  // namespace
}  // namespace internal

Dataset Dataset::PackForTransformers(const PackOptions& options,
                                     Where where) const {
  return internal::AddStage(
      internal::PackStageInfo("PackForTransformers", options), where, {*this},
      [&](internal::Node& node) {
        return internal::BuildForTransformers(node, options);
      });
}

}  // namespace shapeline
