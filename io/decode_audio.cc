#include "shapeline/io/decode_audio.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <numeric>
#include <vector>

#include "shapeline/io/internal/audio/audio_file.h"
#include "shapeline/io/internal/audio/audio_segment.h"
#include "shapeline/io/internal/decoder_input.h"
#include "shapeline/io/internal/facts/header_facts.h"
#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/identities.h"
#include "shapeline/ops/internal/audio/resampler.h"
#include "shapeline/pipeline/internal/interface/ops.h"
#include "shapeline/storage/internal/walker.h"

namespace shapeline {
namespace internal {
namespace {

class DecodeAudioKernel final : public WindowKernel {
 public:
  DecodeAudioKernel(const DecodeAudioOptions& options, size_t inputs)
      : options_(options), inputs_(inputs) {}

  absl::Status Measure(KernelCall& call, Counts& counts) override {
    TakeInputs(call);
    if (options_.trust_duration) return MeasureStated(call);
    SL_ASSIGN_OR_RETURN(const AudioFacts file, FindOrMeasure(counts));
    SL_ASSIGN_OR_RETURN(const int64_t kept, segment_.Within(file.info.samples));
    SL_RETURN_IF_ERROR(CheckGrowth(ExtentsOf(kept)));
    call.SetExtents(0, ExtentsOf(kept));
    seeks_ = file.exact && rate_ == options_.rate;
    CountConversions(counts);
    counts.Add("segments cut at the end of their file",
               segment_.count != kUnbounded && kept < segment_.count ? 1 : 0);
    return absl::OkStatus();
  }

  absl::Status Run(KernelCall& call) override {
    const MutableTensorRef out = call.output(0);
    TakeInputs(call);
    SL_RETURN_IF_ERROR(Open());
    if (options_.trust_duration) return ReadStated(out);
    if (ReadsInPlace()) return ReadInPlace(out.shape, 0, out);
    // The plan bounds the length, so the file need not be measured again.
    Shape native = ExtentsOf(0);
    native[0] = std::min(
        segment_.count,
        ResampledLength(options_.rate, file_->rate())(out.shape[0]) + 1);
    if (file_->exact()) {
      SL_ASSIGN_OR_RETURN(native[0], segment_.Within(file_->stated_samples()));
      SL_RETURN_IF_ERROR(CheckUnchanged(out.shape, ExtentsOf(native[0])));
    }
    native_.Reset(DType::kF32, native);
    SL_ASSIGN_OR_RETURN(const int64_t got, Read(0, native_.ref()));
    SL_RETURN_IF_ERROR(CheckUnchanged(out.shape, ExtentsOf(got)));
    const TensorRef samples = Rows(native_.ref(), 0, got);
    if (file_->rate() != options_.rate) {
      return ResampleInto(samples, file_->rate(), out, options_.rate);
    }
    Copy(samples, out);
    return absl::OkStatus();
  }

  absl::StatusOr<bool> FillWindow(const WindowCall& call, const Window& window,
                                  const MutableTensorRef& out) override {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      SL_ASSIGN_OR_RETURN(inputs_[i], call.inputs(i).Get());
    }
    SL_RETURN_IF_ERROR(Open());
    if (!ReadsInPlace() || !IsDenseCorner(window.extents, call.extents) ||
        !IsDenseCorner(window.extents, out.shape)) {
      return false;
    }
    SL_RETURN_IF_ERROR(ReadInPlace(call.extents, window.origin[0],
                                   Rows(out, 0, window.extents[0])));
    return true;
  }

  bool Seeks() const override { return seeks_; }
  bool ReadsSegment() const override {
    return inputs_.size() == 3 || options_.duration.has_value();
  }
  bool MeasuresFile() const override { return !options_.trust_duration; }

  void CountLoaded(Counts& counts) const override {
    if (!options_.trust_duration) return;
    CountConversions(counts);
    counts.Add("files padded to their stated duration", surplus_ < 0 ? 1 : 0);
    counts.Add("files cut to their stated duration", surplus_ > 0 ? 1 : 0);
  }

 private:
  bool keeps_channels() const {
    return options_.channels == ChannelPolicy::kKeep;
  }

  absl::Span<const TensorRef> times() const {
    return absl::MakeConstSpan(inputs_).subspan(1);
  }

  bool ReadsInPlace() const { return file_->exact() && rate_ == options_.rate; }

  void TakeInputs(const KernelCall& call) {
    for (int i = 0; i < std::ssize(inputs_); ++i) inputs_[i] = call.input(i);
  }

  // The last file stays open, since its frames often come one after another.
  absl::Status Open() {
    if (file_ == nullptr || !path_.Is(inputs_[0])) {
      file_.reset();
      SL_ASSIGN_OR_RETURN(auto bytes, OpenInput(inputs_[0]));
      SL_ASSIGN_OR_RETURN(file_,
                          AudioFile::Open(std::move(bytes), options_.limits));
      path_.Set(inputs_[0]);
    }
    return SetFormat(file_->rate(), file_->channels());
  }

  // Checks the file's against the options, and finds the segment.
  absl::Status SetFormat(int rate, int channels) {
    if (rate != options_.rate && !options_.resample) {
      return BadData("expected ", options_.rate, " Hz, but found ", rate,
                     " Hz; set `resample`");
    }
    if (options_.channels == ChannelPolicy::kMono && channels != 1) {
      return BadData("expected 1 channel, but found ", channels,
                     "; set `channels` to kMix, kPick or kKeep");
    }
    if (options_.channel >= channels) {
      return BadData("expected a channel ", options_.channel,
                     ", counting from 0, but found only ", channels);
    }
    rate_ = rate;
    channels_ = channels;
    SL_ASSIGN_OR_RETURN(segment_, AudioSegment::From(options_, times(), rate));
    return absl::OkStatus();
  }

  absl::StatusOr<AudioFacts> FindOrMeasure(Counts& counts) {
    if (const auto facts =
            FindFactsOf<AudioFacts>(inputs_[0], options_.limits, counts)) {
      SL_RETURN_IF_ERROR(SetFormat(facts->info.rate, facts->info.channels));
      return *facts;
    }
    SL_RETURN_IF_ERROR(Open());
    SL_ASSIGN_OR_RETURN(const int64_t samples, Checked(file_->Measure()));
    return AudioFacts{{rate_, channels_, samples}, file_->exact()};
  }

  absl::Status CheckGrowth(const Shape& extents) const {
    if (extents[0] <=
        options_.limits.samples / (keeps_channels() ? extents[1] : 1)) {
      return absl::OkStatus();
    }
    return OverLimit(
        Cat("from its ", rate_, " Hz it would grow to ", extents, " samples"),
        options_.limits.samples, "samples");
  }

  void CountConversions(Counts& counts) const {
    counts.Add("files resampled", rate_ != options_.rate ? 1 : 0);
    counts.Add("files reduced to one channel",
               !keeps_channels() && channels_ > 1 ? 1 : 0);
  }

  absl::Status MeasureStated(KernelCall& call) {
    SL_ASSIGN_OR_RETURN(const int64_t samples,
                        StatedSamples(options_, times()));
    if (samples > options_.limits.samples) {
      return OverLimit(Cat("its stated duration is ", samples, " samples"),
                       options_.limits.samples, "samples");
    }
    call.SetExtents(0, {samples});
    // A wrong guess costs only time.
    const std::string* path = PathOf(inputs_[0]);
    seeks_ = path == nullptr || !HasExtension(*path, lossy_extensions_);
    return absl::OkStatus();
  }

  // Does the checks that Open has left out. Returns how many of the record's
  // samples the file has, at its own rate.
  absl::StatusOr<int64_t> CheckStated(int64_t planned) {
    const double stated = static_cast<double>(planned) / options_.rate;
    const double slack =
        options_.tolerance + 1.0 / std::min(rate_, options_.rate);
    const int64_t most = std::min<int64_t>(
        segment_.count, std::llround((stated + slack) * rate_));
    SL_ASSIGN_OR_RETURN(const int64_t samples,
                        Checked(file_->Measure(segment_.first, most)));
    SL_ASSIGN_OR_RETURN(const int64_t kept, segment_.Within(samples));
    const double found = static_cast<double>(kept) / rate_;
    if (std::abs(found - stated) > slack) {
      return BadData("its stated duration is ", stated, " s, but the file has ",
                     found, " s",
                     segment_.first > 0 ? " from the segment's start on" : "",
                     "; correct the duration, or raise `tolerance`");
    }
    SL_RETURN_IF_ERROR(CheckGrowth(ExtentsOf(kept)));
    surplus_ = ExtentsOf(kept)[0] - planned;
    return kept;
  }

  absl::Status ReadStated(const MutableTensorRef& out) {
    SL_ASSIGN_OR_RETURN(const int64_t kept, CheckStated(out.shape[0]));
    if (rate_ == options_.rate) return ReadPadded(0, kept, out);
    native_.Reset(DType::kF32, {kept});
    SL_RETURN_IF_ERROR(ReadPadded(0, kept, native_.ref()));
    resampled_.Reset(DType::kF32, ExtentsOf(kept));
    SL_RETURN_IF_ERROR(
        ResampleInto(native_.ref(), rate_, resampled_.ref(), options_.rate));
    const int64_t present = std::min(resampled_.shape()[0], out.shape[0]);
    Copy(Rows(resampled_.ref(), 0, present), Rows(out, 0, present));
    ZeroFrom(present, out);
    return absl::OkStatus();
  }

  // As Read, with zeros from the segment's sample `end` on.
  absl::Status ReadPadded(int64_t first, int64_t end,
                          const MutableTensorRef& out) {
    const int64_t present = std::clamp<int64_t>(end - first, 0, out.shape[0]);
    SL_ASSIGN_OR_RETURN(const int64_t got, Read(first, Rows(out, 0, present)));
    ZeroFrom(present, out);
    return CheckUnchanged({present}, {got});
  }

  static void ZeroFrom(int64_t first, const MutableTensorRef& out) {
    auto* samples = reinterpret_cast<float*>(out.data);
    std::fill(samples + first, samples + out.shape[0], 0.0F);
  }

  // After an error the file's decoder may be out of step.
  absl::StatusOr<int64_t> Checked(absl::StatusOr<int64_t> result) {
    if (!result.ok()) file_.reset();
    return result;
  }

  // From a number of samples at the file's rate.
  Shape ExtentsOf(int64_t samples) const {
    Shape extents = {ResampledLength(rate_, options_.rate)(samples)};
    if (keeps_channels()) extents.push_back(channels_);
    return extents;
  }

  absl::Status ReadInPlace(const Shape& planned, int64_t first,
                           const MutableTensorRef& out) {
    if (options_.trust_duration) {
      SL_ASSIGN_OR_RETURN(const int64_t end, CheckStated(planned[0]));
      return ReadPadded(first, end, out);
    }
    SL_ASSIGN_OR_RETURN(const int64_t kept,
                        segment_.Within(file_->stated_samples()));
    SL_RETURN_IF_ERROR(CheckUnchanged(planned, ExtentsOf(kept)));
    return Read(first, out).status();
  }

  // Fills `out` from the segment's sample `first` on, at the file's rate, and
  // returns how far.
  absl::StatusOr<int64_t> Read(int64_t first, const MutableTensorRef& out) {
    const int channels = file_->channels();
    const bool direct = channels == 1 || keeps_channels();
    auto* samples = reinterpret_cast<float*>(out.data);
    if (!direct) interleaved_.resize(out.shape[0] * channels);
    SL_ASSIGN_OR_RETURN(
        const int64_t got,
        Checked(file_->Read(segment_.first + first, out.shape[0],
                            direct ? samples : interleaved_.data())));
    for (int64_t i = 0; !direct && i < got; ++i) {
      const float* frame = &interleaved_[i * channels];
      samples[i] = options_.channels == ChannelPolicy::kPick
                       ? frame[options_.channel]
                       : std::accumulate(frame, frame + channels, 0.0F) /
                             static_cast<float>(channels);
    }
    return got;
  }

  DecodeAudioOptions options_;
  std::vector<TensorRef> inputs_;
  const std::vector<std::string> lossy_extensions_ = {
      "mp3", "ogg", "opus", "m4a", "mp4", "aac", "webm"};
  LastPath path_;
  std::unique_ptr<AudioFile> file_;
  // Of the current record, whose file may be known only from a sidecar.
  int rate_ = 0;
  int channels_ = 0;
  AudioSegment segment_;
  bool seeks_ = false;
  int64_t surplus_ = 0;  // Its samples beyond the stated duration.
  std::vector<float> interleaved_;
  Tensor native_;
  Tensor resampled_;
};

class DecodeAudioOp final : public Op {
 public:
  explicit DecodeAudioOp(const DecodeAudioOptions& options)
      : options_(options) {}

  std::string Describe() const override {
    std::string text = Cat("DecodeAudio(rate=", options_.rate);
    if (options_.resample) text += ", resample";
    if (options_.channels == ChannelPolicy::kMix) text += ", channels=mix";
    if (options_.channels == ChannelPolicy::kKeep) text += ", channels=keep";
    if (options_.channels == ChannelPolicy::kPick) {
      text += Cat(", channel=", options_.channel);
    }
    const auto seconds = [](double time) {
      return Cat(std::setprecision(15), time);
    };
    if (options_.start > 0) text += ", start=" + seconds(options_.start);
    if (options_.duration) text += ", duration=" + seconds(*options_.duration);
    if (options_.ends) text += ", ends";
    if (options_.overrun != DecodeAudioOptions().overrun) {
      text += ", overrun=" + seconds(options_.overrun);
    }
    if (options_.trust_duration) {
      text += ", trust_duration, tolerance=" + seconds(options_.tolerance);
    }
    return text + ')';
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(options_), {.inputs = kAny,
                                               .sizing = Sizing::kMeasured,
                                               .opens_path = true,
                                               .version = "1",
                                               .revision = kAudioRevision,
                                               .takes_bytes = true});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(ExpectPathOrBytes(inputs[0]));
    SL_RETURN_IF_ERROR(CheckSegmentSpec(options_, inputs.subspan(1)));
    if (options_.rate < 1) {
      return Invalid("give the `rate`; ReadAudioInfo reads a file's");
    }
    if (options_.channel < 0 ||
        (options_.channel > 0 && options_.channels != ChannelPolicy::kPick)) {
      return Invalid("`channel` counts from 0, and needs ChannelPolicy::kPick");
    }
    FieldSpec audio = {.axes = {Axis::Variable("samples")},
                       .rate = options_.rate};
    if (options_.channels == ChannelPolicy::kKeep) {
      audio.axes.push_back(Axis::Variable("channels", 1));
    }
    return std::vector{audio};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> inputs) const override {
    return std::make_unique<DecodeAudioKernel>(options_, inputs.size());
  }

 private:
  DecodeAudioOptions options_;
};

}  // namespace
}  // namespace internal

OpPtr DecodeAudio(const DecodeAudioOptions& options) {
  return std::make_shared<internal::DecodeAudioOp>(options);
}

absl::StatusOr<AudioInfo> ReadAudioInfo(const std::string& path,
                                        const ReadLimits& limits) {
  return internal::NamingFile(path, [&]() -> absl::StatusOr<AudioInfo> {
    SL_ASSIGN_OR_RETURN(const auto file,
                        internal::AudioFile::Open(path, limits));
    SL_ASSIGN_OR_RETURN(const int64_t samples, file->Measure());
    return AudioInfo{file->rate(), file->channels(), samples};
  });
}

}  // namespace shapeline
