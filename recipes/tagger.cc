// A class for each step of a sequence of features.
#include <algorithm>
#include <utility>

#include "shapeline/recipes/corpus.h"
#include "shapeline/recipes/layouts/each_file.h"
#include "shapeline/recipes/layouts/pairs.h"
#include "shapeline/recipes/outputs.h"
#include "shapeline/shapeline.h"

namespace shapeline::recipes {
namespace tagger {
namespace {

// That of the first file which can be read, with kAny for its steps. Open holds
// the others to it.
absl::StatusOr<Shape> ShapeOf(const Dataset& files, const std::string& field,
                              const LoaderOptions& options) {
  const absl::StatusOr<std::vector<std::string>> paths =
      ReadStrings(files, field, options);
  if (!paths.ok()) return paths.status();
  absl::Status first;
  for (size_t begin = 0, end = 1; begin < paths->size();
       begin = std::exchange(end, std::min(16 * end, paths->size()))) {
    const auto infos = ReadEach(
        Strings(paths->begin() + static_cast<int64_t>(begin),
                paths->begin() + static_cast<int64_t>(end)),
        options, [](const std::string& path) { return ReadArrayInfo(path); });
    if (!infos.ok()) return infos.status();
    if (begin == 0) first = infos->front().status();
    for (const absl::StatusOr<ArrayInfo>& info : *infos) {
      if (!info.ok()) continue;
      if (info->shape.rank() == 2) return Shape{kAny, info->shape[1]};
      if (info->shape.rank() == 1 && field == "labels") return Shape{kAny};
    }
  }
  if (!first.ok()) return first;
  return absl::DataLossError(
      "\"" + paths->front() +
      "\" has the wrong rank: features are [T, D], and labels [T, K] or [T]");
}

// PyTorch's mark for a step without a label.
constexpr int32_t kIgnoredId = -100;

// From 0, or kIgnoredId if that occurs, to the greatest id in the training
// folder.
absl::StatusOr<ValueRange> RangeOfIds(const Dataset& labels,
                                      const LoaderOptions& options) {
  absl::StatusOr<Loader> loader =
      labels.Map("labels", DecodeArray({.dtype = DType::kI32})).Open(options);
  if (!loader.ok()) return loader.status();
  const auto ids = loader->Bind<int32_t, kAny>("labels");
  if (!ids.ok()) return ids.status();
  ValueRange range = {0, 2};
  for (const absl::StatusOr<Batch>& record : loader->NextEpoch()) {
    if (!record.ok()) return record.status();
    for (const int64_t id : (*record)[*ids]) {
      range.end = std::max(range.end, id + 1);
      if (id == kIgnoredId) range.begin = id;
    }
  }
  return range;
}

absl::StatusOr<OpPtr> LabelDecoder(const Dataset& labels,
                                   const LoaderOptions& options) {
  const absl::StatusOr<Shape> shape = ShapeOf(labels, "labels", options);
  if (!shape.ok()) return shape.status();
  if (shape->rank() == 2) {
    if ((*shape)[1] > 1) return DecodeArray({.shape = *shape});
    return absl::DataLossError(
        "labels of the shape [T, 1] would be one class; save ids as [T]");
  }
  const absl::StatusOr<ValueRange> range =
      SkippingBadRecords(options, [&](const LoaderOptions& opening) {
        return RangeOfIds(labels, opening);
      });
  if (!range.ok()) return range.status();
  return DecodeArray({.dtype = DType::kI32, .range = *range});
}

absl::StatusOr<Data> MakeData(const DataOptions& options) {
  const absl::StatusOr<Corpus> corpus =
      Understand(options, {{"npy", "npz"}, {FeaturesAndLabels()}});
  if (!corpus.ok()) return corpus.status();
  const std::vector<Dataset>& arrays = corpus->train.branches;
  const absl::StatusOr<Shape> shape =
      ShapeOf(arrays.front(), "features", options.loader);
  if (!shape.ok()) return shape.status();
  const absl::StatusOr<OpPtr> decode_labels =
      LabelDecoder(arrays.back(), options.loader);
  if (!decode_labels.ok()) return decode_labels.status();

  const DatasetSplit files = corpus->TrainAndTest();
  const auto batches = [&](const Dataset& pairs) {
    return pairs.Map("features", DecodeArray({.shape = *shape}))
        .Map("labels", *decode_labels)
        .DeclareEqual({.field = "labels", .other_field = "features"})
        .BucketByLength({.field = "features",
                         .budget = 6000,
                         .max_rows = 32,
                         .overlong = Overlong::kAlone});
  };
  return Data{.train = batches(files.kept),
              .test = batches(files.held_out),
              .understanding = corpus->understanding};
}

nn::Model MakeModel(const Spec& spec, const Settings&) {
  nn::Model model(spec);
  const nn::Value labels = model.Input("labels");
  if (!model.status().ok()) return model;
  const std::optional<ValueRange>& ids = labels.spec().range;
  const int64_t classes = ids ? ids->end : labels.spec().axes.back().max();

  nn::Value x = model.Input("features");
  x = model.Apply(nn::Gru({.units = 128, .layers = 2}), x);
  x = model.Apply(nn::Dense({.units = classes}), x);
  nn::CrossEntropyOptions loss;
  if (ids && ids->begin < 0) loss.ignored_id = kIgnoredId;
  model.Minimize(nn::CrossEntropy(loss), x, labels);
  return model;
}

absl::StatusOr<std::string> Predict(const Trained& trained,
                                    const Request& request) {
  const absl::StatusOr<FieldSpec> features = trained.spec.Find("features");
  if (!features.ok()) return features.status();
  const absl::StatusOr<nn::Prediction> prediction = PredictRecord(
      trained,
      OneFile(request.inputs[0], "features")
          .Map("features",
               DecodeArray({.shape = {kAny, features->axes.back().max()}})));
  if (!prediction.ok()) return prediction.status();
  const auto logits = prediction->values.ref().row(0).As<float, kAny, kAny>();
  Array<int32_t, kAny> ids({prediction->lengths[0]});
  for (int64_t step = 0; step < ids.shape()[0]; ++step) {
    ids(step) = Likeliest(logits.row(step));
  }
  return Written(WriteNpy(request.output, ids.tensor()));
}

}  // namespace
}  // namespace tagger

Recipe Tagger() {
  return {
      .name = "tagger",
      .summary =
          "A class for each step. DIR holds features/ with [T, D] arrays, "
          "and labels/ with [T, K] one-hot or [T] ids, where -100 is no label.",
      .make_data = tagger::MakeData,
      .make_model = tagger::MakeModel,
      .predict = tagger::Predict,
      .output_extension = "npy",
      .trainer = {.optimizer = nn::Adam({.rate = 4e-3}), .clip = 1},
      .default_epochs = 10,
      .default_steps = 500};
}

}  // namespace shapeline::recipes
