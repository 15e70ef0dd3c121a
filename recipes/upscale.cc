// Super-resolution: ESPCN (Shi and others, 2016) learns what bicubic
// enlargement misses.
#include <filesystem>

#include "shapeline/recipes/corpus.h"
#include "shapeline/recipes/images.h"
#include "shapeline/recipes/outputs.h"
#include "shapeline/shapeline.h"

namespace shapeline::recipes {
namespace upscale {
namespace {

// u8 images "hr" and "lr", whose sizes are exactly `scale` to 1.
Dataset Pairs(const std::string& folder, int64_t scale) {
  const std::string high = FolderNamed(folder, "HR");
  const std::string low = FolderNamed(folder, "LR");
  if (std::error_code error; !std::filesystem::is_directory(low, error)) {
    return DecodeRgb(ListImages(folder, "hr"), "hr")
        .Map("hr", TrimToMultiple({.multiple = scale}))
        .Map("hr", Resize({.shrink = scale}), {.into = "lr"});
  }
  const std::string times = "x" + std::to_string(scale);
  return Join({DecodeRgb(ListImages(high, "hr"), "hr"),
               DecodeRgb(ListImages(low, "lr"), "lr")},
              {.strip_suffixes = {"_" + times, times, "_HR", "_LR"}})
      .Map({"hr", "lr"}, TrimToMultiple({.scales = {scale, 1}}));
}

Dataset WithBicubic(const Dataset& images, int64_t scale) {
  return images.Map("lr", Resize({.enlarge = scale}), {.into = "bicubic"});
}

Dataset ToFloats(const Dataset& images) {
  Dataset floats = images;
  for (const FieldSpec& field : images.spec().fields) {
    floats = floats.Map(field.name, field.name == "lr"
                                        ? Scale({.divide = 255, .add = -0.5F})
                                        : ToUnitRange());
  }
  return floats;
}

absl::StatusOr<Data> MakeData(const DataOptions& options) {
  const int64_t scale = options.settings.scale;
  const DatasetSplit images =
      TrainAndTest(options, [&](const std::string& folder) {
        return WithBicubic(Pairs(folder, scale), scale);
      });
  const Fields all = {"lr", "bicubic", "hr"};
  const Dataset crops =
      images.kept.Cache()
          .Map(all, PairedRandomCrop({.height = 24,
                                      .width = 24,
                                      .scales = {1, scale, scale},
                                      .undersized = Undersized::kPad}))
          .Map(all, RandomFlip())
          .Map(all, RandomRotate90());
  return Data{.train = ToFloats(crops).Repeat(16).Shuffle().Batch(16),
              .test = ToFloats(images.held_out).Batch(1),
              .settings = {.scale = scale}};
}

nn::Model MakeModel(const Spec& spec, const Settings& settings) {
  const int64_t scale = settings.scale;
  nn::Model model(spec);
  nn::Value x = model.Input("lr");
  x = model.Apply(nn::Conv2D({.filters = 64, .kernel = 5}), x);
  x = model.Apply(nn::ReLU(), x);
  x = model.Apply(nn::Conv2D({.filters = 32, .kernel = 3}), x);
  x = model.Apply(nn::ReLU(), x);
  x = model.Apply(nn::Conv2D({.filters = 3 * scale * scale, .kernel = 3}), x);
  x = model.Apply(nn::PixelShuffle({.scale = scale}), x);
  x = model.Apply(nn::Add(), {x, model.Input("bicubic")});
  model.Minimize(nn::MeanSquaredError(), x, model.Input("hr"));
  return model;
}

absl::Status Score(const Trained& trained, BatchSource& test,
                   Metrics& metrics) {
  const PsnrOptions as_published = {.luma = true,
                                    .border = trained.settings.scale};
  double ours = 0;
  double bicubic = 0;
  double images = 0;
  absl::Status status = ForEachRow(trained, test, [&](const Row& row) {
    ours += Psnr(row.output(), row["hr"], as_published);
    bicubic += Psnr(row["bicubic"], row["hr"], as_published);
    ++images;
  });
  metrics["psnr"] = ours / images;
  metrics["bicubic_psnr"] = bicubic / images;
  return status;
}

absl::StatusOr<std::string> Predict(const Trained& trained,
                                    const Request& request) {
  const Dataset low = DecodeRgb(OneFile(request.inputs[0], "lr"), "lr");
  const absl::StatusOr<nn::Prediction> image = PredictRecord(
      trained, ToFloats(WithBicubic(low, trained.settings.scale)));
  if (!image.ok()) return image.status();
  return Written(WriteImage(request.output, image->values.ref().row(0)));
}

}  // namespace
}  // namespace upscale

Recipe Upscale() {
  return {
      .name = "upscale",
      .summary =
          "Images to larger ones. DIR holds images, or pairs in HR/ and LR/.",
      .options = {"--scale"},
      .make_data = upscale::MakeData,
      .make_model = upscale::MakeModel,
      .score = upscale::Score,
      .predict = upscale::Predict,
      .output_ending = "png",
      .trainer = {.optimizer = nn::Adam({.rate = 2e-3})},
      .default_epochs = 1,
      .default_steps = 6000};
}

}  // namespace shapeline::recipes
