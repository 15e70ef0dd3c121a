// The C++ samples of release 1's README and manual, as tests/docs generated them.
#include "context.h"
#include <shapeline/shapeline.h>
#include <shapeline/gpu/cuda_device.h>
#if __has_include(<shapeline/train/mpi/mpi_communicator.h>)
#include <shapeline/train/mpi/mpi_communicator.h>
#endif
#include <shapeline/testing/testing.h>
namespace readme_page { absl::Status Line15() {
// README.md:15

namespace sl = shapeline;

sl::Dataset speech = sl::ListFiles("corpus/**/*.wav", {.field = "audio"})
    .Map("audio", sl::DecodeAudio({.rate = 16000}))      // f32[samples]
    .Map("audio", sl::LogMel({.bins = 80}))              // f32[frames, 80]
    .BucketByLength({.field = "audio", .budget = 20000});  // f32[batch, frames, 80]

absl::StatusOr<sl::Loader> loader = speech.Open({.seed = 7});  // Reads headers, checks every file.
if (!loader.ok()) return loader.status();
auto mel = loader->Bind<float, sl::kAny, sl::kAny, 80>("audio");
if (!mel.ok()) return mel.status();
for (const absl::StatusOr<sl::Batch>& batch : loader->NextEpoch()) {
  if (!batch.ok()) return batch.status();
  Consume((*batch)[*mel], batch->lengths("audio"));
}
return absl::OkStatus(); } }
namespace datasets_page { absl::Status Line31() {
// docs/datasets.md:31
std::ofstream("data.dot") << data.diagram().ToGraphviz();  // dot -Tsvg data.dot >data.svg
return absl::OkStatus(); } }
namespace datasets_page { absl::Status Line87() {
// docs/datasets.md:87
sl::Dataset audio = sl::ListFiles("talks/*.mp3", {.field = "x"})
                        .Map("x", sl::DecodeAudio({.rate = 16000}));
// Mixes the frames of 16 files at a time, and holds at most 32 in memory.
audio.Map("x", sl::Frame({.length = 10000})).Unbatch().Shuffle({.sources = 16});
// Mixes all, and holds all.
audio.Cache().Map("x", sl::Frame({.length = 10000})).Unbatch().Shuffle();
return absl::OkStatus(); } }
namespace datasets_page { absl::Status Line107() {
// docs/datasets.md:107
// Rows x padded length is at most 20,000.
data.BucketByLength({.field = "mel", .budget = 20000});
// Lengths up to 100 in batches of 64, and 101 to 400 in batches of 16.
data.BucketByLength({.field = "mel", .boundaries = {100, 400}, .batch_sizes = {64, 16}});
// Two axes, each padded to one of 4 lengths: at most 16 shapes.
data.BucketByLength({.field = "mel", .budget = 20000, .second_field = "text",
                     .second_budget = 3000, .padded_lengths = 4});
return absl::OkStatus(); } }
namespace extending_page { absl::Status Line9() {
// docs/extending.md:9
using sl::kAny;

// Fills a view. Its kAny follows the input's.
data.Map("audio", [](sl::View<const float, kAny> in, sl::View<float, kAny> out) {
  for (int64_t i = 0; i < in.size(); ++i) out(i) = std::tanh(in(i));
});

// Scalars go by value. `into` keeps the input.
data.Map("path", [](std::string_view path) { return SpeakerOf(path); },
         {.into = "speaker", .version = "1"});

// A Random& gives draws that depend only on seed, epoch, stage, key and occurrence.
data.Map("gain", [](float gain, sl::Random& random) {
  return static_cast<float>(gain * random.Uniform(0.5, 2));
});
return absl::OkStatus(); } }
namespace extending_page { absl::Status Line52() {
// docs/extending.md:52
absl::StatusOr<sl::DlpackPtr> mel = sl::ToDlpack(*batch, "mel");
if (!mel.ok()) return mel.status();
Adopt(mel->release());  // A DLManagedTensor*, as at::fromDLPack takes.
return absl::OkStatus(); } }
namespace files_page { absl::Status Line16() {
// docs/files.md:16
sl::ListFiles("photos", {.field = "image", .endings = {"png", "jpg", "jpeg"}})
    .Map("image", sl::DecodeImage({.channels = 1, .alpha = sl::AlphaPolicy::kComposite}));
sl::ListFiles("features/*.npy", {.field = "x"}).Map("x", sl::DecodeArray({.shape = {sl::kAny, 512}}));
return absl::OkStatus(); } }
namespace files_page { absl::Status Line44() {
// docs/files.md:44
sl::ReadManifest("clips.jsonl", {.columns = {{"audio", sl::ColumnType::kPath}, {"offset"}, {"duration"}}})
    .Map({"audio", "offset", "duration"}, sl::DecodeAudio({.rate = 16000}));
return absl::OkStatus(); } }
namespace gpu_page { absl::Status Line9() {
// docs/gpu.md:9


absl::StatusOr<nn::Device> gpu = nn::CudaDevice({.index = 0});  // In place of nn::CpuDevice().
if (!gpu.ok()) return gpu.status();                             // The cause and its remedy.
return absl::OkStatus(); } }
namespace loading_page { absl::Status Line4() {
// docs/loading.md:4
absl::StatusOr<sl::Loader> loader = data.Open({.seed = 7});
if (!loader.ok()) return loader.status();
auto mel = loader->Bind<float, sl::kAny, sl::kAny, 80>("mel");  // Checked once.
if (!mel.ok()) return mel.status();
for (const absl::StatusOr<sl::Batch>& batch : loader->NextEpoch()) {
  if (!batch.ok()) return batch.status();
  Consume((*batch)[*mel], batch->lengths("mel"), batch->weights());
}
return absl::OkStatus(); } }
namespace loading_page { absl::Status Line57() {
// docs/loading.md:57
std::string saved = batch->state().Serialize();  // One line, under 200 bytes.
// In a later process:
absl::StatusOr<sl::LoaderState> state = sl::LoaderState::Parse(saved);
if (!state.ok()) return state.status();
absl::Status resumed = loader->Resume(*state);
return absl::OkStatus(); } }
namespace ops_page { absl::Status Line8() {
// docs/ops.md:8
const sl::Fields pair = {"lr", "hr"};
sl::Dataset patches = sl::Join({low, high})
    .Map(pair, sl::TrimToMultiple({.scales = {1, 4}}))
    .Map(pair, sl::PairedRandomCrop({.height = 48, .width = 48, .scales = {1, 4}}))
    .Map(pair, sl::RandomFlip())
    .Map("lr", sl::Scale({.divide = 255}))
    .Map("hr", sl::Scale({.divide = 255}));
return absl::OkStatus(); } }
namespace ops_page { absl::Status Line64() {
// docs/ops.md:64
absl::StatusOr<sl::Vocabulary> letters = sl::FitVocabulary(
    lines, "text", {.vocabulary = {.unit = sl::TokenUnit::kCharacter, .blank = true}});
if (!letters.ok()) return letters.status();
sl::Dataset ids = lines.Map("text", sl::Encode(*letters));  // i32[tokens] in [0, size)
return absl::OkStatus(); } }
#if __has_include(<shapeline/train/mpi/mpi_communicator.h>)
namespace ranks_page { absl::Status Line31() {
// docs/ranks.md:31


absl::StatusOr<nn::Communicator> world = nn::MpiCommunicator();
if (!world.ok()) return world.status();
absl::StatusOr<sl::Loader> loader = data.Open({.rank = world->rank(), .ranks = world->ranks()});
if (!loader.ok()) return world->Agree(loader.status());  // Tells the other ranks.
absl::StatusOr<nn::Trainer> trainer = nn::Trainer::Create(model, *cpu, *loader, {.communicator = *world});
return absl::OkStatus(); } }
#endif
namespace testing_page { absl::Status Line7() {
// docs/testing.md:7

namespace slt = shapeline::testing;

const slt::TempFolder corpus;
corpus.WriteWav("a.wav", slt::Tone(440, 16000));
corpus.WriteWav("b.wav", slt::Tone(440, 8000));

const sl::Dataset batches = MyRecipe(corpus.path());
EXPECT_THAT(batches, (slt::HasField<float, sl::kAny, sl::kAny, 80>("mel")));
EXPECT_THAT(slt::FirstBatch(batches), slt::HasLengths("mel", testing::UnorderedElementsAre(101, 51)));
EXPECT_TRUE(slt::CheckDataset(batches));
return absl::OkStatus(); } }
namespace text_page { absl::Status Line17() {
// docs/text.md:17
using enum sl::ColumnType;

// CSV, TSV or JSON Lines. Other columns are not read.
sl::ReadManifest("train.csv", {.columns = {{"audio", kPath}, {"text"}, {"speaker", kInteger}}});

// Common Voice
sl::ReadManifest("en/train.tsv", {.columns = {{"path", kPath, "audio"}, {"sentence"}}, .root = "en/clips"});

// LJSpeech: id|text|normalised text
sl::ReadManifest("LJSpeech-1.1/metadata.csv",
                 {.columns = {{"id", kPath, "audio", "wavs/{}.wav"}, {}, {"text"}},
                  .key = "id", .header = false, .delimiter = '|'});

// Kaldi
const auto list = [](const std::string& name, const sl::ManifestColumn& column) {
  return sl::ReadManifest("data/train/" + name, {.columns = {{"id"}, column}, .key = "id",
                                                 .header = false, .delimiter = ' ', .root = "."})
      .Select(column.name);
};
sl::Join({list("wav.scp", {"audio", kPath}), list("text", {"text"})});
return absl::OkStatus(); } }
namespace training_page { absl::Status Line8() {
// docs/training.md:8
namespace nn = shapeline::nn;

nn::Model model(loader.spec());  // Widths and class ranges come from here.
nn::Value x = model.Apply(nn::Gru({.units = 128, .layers = 2}), model.Input("features"));
nn::Value logits = model.Apply(nn::Dense({.units = 19}), x);
model.Minimize(nn::CrossEntropy(), logits, model.Input("labels"));

absl::StatusOr<nn::Device> cpu = nn::CpuDevice();
if (!cpu.ok()) return cpu.status();
absl::StatusOr<nn::Trainer> trainer =
    nn::Trainer::Create(model, *cpu, loader, {.optimizer = nn::Adam({.rate = 3e-3}), .clip = 1});
if (!trainer.ok()) return trainer.status();  // The model's first error, or the records that it cannot take.

absl::StatusOr<nn::Progress> run =
    trainer->Fit(loader, {.epochs = 10, .warm_up = 0.05, .cosine_decay = true, .out = "run"});
if (!run.ok()) return run.status();
absl::StatusOr<nn::Evaluation> test = trainer->Evaluate(test_loader);
return absl::OkStatus(); } }
namespace training_page { absl::Status Line78() {
// docs/training.md:78
absl::StatusOr<sl::Batch> batch = sl::Batch::FromTensors(
    {.fields = {{"ids", last_id}}, .resets = {is_first}});  // last_id: i32[1, 1]
if (!batch.ok()) return batch.status();
absl::StatusOr<nn::Prediction> logits = trainer->Predict(*batch, model.output());
return absl::OkStatus(); } }
namespace training_page { absl::Status Line110() {
// docs/training.md:110
absl::StatusOr<nn::SavedModel> saved = nn::ReadSavedModel("run");  // Finished or not.
if (!saved.ok()) return saved.status();
nn::Model model = MakeModel(saved->spec);  // As for training.
absl::StatusOr<nn::Trainer> trainer = nn::Trainer::Create(model, *cpu);
if (!trainer.ok()) return trainer.status();
absl::Status loaded = trainer->SetWeights(saved->weights);
return absl::OkStatus(); } }
