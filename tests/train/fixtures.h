// Small batches, datasets and models for the tests of train/.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "shapeline/pipeline/dataset.h"
#include "shapeline/train/trainer.h"

namespace shapeline::nn::fixtures {

inline constexpr int64_t kWidth = 3;
inline constexpr int32_t kClasses = 3;

Tensor FloatTensor(const Shape& shape, const std::vector<float>& values);
std::vector<float> ValuesOf(const Tensor& tensor);

// "x": f32[batch, steps, kWidth], and in [0, kClasses) "label": i32[batch] and
// "tags": i32[batch, steps].
Spec SequenceSpec();

// A row of such a batch. Its values follow from `seed` alone.
struct Row {
  int64_t length = 0;
  uint64_t seed = 0;
  float weight = 1;
  float scale = 1;  // Of its values.
};

Batch MakeBatch(const std::vector<Row>& rows);

// The layers over "x", with cross-entropy against `target`.
Model Chain(const std::vector<LayerPtr>& layers,
            const std::string& target = "label",
            const Spec& spec = SequenceSpec());

// Every kind of layer, from "x" to "label".
Model Classifier(const Spec& spec = SequenceSpec());

// Unbatched records of "x" and "label", in which the label is the index of the
// column of "x" that is largest on average.
Dataset Records(int64_t count);

// Lanes of "ids" and "next" in [0, kClasses), cut from one random sequence in
// which "next" is the id two steps earlier.
Dataset TokenLanes(int64_t tokens, int64_t rows, int64_t length);

// Random numbers from the normal distribution.
Tensor Noise(const Shape& shape, uint64_t seed = 0);

// It leaves the loader where it was.
Batch FirstBatch(Loader& loader);

// A new device of the back end under test. Each test program defines it.
Device TestDevice(int threads = 1);

// Between the least memory_limit under which every record fits, at `share` 0,
// and the most under which a batch is still split, at 1.
int64_t LimitThatSplits(const Model& model, const Loader& loader, double share);

Trainer MakeTrainer(const Model& model, const TrainerOptions& options = {},
                    int threads = 1);

using WeightValues = std::map<std::string, std::vector<float>>;
WeightValues WeightsOf(Trainer& trainer);

// The weights before a step, less those after it.
WeightValues ChangeInOneStep(Trainer& trainer, const Batch& batch);

// The gradient of the batch's loss, as a step of the trainer applies it.
WeightValues GradientsOf(const Model& model, const Batch& batch,
                         double clip = 0);

}  // namespace shapeline::nn::fixtures
