// Super-resolution: ESPCN (Shi and others, 2016) learns what bicubic
// enlargement misses.
#include "shapeline/recipes/corpus.h"
#include "shapeline/recipes/images.h"
#include "shapeline/recipes/layouts/pairs.h"
#include "shapeline/recipes/outputs.h"
#include "shapeline/shapeline.h"

namespace shapeline::recipes {
namespace upscale {
namespace {

// u8 images "hr" and "lr", whose sizes are exactly `scale` to 1.
Dataset ImagePairs(const Reading& files, int64_t scale) {
  const Dataset large = DecodeRgb(files.branches.front(), "hr");
  if (files.branches.size() == 1) {
    return large.Map("hr", TrimToMultiple({.multiple = scale}))
        .Map("hr", Resize({.shrink = scale}), {.into = "lr"});
  }
  return Join({large, DecodeRgb(files.branches.back(), "lr")}, files.join)
      .Map({"hr", "lr"}, TrimToMultiple({.scales = {scale, 1}}));
}

// The one that was asked for, or else that of the pairs.
int64_t ScaleOf(const Corpus& corpus, int64_t asked) {
  for (const int64_t scale :
       {asked, corpus.train.scale, corpus.test ? corpus.test->scale : 0}) {
    if (scale != 0) return scale;
  }
  return Settings().scale;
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
  absl::StatusOr<Corpus> corpus = Understand(
      options, {ImageExtensions(),
                {LargeAndSmall(options.settings.scale),
                 EachFile("hr", "each image is shrunk to make its pair")}});
  if (!corpus.ok()) return corpus.status();
  const int64_t scale = ScaleOf(*corpus, options.settings.scale);
  for (Understanding::Part* part :
       {&corpus->understanding.train, &corpus->understanding.test}) {
    part->description += ", at a scale of " + std::to_string(scale);
  }
  const DatasetSplit images = corpus->TrainAndTest([&](const Reading& some) {
    return WithBicubic(ImagePairs(some, scale), scale);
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
              .settings = {.scale = scale},
              .understanding = corpus->understanding};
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
  return {.name = "upscale",
          .summary =
              "Images to larger ones. DIR holds images, or pairs "
              "marked HR and LR.",
          .options = {"--scale"},
          .layouts = {"pairs", "files"},
          .make_data = upscale::MakeData,
          .make_model = upscale::MakeModel,
          .score = upscale::Score,
          .predict = upscale::Predict,
          .output_extension = "png",
          .trainer = {.optimizer = nn::Adam({.rate = 2e-3})},
          .default_epochs = 1,
          .default_steps = 6000};
}

}  // namespace shapeline::recipes
