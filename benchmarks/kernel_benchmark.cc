// Every op and decoder on one thread. The units are records. "per_second" is
// through a loader, and "kernel_per_second" of the op's kernel alone, which is
// how peers/peer_ops.py times the same cases.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <fstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "benchmarks/passes.h"
#include "benchmarks/workloads.h"
#include "shapeline/io/decode_array.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/decode_csv.h"
#include "shapeline/io/decode_image.h"
#include "shapeline/io/list_files.h"
#include "shapeline/io/read_bytes.h"
#include "shapeline/io/read_text.h"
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
#include "shapeline/ops/one_hot.h"
#include "shapeline/ops/pad.h"
#include "shapeline/ops/random_gain.h"
#include "shapeline/ops/random_resized_crop.h"
#include "shapeline/ops/random_speed.h"
#include "shapeline/ops/resample.h"
#include "shapeline/ops/reshape.h"
#include "shapeline/ops/resize.h"
#include "shapeline/ops/reverberate.h"
#include "shapeline/ops/shift_targets.h"
#include "shapeline/ops/slice.h"
#include "shapeline/ops/spec_augment.h"
#include "shapeline/ops/stack.h"
#include "shapeline/ops/standardize.h"
#include "shapeline/ops/statistics.h"
#include "shapeline/ops/stft.h"
#include "shapeline/ops/tokenize.h"
#include "shapeline/ops/transpose.h"
#include "shapeline/ops/trim_to_multiple.h"
#include "shapeline/ops/whisper_log_mel.h"
#include "shapeline/pipeline/sources.h"

namespace shapeline::benchmarks {
namespace {

Dataset Files(const std::string& pattern, int64_t count) {
  return ListFiles(Corpus() + '/' + pattern, {.field = "x"}).Take(count);
}

Dataset Wavs() { return Files("audio/mic1", 50); }
Dataset Flacs() { return Files("shards/loose/*.flac", 50); }
Dataset Mp3s() { return Files("compressed/mp3", 30); }
Dataset M4as() { return Files("compressed/m4a", 30); }
Dataset Webms() { return Files("compressed/webm", 10); }
Dataset Jpegs() { return Files("jpegs", 100); }
Dataset Pngs() { return Files("images/hr", 4); }
Dataset Webps() { return Files("compressed/webp", 6); }
Dataset Npys() { return Files("arrays/features", 100); }
Dataset Csvs() { return Files("tables", 30); }
Dataset Texts() { return Files("text", 1); }

// The inputs of ops are in memory.
Dataset Speech() {
  return Wavs().Map("x", DecodeAudio({.rate = 16000})).Cache();
}
Dataset MuchSpeech() { return Speech().Repeat(10); }
Dataset Mels() { return Speech().Map("x", LogMel()).Cache().Repeat(10); }

// Each clip's first half second stands in for a room's impulse response, and
// for a noise.
Dataset SpeechAndStart() {
  return Speech().Map("x", Slice({.end = 8000}), {.into = "start"});
}

Dataset SpeechTwice() {
  return Speech().Map("x", Slice({}), {.into = "again"}).Cache().Repeat(10);
}

Dataset Photos() {
  return Files("images/hr", 12).Map("x", DecodeImage()).Cache().Repeat(10);
}

Dataset Squares() {
  return Files("jpegs", 20)
      .Map("x", DecodeImage())
      .Map("x", CenterCrop({.height = 320, .width = 320}));
}
Dataset Patches() { return Squares().Cache().Repeat(20); }
Dataset FloatPatches() {
  return Squares().Map("x", Scale({.divide = 255})).Cache().Repeat(5);
}

Dataset Lines() {
  return ReadLines(Corpus() + "/text/corpus.txt", {.field = "x"}).Take(50000);
}

Vocabulary Fit(const Dataset& texts, TokenUnit unit) {
  return FitVocabulary(texts, "x",
                       {.vocabulary = {.unit = unit},
                        .loader = {.threads = 1, .index_cache = ""}})
      .value();
}

// The first 2 MB of the text, as 100 records.
Dataset Pages() {
  constexpr size_t kBytes = 20000;
  std::ifstream file(Corpus() + "/text/corpus.txt");
  std::vector<std::string> pages(100, std::string(kBytes, ' '));
  for (std::string& page : pages) file.read(page.data(), kBytes);
  return FromVector(pages, {.field = "x"});
}

Dataset Ids() {
  return Pages().Map("x", Encode(Fit(Pages(), TokenUnit::kCharacter))).Cache();
}
Dataset ManyIds() { return Ids().Repeat(10); }
Dataset FewIds() {
  return Ids().Map("x", Slice({.end = 1000})).Cache().Repeat(10);
}

// Calls a kernel on records in memory.
class DirectCall final : public KernelCall {
 public:
  // `data` has the op's inputs, and then its outputs.
  DirectCall(const Dataset& data, size_t inputs)
      : outputs_(data.spec().fields.size() - inputs) {
    Loader loader = OpenOrExit(data, /*threads=*/1);
    for (const absl::StatusOr<Batch>& batch : loader.NextEpoch()) {
      Record& record = records_.emplace_back();
      for (const FieldSpec& field : data.spec().fields) {
        const TensorRef values = *batch.value().tensor(field.name);
        if (record.inputs.size() == inputs) {
          record.outputs.push_back({values.dtype, nullptr, values.shape});
        } else {
          record.inputs.push_back(Keep(values));
        }
      }
    }
  }

  int64_t RunAll(Kernel& kernel) {
    for (const Record& record : records_) {
      record_ = &record;
      if (const absl::Status status = kernel.Run(*this); !status.ok()) {
        throw std::runtime_error(status.ToString());
      }
    }
    return std::ssize(records_);
  }

  TensorRef input(int index) const override { return record_->inputs[index]; }
  MutableTensorRef output(int index) override {
    outputs_[index].Reset(record_->outputs[index].dtype,
                          record_->outputs[index].shape);
    return outputs_[index].ref();
  }
  void SetExtents(int, const Shape&) override {}
  Random& random() override { return random_; }

 private:
  struct Record {
    std::vector<TensorRef> inputs;
    std::vector<TensorRef> outputs;  // Without values.
  };

  // Repeated records share their memory, as they do in a Cache and in Python.
  TensorRef Keep(const TensorRef& values) {
    if (values.dtype == DType::kString)
      return std::as_const(kept_.emplace_back(values)).ref();
    for (const Tensor& kept : kept_) {
      if (kept.shape() == values.shape &&
          std::memcmp(kept.ref().data, values.data, values.bytes()) == 0) {
        return kept.ref();
      }
    }
    return std::as_const(kept_.emplace_back(values)).ref();
  }

  std::deque<Tensor> kept_;
  std::vector<Record> records_;
  const Record* record_ = nullptr;
  std::vector<Tensor> outputs_;
  Random random_{1};
};

// Small records are batched, as they would be in use.
void TimeMap(benchmark::State& state, const Dataset& data, const OpPtr& op,
             const std::vector<std::string>& into = {"y"}, int64_t rows = 1) {
  const std::vector<FieldSpec>& inputs = data.spec().fields;
  std::vector<std::string> fields;
  fields.reserve(inputs.size());
  for (const FieldSpec& field : inputs) fields.push_back(field.name);
  const Dataset mapped = data.Map(fields, op, {.into = into});
  {
    Loader loader = OpenOrExit(mapped.Select(into).Batch(rows), /*threads=*/1);
    TimePasses(state, [&] { return Drain(loader, ""); });
  }
  DirectCall call(mapped, inputs.size());
  std::vector<double> rates(6);
  for (double& rate : rates) {
    // A new kernel has remembered nothing of the last pass.
    const std::unique_ptr<Kernel> kernel = op->MakeKernel(inputs);
    int64_t records = 0;
    const double seconds = SecondsFor([&] { records = call.RunAll(*kernel); });
    rate = static_cast<double>(records) / seconds;
  }
  std::sort(rates.begin() + 1, rates.end());
  state.counters["kernel_per_second"] = rates[3];
}

void TimeOp(benchmark::State& state, Dataset (*input)(), const OpPtr& op) {
  TimeMap(state, input(), op);
}

void TimeFitVocabulary(benchmark::State& state, TokenUnit unit) {
  const Dataset pages = Pages();
  TimePasses(state, [&] {
    benchmark::DoNotOptimize(Fit(pages, unit));
    return 100;
  });
}

void TimeEncode(benchmark::State& state, TokenUnit unit) {
  TimeOp(state, Pages, Encode(Fit(Pages(), unit)));
}

void TimeDecode(benchmark::State& state) {
  TimeOp(state, Ids, Decode(Fit(Pages(), TokenUnit::kCharacter)));
}

void TimeShiftTargets(benchmark::State& state) {
  TimeMap(state, ManyIds(), ShiftTargets(), {"y", "z"}, 10);
}

void TimeTokenize(benchmark::State& state, bool cache_words) {
  const absl::StatusOr<TokenizerPtr> tokenizer =
      LoadSentencePiece(Corpus() + "/subwords.model");
  if (!tokenizer.ok())
    return state.SkipWithError("benchmarks/ops writes its model");
  TimeMap(state, Lines(), Tokenize(*tokenizer, {.cache_words = cache_words}),
          {"y"}, 100);
}

void TimeFitStatistics(benchmark::State& state) {
  const Dataset mels = Mels();
  TimePasses(state, [&] {
    benchmark::DoNotOptimize(
        FitStatistics(mels, "x", {.loader = {.threads = 1, .index_cache = ""}})
            .value());
    return 500;
  });
}

template <typename Function, typename... Arguments>
void Add(const char* name, Function function, const Arguments&... arguments) {
  benchmark::RegisterBenchmark(name, function, arguments...)->Apply(FivePasses);
}

void AddDecoders() {
  const OpPtr audio = DecodeAudio({.rate = 16000});
  Add("decode_wav", TimeOp, Wavs, audio);
  Add("decode_flac", TimeOp, Flacs, audio);
  Add("decode_mp3", TimeOp, Mp3s, audio);
  Add("decode_m4a", TimeOp, M4as, audio);
  Add("decode_webm", TimeOp, Webms, DecodeAudio({.rate = 48000}));
  Add("decode_jpeg", TimeOp, Jpegs, DecodeImage());
  Add("decode_png", TimeOp, Pngs, DecodeImage());
  Add("decode_webp", TimeOp, Webps, DecodeImage());
  Add("decode_npy", TimeOp, Npys, DecodeArray({.shape = {kAny, 512}}));
  Add("decode_raw", TimeOp, Npys,
      DecodeRaw({.stored = DType::kF32, .skip_bytes = 128}));
  Add("decode_csv", TimeOp, Csvs, DecodeCsv());
  Add("read_bytes", TimeOp, Npys, ReadBytes());
  Add("read_text", TimeOp, Texts, ReadText());
}

void AddImageOps() {
  const auto resize = [](Interpolation method) {
    return Resize({.height = 224, .width = 224, .method = method});
  };
  Add("resize_nearest", TimeOp, Patches, resize(Interpolation::kNearest));
  Add("resize_bilinear", TimeOp, Patches, resize(Interpolation::kBilinear));
  Add("resize_bicubic", TimeOp, Patches, resize(Interpolation::kBicubic));
  Add("resize_f32", TimeOp, FloatPatches, resize(Interpolation::kBilinear));
  Add("resized_crop", TimeOp, Photos, RandomResizedCrop({224, 224}));
  Add("random_crop", TimeOp, Photos, PairedRandomCrop({512, 512}));
  Add("center_crop", TimeOp, Photos, CenterCrop({512, 512}));
  Add("trim", TimeOp, Photos, TrimToMultiple({.multiple = 64}));
  Add("flip", TimeOp, Patches, RandomFlip());
  Add("rotate", TimeOp, Patches, RandomRotate90());
  Add("channels_first", TimeOp, Patches, Transpose({.axes = {2, 0, 1}}));
  Add("scale", TimeOp, Patches, Scale({.divide = 255}));
  Add("cast_f32", TimeOp, Patches, Cast({.to = DType::kF32}));
  Add("cast_f16", TimeOp, FloatPatches, Cast({.to = DType::kF16}));
  Add("cast_bf16", TimeOp, FloatPatches, Cast({.to = DType::kBF16}));
  Add("cast_u8", TimeOp, FloatPatches, Cast({.to = DType::kU8}));
}

void AddAudioOps() {
  Add("stft", TimeOp, Speech, Stft());
  Add("log_mel", TimeOp, Speech, LogMel());
  Add("whisper", TimeOp, Speech, WhisperLogMel());
  Add("fbank", TimeOp, Speech, KaldiFbank());
  Add("resample", TimeOp, Speech, Resample({.rate = 22050}));
  Add("speed", TimeOp, Speech, RandomSpeed({.factors = {1.1}}));
  Add("reverberate", TimeOp, SpeechAndStart, Reverberate());
  Add("white_noise", TimeOp, Speech, AddNoise());
  Add("white_noise_fast", TimeOp, Speech, AddNoise({.fast_generator = true}));
  Add("recorded_noise", TimeOp, SpeechAndStart, AddNoise());
  Add("gain", TimeOp, MuchSpeech, RandomGain());
  Add("standardize", TimeOp, MuchSpeech, Standardize({{0.1}, {3}}));
  Add("frame", TimeOp, MuchSpeech, Frame({.length = 400, .hop = 160}));
  Add("slice", TimeOp, MuchSpeech, Slice({.begin = 100}));
  Add("pad", TimeOp, MuchSpeech, Pad({.before = 100, .after = 100}));
  Add("stack", TimeOp, SpeechTwice, Stack());
  Add("normalize", TimeOp, Mels, Normalize());
  Add("normalize_features", TimeOp, Mels, Normalize({.per_feature = true}));
  Add("spec_augment", TimeOp, Mels, SpecAugment());
  Add("transpose", TimeOp, Mels, Transpose());
  Add("reshape", TimeOp, Mels, Reshape());
  Add("fit_statistics", TimeFitStatistics);
}

void AddTextOps() {
  Add("fit_characters", TimeFitVocabulary, TokenUnit::kCharacter);
  Add("fit_words", TimeFitVocabulary, TokenUnit::kWord);
  Add("encode_characters", TimeEncode, TokenUnit::kCharacter);
  Add("encode_words", TimeEncode, TokenUnit::kWord);
  Add("decode_characters", TimeDecode);
  Add("tokenize", TimeTokenize, false);
  Add("tokenize_cached", TimeTokenize, true);
  Add("shift_targets", TimeShiftTargets);
  Add("one_hot", TimeOp, FewIds, OneHot());
}

[[maybe_unused]] const bool added =
    (AddDecoders(), AddImageOps(), AddAudioOps(), AddTextOps(), true);

}  // namespace
}  // namespace shapeline::benchmarks
