// Images to themselves: trained on crops, and run on whole images.
#include "shapeline/recipes/corpus.h"
#include "shapeline/recipes/images.h"
#include "shapeline/recipes/outputs.h"
#include "shapeline/shapeline.h"

namespace shapeline::recipes {
namespace autoencode {
namespace {

Dataset Whole(const Dataset& files) {
  return DecodeRgb(files, "image").Map("image", ToUnitRange());
}

absl::StatusOr<Data> MakeData(const DataOptions& options) {
  const absl::StatusOr<Corpus> corpus = Understand(
      options,
      {ImageExtensions(), {EachFile("image", "each image is a record")}});
  if (!corpus.ok()) return corpus.status();
  const DatasetSplit files = corpus->TrainAndTest();
  return Data{
      .train =
          DecodeRgb(files.kept, "image")
              .Cache()
              .Map("image", PairedRandomCrop({.height = 32,
                                              .width = 32,
                                              .undersized = Undersized::kPad}))
              .Map("image", RandomFlip({.vertical = true}))
              .Map("image", ToUnitRange())
              .Repeat(16)
              .Shuffle()
              .Batch(16),
      .test = Whole(files.held_out).Batch(1),
      .understanding = corpus->understanding};
}

nn::Model MakeModel(const Spec& spec, const Settings&) {
  nn::Model model(spec);
  const nn::Value image = model.Input("image");
  nn::Value x = model.Apply(nn::Conv2D({.filters = 32, .kernel = 3}), image);
  x = model.Apply(nn::ReLU(), x);
  x = model.Apply(nn::Conv2D({.filters = 3, .kernel = 3}), x);
  x = model.Apply(nn::Sigmoid(), x);
  model.Minimize(nn::MeanSquaredError(), x, image);
  return model;
}

absl::Status Score(const Trained& trained, BatchSource& test,
                   Metrics& metrics) {
  double sum = 0;
  double images = 0;
  absl::Status status = ForEachRow(trained, test, [&](const Row& row) {
    sum += Psnr(row.output(), row["image"]);
    ++images;
  });
  metrics["psnr"] = sum / images;
  return status;
}

absl::StatusOr<std::string> Predict(const Trained& trained,
                                    const Request& request) {
  const absl::StatusOr<nn::Prediction> image =
      PredictRecord(trained, Whole(OneFile(request.inputs[0], "image")));
  if (!image.ok()) return image.status();
  return Written(WriteImage(request.output, image->values.ref().row(0)));
}

}  // namespace
}  // namespace autoencode

Recipe Autoencode() {
  return {.name = "autoencode",
          .summary = "Images to themselves. DIR holds images of any size.",
          .make_data = autoencode::MakeData,
          .make_model = autoencode::MakeModel,
          .score = autoencode::Score,
          .predict = autoencode::Predict,
          .output_extension = "png",
          .trainer = {.optimizer = nn::Adam({.rate = 1e-2})},
          .default_epochs = 1,
          .default_steps = 4000};
}

}  // namespace shapeline::recipes
