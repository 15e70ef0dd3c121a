// Runs a CustomLoss on any back end, by way of the host.
#include <numeric>
#include <utility>

#include "shapeline/train/custom_loss.h"
#include "shapeline/train/internal/graph/host_rows.h"
#include "shapeline/train/internal/graph/loss.h"

namespace shapeline::nn {
namespace internal {
namespace {

// One position of a row that has so many step axes.
template <typename Ref>
Ref AtPosition(Ref row, int step_axes, int64_t step, int64_t column) {
  if (step_axes > 0) row = row.row(step);
  return step_axes > 1 ? row.row(column) : row;
}

class HostLoss final : public Loss {
 public:
  explicit HostLoss(std::shared_ptr<const CustomLoss> loss)
      : loss_(std::move(loss)) {}

  std::string Describe() const override { return loss_->Describe(); }
  std::vector<std::string> Metrics(const FieldSpec& /*target*/) const override {
    return {};
  }
  Terms terms() const override {
    return loss_->per_row() ? Terms::kRows : Terms::kPositions;
  }

  absl::Status Check(const FieldSpec& output,
                     const FieldSpec& target) const override {
    SL_RETURN_IF_ERROR(ExpectFloats(output));
    if (pointwise() && StepAxes(output) != StepAxes(target)) {
      return Invalid("expected one target for each step or pixel of ", output,
                     ", but found ", target, "; or override per_row");
    }
    return Guard([&] { return loss_->Check(output, target); });
  }

  LossSums Count(const LossTargets& targets) const override {
    if (!pointwise()) return {targets.CountRows()};
    return {targets.CountNumbers() / static_cast<double>(targets.output.width)};
  }

  absl::Status Run(const LossCall& call) const override {
    const Extents& out = call.output.extents;
    SL_ASSIGN_OR_RETURN(
        const HostRows outputs,
        DownloadRows(call.backend, call.output_spec, out, call.output.values));
    SL_ASSIGN_OR_RETURN(const HostRows targets,
                        DownloadRows(call.backend, call.target_spec,
                                     call.target.extents, call.target.values));
    HostRows gradients = ZeroRowsLike(call.output_spec, out);
    const int axes = pointwise() ? out.step_axes : 0;
    std::vector<double> losses(out.rows);
    SL_RETURN_IF_ERROR(ForEachRealRow(
        call.backend, call.row_weights, [&](int64_t /*part*/, int64_t row) {
          const int64_t steps = axes > 0 ? out.lengths[row] : 1;
          const int64_t columns = axes > 1 ? out.column_lengths[row] : 1;
          for (int64_t i = 0; i < steps * columns; ++i) {
            const auto at = [&](auto tensor) {
              return AtPosition(tensor, axes, i / columns, i % columns);
            };
            losses[row] += RunTerm(
                call, call.results.host_mask.At(row, i / columns, i % columns),
                at(outputs[row].ref()), at(targets[row].ref()),
                at(gradients[row].ref()));
          }
        }));
    const auto loss =
        static_cast<float>(std::accumulate(losses.begin(), losses.end(), 0.0));
    SL_RETURN_IF_ERROR(AddOnDevice(call.backend, {loss}, call.results.sums));
    if (!call.output.gradient) return absl::OkStatus();
    return AddOnDevice(call.backend, Padded(gradients, out),
                       call.output.gradient);
  }

 private:
  double RunTerm(const LossCall& call, float weight, const TensorRef& output,
                 const TensorRef& target,
                 const MutableTensorRef& gradient) const {
    if (weight == 0) return 0;
    if (call.output.gradient) {
      loss_->Backward(output, target, gradient);
      for (float& each : absl::MakeSpan(reinterpret_cast<float*>(gradient.data),
                                        gradient.shape.elements())) {
        each *= weight * call.results.scale;
      }
    }
    return weight * loss_->Forward(output, target);
  }

  std::shared_ptr<const CustomLoss> loss_;
};

}  // namespace
}  // namespace internal

LossPtr MakeLoss(std::shared_ptr<const CustomLoss> loss) {
  if (!loss) return nullptr;
  return std::make_shared<internal::HostLoss>(std::move(loss));
}

}  // namespace shapeline::nn
