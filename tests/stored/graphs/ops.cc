// Each op, with each of its options.
#include <utility>

#include "tests/sentencepiece_bytes.h"
#include "tests/stored/graphs/graphs.h"
#include "tests/stored/graphs/inputs.h"

namespace shapeline::testing {
namespace {

// Maps all fields.
FrozenGraph OpGraph(const std::string& name, const Dataset& input, OpPtr op,
                    const MapOptions& options = {}) {
  std::vector<std::string> fields;
  for (const FieldSpec& field : input.spec().fields) {
    fields.push_back(field.name);
  }
  return {name, input.Map(fields, std::move(op), options).Batch(2)};
}

std::vector<FrozenGraph> AudioOpGraphs(const std::string& root) {
  const Dataset audio = Audio(root + "/clips").Take(5);
  const Dataset stereo =
      Audio(root + "/stereo", "audio",
            {.rate = 22050, .channels = ChannelPolicy::kKeep});
  const Dataset twice = audio.Map("audio", Scale({.add = 0.25}), {.into = "b"});
  const Dataset mel = audio.Map("audio", LogMel({.bins = 30, .hop = 40}));
  const auto frames = [&](const FrameOptions& options) {
    return audio.Map("audio", Frame(options)).Unbatch().Shuffle().Batch(4);
  };
  return {
      OpGraph("add_noise", audio, AddNoise()),
      OpGraph("add_noise/fast_generator", audio,
              AddNoise({.fast_generator = true})),
      OpGraph("add_noise/snr", stereo,
              AddNoise({.min_snr = 1.0 / 3, .max_snr = 12.3456789})),
      OpGraph("add_noise/drawn", audio.Draw(Audio(root + "/near", "noise")),
              AddNoise(), {.into = "noisy"}),
      OpGraph("frame", stereo, Frame({.length = 100})),
      {"frame/hop", frames({.length = 400, .hop = 250})},
      {"frame/pad", frames({.length = 400, .hop = 500, .tail = Tail::kPad})},
      OpGraph("stft", audio, Stft()),
      OpGraph("stft/sizes", audio, Stft({.window = 50, .hop = 33, .fft = 120})),
      OpGraph("stft/not_centered", audio, Stft({.center = false})),
      OpGraph("stft/reflect", audio, Stft({.reflect = true})),
      OpGraph("stft/power", audio, Stft({.spectrum = Spectrum::kPower})),
      OpGraph("stft/complex", audio, Stft({.spectrum = Spectrum::kComplex})),
      OpGraph("log_mel", audio, LogMel()),
      OpGraph("log_mel/sizes", audio,
              LogMel({.bins = 13, .window = 200, .hop = 90, .fft = 400})),
      OpGraph("log_mel/band", audio,
              LogMel({.bins = 20, .low = 1000.0 / 3, .high = 7600.123456789})),
      OpGraph("log_mel/offset", audio, LogMel({.offset = 1.0F / 3})),
      OpGraph("log_mel/not_centered", audio, LogMel({.center = false})),
      OpGraph("log_mel/magnitude", audio, LogMel({.magnitude = true})),
      OpGraph("log_mel/slaney", audio,
              LogMel({.definition = {.scale = MelScale::kSlaney}})),
      OpGraph("log_mel/unit_area", audio,
              LogMel({.definition = {.unit_area = true}})),
      OpGraph("log_mel/librosa", audio, LogMel({.definition = kLibrosaMel})),
      OpGraph("log_mel/torchaudio", audio,
              LogMel({.definition = kTorchaudioMel})),
      OpGraph("normalize", mel, Normalize()),
      OpGraph("normalize/per_feature", mel,
              Normalize({.per_feature = true, .epsilon = 1.0F / 3})),
      OpGraph("random_speed", twice, RandomSpeed()),
      OpGraph("random_speed/factors", stereo,
              RandomSpeed({.factors = {2.0 / 3, 1.2345}})),
      OpGraph("resample/down", stereo, Resample({.rate = 8000})),
      OpGraph("resample/up", audio, Resample({.rate = 22050})),
      OpGraph("spec_augment", mel, SpecAugment()),
      OpGraph("spec_augment/options", mel,
              SpecAugment({.bin_masks = 3,
                           .max_bins = 5,
                           .frame_masks = 1,
                           .max_frames = 9,
                           .max_frame_share = 1.0 / 3,
                           .value = -1.0F / 7})),
      OpGraph("crop/length", audio, PairedRandomCrop({.length = 123})),
      OpGraph("trim/slack",
              audio.Map("audio", LogMel({.bins = 8}), {.into = "mel"}),
              TrimToMultiple({.scales = {160, 1}, .axes = 1, .slack = 1})),
      OpGraph("stack", twice, Stack(), {.into = "both"}),
      OpGraph("stack/axis", twice, Stack({.axis = 0})),
  };
}

std::vector<FrozenGraph> SpeechOpGraphs(const std::string& root) {
  const Dataset audio = Audio(root + "/clips").Take(5);
  const Dataset rooms = audio.Draw(Audio(root + "/near", "rir"));
  const Dataset mel = audio.Map("audio", LogMel({.bins = 3}));
  const CropOptions padded = {
      .length = 2000, .undersized = Undersized::kPad, .true_lengths = true};
  return {
      OpGraph("log_mel/empty_filters", audio,
              LogMel({.bins = 128, .fft = 400, .allow_empty_filters = true})),
      OpGraph("whisper", audio, WhisperLogMel()),
      OpGraph("whisper/options", audio,
              WhisperLogMel({.bins = 128, .seconds = 1})),
      OpGraph("fbank", audio, KaldiFbank()),
      OpGraph("fbank/kaldi", audio.Map("audio", Scale({.divide = 8192})),
              KaldiFbank({.definition = kKaldiFbank})),
      OpGraph("fbank/lhotse", audio, KaldiFbank({.definition = kLhotseFbank})),
      OpGraph("fbank/options", audio,
              KaldiFbank({.bins = 9,
                          .window = 101,
                          .hop = 77,
                          .low = 1000.0 / 3,
                          .preemphasis = 0.5,
                          .window_type = FbankWindow::kHamming,
                          .definition = {.high = 7000}})),
      OpGraph("fbank/hann", audio,
              KaldiFbank({.bins = 128,
                          .window_type = FbankWindow::kHann,
                          .allow_empty_filters = true})),
      OpGraph("reverberate", rooms, Reverberate()),
      OpGraph("reverberate/options", rooms,
              Reverberate({.align = false, .keep_power = false})),
      OpGraph("random_gain", rooms, shapeline::RandomGain({})),
      OpGraph("random_gain/range", audio,
              shapeline::RandomGain({.min_db = -20, .max_db = 1.0 / 3})),
      OpGraph("sometimes", rooms, Sometimes(0.5, AddNoise())),
      OpGraph("standardize", mel, Standardize({{1, -2, 1.0 / 3}, {2, 0, 0.1}})),
      OpGraph(
          "standardize/fitted", Floats(6),
          Standardize(
              FitStatistics(Floats(), "x", {.per_feature = false}).value())),
      OpGraph("crop/true_lengths", audio, PairedRandomCrop(padded)),
      OpGraph("center_crop/true_lengths", audio, CenterCrop(padded)),
  };
}

std::vector<FrozenGraph> ImageOpGraphs(const std::string& root) {
  const Dataset images = Images(root + "/images");
  const Dataset floats = images.Map("image", Scale({.divide = 255}));
  const Dataset pairs =
      Join({images, Images(root + "/large", {}, "large")},
           {.strip_prefixes = {"big_"}, .strip_suffixes = {"_x2"}});
  const Dataset trimmed =
      pairs.Map({"image", "large"}, TrimToMultiple({.scales = {1, 2}}));
  const CropOptions paired = {.height = 5, .width = 5, .scales = {1, 2}};
  const Dataset squares = trimmed.Map({"image", "large"}, CenterCrop(paired));
  const auto crop = [](Undersized undersized) {
    return CropOptions{.height = 10, .width = 11, .undersized = undersized};
  };
  return {
      OpGraph("crop/paired", trimmed, PairedRandomCrop(paired)),
      OpGraph("crop/drop", images, PairedRandomCrop(crop(Undersized::kDrop))),
      OpGraph("crop/pad", images, PairedRandomCrop(crop(Undersized::kPad))),
      {"crop/error",
       images.Map("image", PairedRandomCrop(crop(Undersized::kError))).Batch(2),
       {.skip_bad = 6}},
      OpGraph("center_crop/paired", trimmed, CenterCrop(paired)),
      OpGraph("center_crop/drop", images, CenterCrop(crop(Undersized::kDrop))),
      OpGraph("center_crop/pad", images, CenterCrop(crop(Undersized::kPad))),
      OpGraph("center_crop/length", images, CenterCrop({.length = 3})),
      OpGraph("resized_crop", floats,
              RandomResizedCrop({.height = 5, .width = 7})),
      OpGraph("resized_crop/options", trimmed,
              RandomResizedCrop({.height = 4,
                                 .width = 3,
                                 .min_area = 0.5,
                                 .max_area = 0.9,
                                 .min_aspect = 0.4,
                                 .max_aspect = 0.7,
                                 .methods = {Interpolation::kBicubic,
                                             Interpolation::kNearest},
                                 .scales = {1, 2}})),
      OpGraph("flip", pairs, RandomFlip()),
      OpGraph("flip/vertical", images,
              RandomFlip({.horizontal = false, .vertical = true})),
      OpGraph("flip/both", images, RandomFlip({.vertical = true})),
      OpGraph("rotate90", squares, RandomRotate90()),
      OpGraph("trim/multiple", pairs,
              TrimToMultiple({.multiple = 3, .scales = {1, 2}})),
      OpGraph("resize/size", images, Resize({.height = 7, .width = 17})),
      OpGraph("resize/height", floats, Resize({.height = 5})),
      OpGraph("resize/width", floats, Resize({.width = 20})),
      OpGraph("resize/factor", floats, Resize({.enlarge = 2, .shrink = 3})),
      OpGraph(
          "resize/nearest", images,
          Resize(
              {.enlarge = 3, .shrink = 2, .method = Interpolation::kNearest})),
      OpGraph("resize/bilinear", floats,
              Resize({.shrink = 2, .method = Interpolation::kBilinear})),
      OpGraph("resize/no_antialias", floats,
              Resize({.shrink = 2, .antialias = false})),
      OpGraph("resize/mirror_edges", floats,
              Resize({.shrink = 2, .mirror_edges = true})),
      OpGraph("resize/u16", Images(root + "/deep", {.dtype = DType::kU16}),
              Resize({.enlarge = 2})),
      OpGraph("transpose", images, Transpose()),
      OpGraph("transpose/axes", images, Transpose({.axes = {2, 0, 1}})),
      OpGraph("reshape", images, Reshape()),
      OpGraph("reshape/keep", images, Reshape({.keep = 1})),
      OpGraph("reshape/shape", images, Reshape({.shape = {kAny, 3, 1}})),
      OpGraph("squeeze", Images(root + "/images", {.channels = 1}),
              Squeeze({})),
      OpGraph("squeeze/axis", images.Map("image", CenterCrop({.length = 1})),
              Squeeze({.axis = 0})),
      OpGraph("pad/axis", images, Pad({.axis = -2, .after = 2, .value = 9})),
      OpGraph("slice/axis", images,
              Slice({.axis = -2, .begin = -6, .end = -1})),
  };
}

std::vector<FrozenGraph> NumberOpGraphs() {
  const Dataset floats = Floats(6);
  const Dataset ids = Ids(6);
  // Exact in f32, so that rounding to integers is the same on any processor.
  const Dataset wide = floats.Map("x", Scale({.multiply = 16384}));
  std::vector<FrozenGraph> graphs = {
      OpGraph("cast/rounds", wide, Cast({.to = DType::kI32})),
      OpGraph("cast/saturate", wide,
              Cast({.to = DType::kU8, .saturate = true})),
      OpGraph("scale", ids,
              Scale({.multiply = 1.0F / 3, .divide = 0.7F, .add = -1e-3F / 7})),
      OpGraph("one_hot", ids, OneHot()),
      OpGraph("one_hot/classes", ids, OneHot({.classes = 9})),
      OpGraph("pad", floats, Pad({.before = 2, .after = 1, .value = 1.0 / 3})),
      OpGraph("pad/multiple", ids, Pad({.multiple = 8})),
      OpGraph("pad/to", ids, Pad({.to = 20, .value = 6})),
      OpGraph("slice", floats, Slice({.begin = 2, .end = 11})),
      OpGraph("slice/to_end", ids, Slice({.begin = 1})),
      OpGraph("shift_targets", ids, ShiftTargets(), {.into = {"ids", "next"}}),
      OpGraph("shift_targets/start", floats, ShiftTargets({.start = 1.0 / 3}),
              {.into = {"x", "next"}}),
  };
  const std::pair<std::string, DType> types[] = {
      {"u8", DType::kU8},   {"i8", DType::kI8},   {"u16", DType::kU16},
      {"i16", DType::kI16}, {"u32", DType::kU32}, {"i32", DType::kI32},
      {"u64", DType::kU64}, {"i64", DType::kI64}, {"f32", DType::kF32}};
  for (const auto& [name, dtype] : types) {
    graphs.push_back(OpGraph("cast/" + name, ids, Cast({.to = dtype})));
  }
  return graphs;
}

std::vector<FrozenGraph> TextOpGraphs(const std::string& root) {
  const Dataset lines = ReadLines(root + "/lines.txt", {.drop_blank = true});
  const auto encode = [&](const std::string& name,
                          const FitVocabularyOptions& options) -> FrozenGraph {
    const absl::StatusOr<Vocabulary> fitted =
        FitVocabulary(lines, "text", options);
    if (!fitted.ok()) return {name, Dataset(fitted.status())};
    return {name, lines.Map("text", Encode(*fitted), {.into = "ids"})
                      .Map("ids", Decode(*fitted), {.into = "decoded"})
                      .Shuffle()
                      .Batch(3)};
  };
  const auto characters = [](Normalization normalization) {
    return FitVocabularyOptions{
        .vocabulary = {TokenUnit::kCharacter, normalization}};
  };
  const VocabularyOptions words = {.unit = TokenUnit::kWord, .unknown = true};
  const TempFolder folder;
  const TokenizerPtr subwords =
      LoadSentencePiece(
          folder.Write("model",
                       SentencePieceBytes({"▁", "a", "e", "t", "he", "▁the"})))
          .value();
  const Dataset texts =
      FromVector(std::vector<std::string>{"the tea", "", "a hat", "he ate",
                                          "eat the zeta"},
                 {.field = "a"});
  return {
      OpGraph("tokenize", texts, Tokenize(subwords)),
      OpGraph(
          "tokenize/labels", Zip({texts, texts.Rename("a", "b")}),
          Tokenize(
              subwords,
              {.start = {1}, .end = {3, 2}, .labels = true, .ignored_id = -1})),
      OpGraph("tokenize/cache_words", texts,
              Tokenize(subwords, {.cache_words = true})),
      encode("encode/whole", {}),
      encode("encode/characters", characters(Normalization::kNone)),
      encode("encode/nfc", characters(Normalization::kNfc)),
      encode("encode/nfkc", characters(Normalization::kNfkc)),
      encode("encode/nfkc_case_fold", characters(Normalization::kNfkcCaseFold)),
      encode("encode/pad_blank", {.vocabulary = {.unit = TokenUnit::kWord,
                                                 .pad = true,
                                                 .blank = true}}),
      encode("encode/min_count", {.vocabulary = words, .min_count = 2}),
      encode("encode/max_size", {.vocabulary = words, .max_size = 4}),
  };
}

}  // namespace

std::vector<FrozenGraph> OpGraphs(const std::string& root) {
  return Together({AudioOpGraphs(root), SpeechOpGraphs(root),
                   ImageOpGraphs(root), NumberOpGraphs(), TextOpGraphs(root)});
}

}  // namespace shapeline::testing
