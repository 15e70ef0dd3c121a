#include "shapeline/train/internal/step/parameters.h"

#include <algorithm>
#include <utility>

#include "shapeline/train/internal/graph/optimizer.h"
#include "shapeline/train/internal/step/step_plan.h"
#include "shapeline/train/internal/step/step_scalars.h"

namespace shapeline::nn::internal {

absl::StatusOr<Parameters> Parameters::Create(const TrainerConfig& config) {
  Parameters made(config);
  const TrainerOptions& options = config.options;
  const std::vector<std::string> slots = options.optimizer->Slots();
  const int64_t size = made.table_.size();
  const int64_t trainable = made.table_.trainable_size();
  const int64_t all = Aligned(size + (1 + std::ssize(slots)) * trainable +
                              StepScalarCount(config.graph));
  if (!Budget{options.memory_limit}.Allows(all)) {
    return absl::ResourceExhaustedError(
        Cat("Trainer: the weights, their gradients and the optimizer's state "
            "need ",
            all * kFloatBytes, " bytes, but memory_limit (--memory-limit) is ",
            options.memory_limit));
  }
  SL_ASSIGN_OR_RETURN(made.memory_, config.backend->Allocate(all));
  config.backend->Zero(made.memory_.data(), made.memory_.size());

  Floats next = made.memory_.data();
  const auto take = [&](int64_t count) {
    return std::exchange(next, next + count);
  };
  made.weights_.values = take(size);
  made.arrays_ = {{"", made.weights_.values, size}};
  for (const std::string& slot : slots) {
    made.arrays_.push_back(
        {Cat("optimizer/", slot, '/'), take(trainable), trainable});
  }
  made.weights_.gradient = take(trainable);
  config.backend->UploadAll(made.table_.InitialValues(options.seed),
                            made.weights_.values);
  return made;
}

std::vector<Floats> Parameters::optimizer_slots() const {
  std::vector<Floats> slots;
  for (const Array& slot : absl::MakeSpan(arrays_).subspan(1)) {
    slots.push_back(slot.data);
  }
  return slots;
}

absl::StatusOr<TensorMap> Parameters::Read(Contents contents) const {
  TensorMap tensors;
  for (const Array& array : ArraysOf(contents)) {
    std::vector<float> values(array.size);
    SL_RETURN_IF_ERROR(backend_->Download(array.data, absl::MakeSpan(values)));
    table_.Split(values, array.prefix, tensors);
  }
  return tensors;
}

absl::Status Parameters::Write(const TensorMap& tensors, Contents contents) {
  const absl::Span<const Array> arrays = ArraysOf(contents);
  std::vector<std::vector<float>> values(arrays.size());
  for (size_t i = 0; i < arrays.size(); ++i) {
    SL_ASSIGN_OR_RETURN(
        values[i], table_.Gather(tensors, arrays[i].prefix, arrays[i].size));
  }
  for (const auto& entry : tensors) {
    const std::string& name = entry.first;
    const bool known = std::ranges::any_of(arrays, [&](const Array& array) {
      return name.starts_with(array.prefix) &&
             table_.Contains(name.substr(array.prefix.size()), array.size);
    });
    if (!known) return Invalid("the model has no weight ", Quote(name));
  }
  for (size_t i = 0; i < arrays.size(); ++i) {
    backend_->UploadAll(values[i], arrays[i].data);
  }
  return absl::OkStatus();
}

absl::Span<const Parameters::Array> Parameters::ArraysOf(
    Contents contents) const {
  return {arrays_.data(), contents == Contents::kWeights ? 1 : arrays_.size()};
}

}  // namespace shapeline::nn::internal
