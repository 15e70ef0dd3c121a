#include "benchmarks/workloads.h"

#include <cstdlib>
#include <iostream>

#include "shapeline/io/decode_array.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/decode_csv.h"
#include "shapeline/io/decode_image.h"
#include "shapeline/io/list_files.h"
#include "shapeline/io/read_bytes.h"
#include "shapeline/io/read_shards.h"
#include "shapeline/io/read_text.h"
#include "shapeline/io/read_tokens.h"
#include "shapeline/ops/add_noise.h"
#include "shapeline/ops/cast.h"
#include "shapeline/ops/crop.h"
#include "shapeline/ops/encode.h"
#include "shapeline/ops/fit_vocabulary.h"
#include "shapeline/ops/flip.h"
#include "shapeline/ops/frame.h"
#include "shapeline/ops/kaldi_fbank.h"
#include "shapeline/ops/log_mel.h"
#include "shapeline/ops/normalize.h"
#include "shapeline/ops/random_resized_crop.h"
#include "shapeline/ops/random_speed.h"
#include "shapeline/ops/reverberate.h"
#include "shapeline/ops/shift_targets.h"
#include "shapeline/ops/spec_augment.h"
#include "shapeline/ops/whisper_log_mel.h"
#include "shapeline/pipeline/sources.h"

namespace shapeline::benchmarks {
namespace {

void ExitUnlessOk(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << status.message() << '\n';
  std::exit(1);
}

// The files of the folder `root`/`name`, decoded into the field `name`.
Dataset Folder(const std::string& root, const std::string& name,
               const OpPtr& decoder) {
  return ListFiles(root + '/' + name, {.field = name}).Map(name, decoder);
}

Dataset Track(const std::string& corpus, const std::string& name) {
  return Folder(corpus + "/audio", name, DecodeAudio({.rate = 16000}));
}

Dataset ImagePairs(const std::string& corpus) {
  return Join({Folder(corpus + "/images", "lr", DecodeImage()),
               Folder(corpus + "/images", "hr", DecodeImage())});
}

Dataset CropBatches(const Dataset& pairs) {
  return pairs
      .Map({"lr", "hr"},
           PairedRandomCrop({.height = 48, .width = 48, .scales = {1, 4}}))
      .Map({"lr", "hr"}, RandomFlip())
      .Map("lr", Scale({.divide = 255}))
      .Map("hr", Scale({.divide = 255}))
      .Batch(16);
}

Dataset Sounds(const std::string& pattern, const std::string& field) {
  return ListFiles(pattern, {.field = field})
      .Map(field, DecodeAudio({.rate = 16000}));
}

}  // namespace

Workload AudioFrames(const std::string& corpus) {
  const auto frames = [&](const std::string& name) {
    return Track(corpus, name).Map(name, Frame({.length = 10000})).Unbatch();
  };
  return {Zip({frames("mic1"), frames("mic2"), frames("clean")})
              .Shuffle()
              .Batch(16)};
}

Workload SpeechBucket(const std::string& corpus) {
  // A take has about 710 frames.
  return {Track(corpus, "mic1")
              .Map("mic1", LogMel({.bins = 80,
                                   .window = 400,
                                   .hop = 160,
                                   .fft = 512,
                                   .center = false}))
              .BucketByLength({.field = "mic1", .budget = 12000}),
          "mic1"};
}

Workload PairedCrop(const std::string& corpus) {
  return {CropBatches(ImagePairs(corpus).Shuffle())};
}

Workload PairedCropCached(const std::string& corpus) {
  return {CropBatches(ImagePairs(corpus).Cache().Shuffle().Repeat(50))};
}

Workload ArrayBucket(const std::string& corpus) {
  const std::string root = corpus + "/arrays";
  // A sequence has about 800 steps.
  return {Join({Folder(root, "features", DecodeArray({.shape = {kAny, 512}})),
                Folder(root, "labels", DecodeArray({.shape = {kAny, 19}}))})
              .BucketByLength({.field = "features", .budget = 13000}),
          "features"};
}

Workload CsvTables(const std::string& corpus) {
  DecodeCsvOptions options;
  for (int i = 0; i < 12; ++i)
    options.columns.push_back('x' + std::to_string(i));
  // A table has about 2,500 rows.
  return {Folder(corpus, "tables", DecodeCsv(options))
              .BucketByLength({.field = "tables", .budget = 40000}),
          "tables"};
}

Workload FileBytes(const std::string& corpus) {
  return {Folder(corpus + "/audio", "mic1", ReadBytes()).Batch(1)};
}

Workload TextWindows(const std::string& corpus) {
  const Dataset text = Folder(corpus, "text", ReadText());
  const absl::StatusOr<Vocabulary> letters =
      FitVocabulary(text, "text",
                    {.vocabulary = {.unit = TokenUnit::kCharacter},
                     .loader = {.index_cache = ""}});
  if (!letters.ok()) return {Dataset(letters.status())};
  return {text.Map("text", Encode(*letters))
              .Cache()
              .Map("text", Frame({.length = 129}))
              .Unbatch()
              .Shuffle()
              .Map("text", ShiftTargets(), {.into = {"text", "next"}})
              .Batch(128)};
}

Workload TinyElements(const std::string& /*corpus*/) {
  return {Range(200'000)
              .Map("index",
                   [](int64_t i) { return static_cast<int32_t>(2 * i + 1); })
              .Batch(256)};
}

Workload JpegCrop(const std::string& corpus) {
  return {Folder(corpus, "jpegs", DecodeImage())
              .Shuffle()
              .Map("jpegs", RandomResizedCrop({.height = 224, .width = 224}))
              .Map("jpegs", RandomFlip())
              .Batch(64)};
}

Workload WhisperFeatures(const std::string& corpus) {
  return {Sounds(corpus + "/shards/loose/*.flac", "audio")
              .Shuffle()
              .Map("audio", WhisperLogMel())
              .Batch(16)};
}

Workload TarSpeech(const std::string& corpus) {
  return {ReadShards(corpus + "/shards/*.tar",
                     {.fields = {{"audio", {"flac"}}, {"text", {"txt"}}}})
              .Map("audio", DecodeAudio({.rate = 16000}))
              .Map("audio", KaldiFbank())
              .Map("text", ReadText())
              .BucketByLength({.field = "audio", .budget = 12000}),
          "audio"};
}

Workload AugmentedSpeech(const std::string& corpus) {
  return {Sounds(corpus + "/shards/loose/*.flac", "audio")
              .Map("audio", RandomSpeed())
              .Draw(Sounds(corpus + "/noise/rooms", "room"))
              .Map({"audio", "room"}, Reverberate())
              .Draw(Sounds(corpus + "/noise/clips", "noise"))
              .Map({"audio", "noise"}, AddNoise())
              .Select("audio")
              .Map("audio", KaldiFbank())
              .Map("audio", Normalize({.per_feature = true}))
              .Map("audio", SpecAugment())
              .BucketByLength({.field = "audio", .budget = 12000}),
          "audio"};
}

Workload PackedText(const std::string& corpus) {
  return {ReadTokens(corpus + "/documents/tokens")
              .Cache()
              .Pack({.length = 2048, .rows = 8}),
          "ids"};
}

Workload DecodeSpeech(const std::string& corpus, const std::string& format,
                      int rate) {
  return {Folder(corpus + "/compressed", format, DecodeAudio({.rate = rate}))
              .Batch(1)};
}

Workload DecodePhotos(const std::string& corpus, const std::string& format) {
  return {Folder(corpus + "/compressed", format, DecodeImage()).Batch(1)};
}

Loader OpenOrExit(const Dataset& data, int threads) {
  absl::StatusOr<Loader> loader =
      data.Open({.threads = threads, .index_cache = ""});
  ExitUnlessOk(loader.status());
  return *std::move(loader);
}

int64_t Drain(Loader& loader, std::string_view steps_of) {
  int64_t units = 0;
  for (const absl::StatusOr<Batch>& batch : loader.NextEpoch()) {
    ExitUnlessOk(batch.status());
    units +=
        steps_of.empty() ? batch->step_rows() : batch->step_tokens(steps_of);
  }
  return units;
}

}  // namespace shapeline::benchmarks
