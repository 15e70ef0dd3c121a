// Part of the loader state's format: never reword these. See identities.h.
#include "shapeline/ops/internal/identities.h"

#include <limits>

#include "absl/strings/str_format.h"
#include "shapeline/base/hash.h"

namespace shapeline::internal {
namespace {

namespace id = identity_text;

std::string ScalesItem(const std::vector<int64_t>& scales) {
  return id::If(!scales.empty(), "scales=" + id::Listed(scales, ":"));
}

// It hashes version 1 of the vocabulary's stored form.
OpIdentity VocabularyIdentity(const char* name, const Vocabulary& vocabulary) {
  const uint64_t hash = HashOf(vocabulary.Serialize());
  return {absl::StrFormat("%s(%d tokens, %08x)", name, vocabulary.size(),
                          hash >> 32),
          absl::StrFormat("vocabulary=%016x", hash)};
}

}  // namespace

OpIdentity IdentityOf(const AddNoiseOptions& options) {
  const auto& [min_snr, max_snr, fast_generator] = options;
  return {"AddNoise(" + id::Rounded(min_snr) + " to " + id::Rounded(max_snr) +
              (fast_generator ? " dB, fast_generator)" : " dB)"),
          id::Options({id::ExactItem("min_snr", min_snr, 5.0),
                       id::ExactItem("max_snr", max_snr, 20.0)})};
}

OpIdentity IdentityOf(const CastOptions& options) {
  const auto& [to, saturate] = options;
  return {id::Call("Cast",
                   {"to=" + id::TypeName(to), id::If(saturate, "saturate")})};
}

OpIdentity IdentityOf(const FrameOptions& options) {
  const auto& [length, hop, tail] = options;
  return {id::Call("Frame", {id::Integer("length", length),
                             id::Integer("hop", hop != 0 ? hop : length),
                             id::If(tail == Tail::kPad, "tail=pad")})};
}

OpIdentity IdentityOf(const KaldiFbankOptions& options) {
  const auto& [bins, window, hop, low, preemphasis, window_type, definition,
               allow_empty_filters] = options;
  const auto& [sample_scale, dither, snip_edges, high] = definition;
  return {id::Call("KaldiFbank",
                   {id::Integer("bins", bins), id::Integer("window", window, 0),
                    id::Integer("hop", hop, 0), id::ExactItem("low", low, 20.0),
                    id::ExactItem("high", high, 0.0),
                    id::ExactItem("preemphasis", preemphasis, 0.97F),
                    id::If(window_type == FbankWindow::kHamming, "hamming"),
                    id::If(window_type == FbankWindow::kHann, "hann"),
                    id::ExactItem("sample_scale", sample_scale, 32768.0F),
                    id::ExactItem("dither", dither, 0.0F),
                    id::If(!snip_edges, "snip_edges=0")})};
}

OpIdentity IdentityOf(const LogMelOptions& options) {
  const auto& [bins, window, hop, fft, low, high, offset, center, definition,
               magnitude, allow_empty_filters] = options;
  const auto& [scale, unit_area, reflect] = definition;
  return {id::Call(
              "LogMel",
              {id::Integer("bins", bins), id::Integer("window", window, 0),
               id::Integer("hop", hop, 0), id::Integer("fft", fft, 0),
               id::RoundedItem("low", low, 0), id::RoundedItem("high", high, 0),
               id::RoundedItem("offset", offset, 1e-6F),
               id::If(!center, "center=0"),
               id::If(scale == MelScale::kSlaney, "slaney"),
               id::If(unit_area, "unit_area"), id::If(reflect, "reflect"),
               id::If(magnitude, "magnitude")}),
          id::Options({id::ExactItem("low", low, 0.0),
                       id::ExactItem("high", high, 0.0),
                       id::ExactItem("offset", offset, 1e-6F)})};
}

OpIdentity IdentityOf(const NormalizeOptions& options) {
  const auto& [per_feature, epsilon] = options;
  return {id::Call("Normalize", {id::If(per_feature, "per_feature"),
                                 id::RoundedItem("epsilon", epsilon)}),
          id::ExactItem("epsilon", epsilon, 1e-8F)};
}

OpIdentity IdentityOf(const OneHotOptions& options) {
  const auto& [classes] = options;
  return {id::Call("OneHot", {id::Integer("classes", classes, 0)})};
}

OpIdentity IdentityOf(const PadOptions& options) {
  const auto& [axis, before, after, multiple, to, value] = options;
  return {
      id::Call(
          "Pad",
          {id::Integer("axis", axis, 0), id::Integer("before", before, 0),
           id::Integer("after", after, 0), id::Integer("multiple", multiple, 1),
           id::Integer("to", to, 0), id::RoundedItem("value", value, 0)}),
      id::ExactItem("value", value, 0.0)};
}

OpIdentity IdentityOf(const RandomFlipOptions& options) {
  const auto& [horizontal, vertical] = options;
  return {id::Call("RandomFlip", {id::If(horizontal, "horizontal"),
                                  id::If(vertical, "vertical")})};
}

OpIdentity IdentityOf(const RandomGainOptions& options) {
  const auto& [min_db, max_db] = options;
  return {id::Call("RandomGain", {id::Exact(min_db), id::Exact(max_db)})};
}

OpIdentity IdentityOf(const RandomResizedCropOptions& options) {
  const auto& [height, width, min_area, max_area, min_aspect, max_aspect,
               methods, scales] = options;
  std::vector<int> numbers;
  numbers.reserve(methods.size());
  for (const Interpolation method : methods)
    numbers.push_back(static_cast<int>(method));
  return {id::Call("RandomResizedCrop",
                   {id::Integer("height", height), id::Integer("width", width),
                    id::ExactItem("min_area", min_area, 0.08),
                    id::ExactItem("max_area", max_area, 1.0),
                    id::ExactItem("min_aspect", min_aspect, 0.75),
                    id::ExactItem("max_aspect", max_aspect, 4.0 / 3)}),
          id::Options(
              {id::If(!methods.empty(), "methods=" + id::Listed(numbers, ":")),
               ScalesItem(scales)})};
}

OpIdentity IdentityOf(const RandomSpeedOptions& options) {
  const auto& [factors] = options;
  std::vector<std::string> rounded;
  std::vector<std::string> exact;
  for (const double factor : factors) {
    rounded.push_back(id::Rounded(factor));
    exact.push_back(id::Exact(factor));
  }
  return {id::Call("RandomSpeed", rounded),
          id::If(factors != std::vector{0.9, 1.0, 1.1},
                 "factors=" + id::Joined(exact, ","))};
}

OpIdentity IdentityOf(const ResampleOptions& options) {
  const auto& [rate] = options;
  return {id::Call("Resample", {id::Integer("rate", rate)})};
}

OpIdentity IdentityOf(const ReshapeOptions& options) {
  const auto& [keep, shape] = options;
  return {id::Call("Reshape", {id::Integer("keep", keep, 0),
                               "shape=" + id::ShapeText(shape)})};
}

OpIdentity IdentityOf(const ResizeOptions& options) {
  const auto& [height, width, enlarge, shrink, method, antialias,
               mirror_edges] = options;
  return {id::Call(
      "Resize",
      {id::Integer("height", height, 0), id::Integer("width", width, 0),
       id::Integer("enlarge", enlarge, 1), id::Integer("shrink", shrink, 1),
       id::If(method == Interpolation::kNearest, "nearest"),
       id::If(method == Interpolation::kBilinear, "bilinear"),
       id::If(method == Interpolation::kBicubic, "bicubic"),
       id::If(!antialias, "antialias=false"),
       id::If(mirror_edges, "mirror_edges")})};
}

OpIdentity IdentityOf(const ReverberateOptions& options) {
  const auto& [align, keep_power] = options;
  return {id::Call("Reverberate", {id::If(!align, "align=0"),
                                   id::If(!keep_power, "keep_power=0")})};
}

OpIdentity IdentityOf(const ScaleOptions& options) {
  const auto& [multiply, divide, add] = options;
  return {id::Call("Scale", {id::RoundedItem("multiply", multiply, 1),
                             id::RoundedItem("divide", divide, 1),
                             id::RoundedItem("add", add, 0)}),
          id::Options({id::ExactItem("multiply", multiply, 1.0F),
                       id::ExactItem("divide", divide, 1.0F),
                       id::ExactItem("add", add, 0.0F)})};
}

OpIdentity IdentityOf(const ShiftTargetsOptions& options) {
  const auto& [start] = options;
  if (!start) return {"ShiftTargets()"};
  return {id::Call("ShiftTargets", {id::RoundedItem("start", *start)}),
          "start=" + id::Exact(*start)};
}

OpIdentity IdentityOf(const SliceOptions& options) {
  const auto& [axis, begin, end] = options;
  return {id::Call(
      "Slice", {id::Integer("axis", axis, 0), id::Integer("begin", begin, 0),
                id::Integer("end", end, std::numeric_limits<int64_t>::max())})};
}

OpIdentity IdentityOf(const SpecAugmentOptions& options) {
  const auto& [bin_masks, max_bins, frame_masks, max_frames, max_frame_share,
               value] = options;
  return {
      id::Call("SpecAugment",
               {id::Integer("bins", bin_masks) + 'x' + std::to_string(max_bins),
                id::Integer("frames", frame_masks) + 'x' +
                    std::to_string(max_frames),
                id::RoundedItem("max_frame_share", max_frame_share),
                id::RoundedItem("value", value, 0)}),
      id::Options({id::ExactItem("max_frame_share", max_frame_share, 0.2),
                   id::ExactItem("value", value, 0.0F)})};
}

OpIdentity IdentityOf(const SqueezeOptions& options) {
  const auto& [axis] = options;
  return {id::Call("Squeeze", {id::Integer("axis", axis)})};
}

OpIdentity IdentityOf(const StackOptions& options) {
  const auto& [axis] = options;
  return {id::Call("Stack", {id::Integer("axis", axis)})};
}

OpIdentity IdentityOf(const Statistics& statistics) {
  const auto& [mean, stddev, count] = statistics;
  uint64_t hash = 0;
  for (const std::vector<double>* values : {&mean, &stddev}) {
    // The kernel computes in f32.
    for (const double value : *values)
      hash = HashOf(hash, id::Exact(static_cast<float>(value)));
  }
  // Later draws do not depend on how a machine rounded the fit.
  return {id::Call("Standardize", {id::Integer("features", std::ssize(mean))}),
          absl::StrFormat("statistics=%016x", hash)};
}

OpIdentity IdentityOf(const StftOptions& options) {
  const auto& [window, hop, fft, center, reflect, spectrum] = options;
  return {
      id::Call("Stft", {id::Integer("window", window, 0),
                        id::Integer("hop", hop, 0), id::Integer("fft", fft, 0),
                        id::If(!center, "center=0"), id::If(reflect, "reflect"),
                        id::If(spectrum == Spectrum::kPower, "power"),
                        id::If(spectrum == Spectrum::kComplex, "complex")})};
}

OpIdentity IdentityOf(const TransposeOptions& options) {
  const auto& [axes] = options;
  return {id::Call("Transpose", {id::Listed(axes, ", ")})};
}

OpIdentity IdentityOf(const TrimToMultipleOptions& options) {
  const auto& [multiple, scales, axes, slack] = options;
  return {
      id::Call("TrimToMultiple",
               {id::Integer("multiple", multiple, 1), ScalesItem(scales),
                id::Integer("axes", axes, 2), id::Integer("slack", slack, 0)})};
}

OpIdentity IdentityOf(const WhisperLogMelOptions& options) {
  const auto& [bins, seconds] = options;
  return {id::Call("WhisperLogMel", {id::Integer("bins", bins),
                                     id::Integer("seconds", seconds, 30)})};
}

OpIdentity CropIdentity(const CropOptions& options, bool random) {
  const auto& [height, width, length, scales, undersized, true_lengths] =
      options;
  return {id::Call(random ? "PairedRandomCrop" : "CenterCrop",
                   {length != 0 ? id::Integer("size", length)
                                : id::Integer("size", height) + 'x' +
                                      std::to_string(width),
                    ScalesItem(scales),
                    id::If(undersized == Undersized::kDrop, "undersized=drop"),
                    id::If(undersized == Undersized::kPad, "undersized=pad")}),
          id::If(true_lengths, "true_lengths")};
}

OpIdentity DecodeIdentity(const Vocabulary& vocabulary) {
  return VocabularyIdentity("Decode", vocabulary);
}

OpIdentity EncodeIdentity(const Vocabulary& vocabulary) {
  return VocabularyIdentity("Encode", vocabulary);
}

OpIdentity RandomRotate90Identity() { return {"RandomRotate90"}; }

OpIdentity TokenizeIdentity(const Tokenizer& tokenizer,
                            const TokenizeOptions& options) {
  const auto& [start, end, labels, ignored_id, cache_words] = options;
  return {id::Call("Tokenize",
                   {id::Integer("size", tokenizer.size()),
                    id::If(!start.empty(), "start=" + id::Listed(start, ":")),
                    id::If(!end.empty(), "end=" + id::Listed(end, ":")),
                    id::If(labels, id::Integer("ignore", ignored_id)),
                    id::If(cache_words, "cache_words")}),
          absl::StrFormat("tokenizer=%016x", HashOf(tokenizer.fingerprint()))};
}

std::string SometimesIdentity(double probability, const Op& op) {
  const std::string identity = op.traits().identity;
  return id::Call("Sometimes", {id::Exact(probability),
                                identity.empty() ? op.Describe() : identity});
}

}  // namespace shapeline::internal
