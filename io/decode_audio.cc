#include "shapeline/io/decode_audio.h"

#include <algorithm>
#include <iomanip>
#include <numeric>
#include <vector>

#include "shapeline/io/internal/audio/audio_file.h"
#include "shapeline/io/internal/audio/audio_segment.h"
#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/identities.h"
#include "shapeline/ops/internal/resampler.h"
#include "shapeline/pipeline/internal/interface/ops.h"

namespace shapeline {
namespace internal {
namespace {

class DecodeAudioKernel final : public WindowKernel {
 public:
  DecodeAudioKernel(const DecodeAudioOptions& options, size_t inputs)
      : options_(options), inputs_(inputs) {}

  absl::Status Measure(KernelCall& call, Counts& counts) override {
    SL_RETURN_IF_ERROR(Open(call));
    SL_ASSIGN_OR_RETURN(const int64_t samples, Checked(file_->Measure()));
    SL_ASSIGN_OR_RETURN(const int64_t kept, segment_.Within(samples));
    const Shape extents = ExtentsOf(kept);
    if (extents[0] >
        options_.limits.samples / (keeps_channels() ? extents[1] : 1)) {
      return OverLimit(Cat("from its ", file_->rate(), " Hz it would grow to ",
                           extents, " samples"),
                       options_.limits.samples, "samples");
    }
    call.SetExtents(0, extents);
    counts.Add("files resampled", file_->rate() != options_.rate ? 1 : 0);
    counts.Add("files reduced to one channel",
               !keeps_channels() && file_->channels() > 1 ? 1 : 0);
    counts.Add("segments cut at the end of their file",
               segment_.count != kUnbounded && kept < segment_.count ? 1 : 0);
    return absl::OkStatus();
  }

  absl::Status Run(KernelCall& call) override {
    const MutableTensorRef out = call.output(0);
    SL_RETURN_IF_ERROR(Open(call));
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

  bool Seeks() const override { return ReadsInPlace(); }
  bool ReadsSegment() const override {
    return inputs_.size() > 1 || options_.duration.has_value();
  }

 private:
  bool keeps_channels() const {
    return options_.channels == ChannelPolicy::kKeep;
  }

  bool ReadsInPlace() const {
    return file_->exact() && file_->rate() == options_.rate;
  }

  absl::Status Open(const KernelCall& call) {
    for (int i = 0; i < std::ssize(inputs_); ++i) inputs_[i] = call.input(i);
    return Open();
  }

  // The last file stays open, since its frames often come one after another.
  absl::Status Open() {
    const std::string& path = inputs_[0].As<std::string>()();
    if (file_ == nullptr || path != path_) {
      file_.reset();
      SL_ASSIGN_OR_RETURN(auto file, AudioFile::Open(path, options_.limits));
      SL_RETURN_IF_ERROR(CheckPolicies(*file));
      file_ = std::move(file);
      path_ = path;
    }
    SL_ASSIGN_OR_RETURN(
        segment_,
        AudioSegment::From(options_, absl::MakeSpan(inputs_).subspan(1),
                           file_->rate()));
    return absl::OkStatus();
  }

  absl::Status CheckPolicies(const AudioFile& file) const {
    if (file.rate() != options_.rate && !options_.resample) {
      return BadData("expected ", options_.rate, " Hz, but found ", file.rate(),
                     " Hz; set `resample`");
    }
    if (options_.channels == ChannelPolicy::kMono && file.channels() != 1) {
      return BadData("expected 1 channel, but found ", file.channels(),
                     "; set `channels` to kMix, kPick or kKeep");
    }
    if (options_.channel >= file.channels()) {
      return BadData("expected a channel ", options_.channel,
                     ", counting from 0, but found only ", file.channels());
    }
    return absl::OkStatus();
  }

  // After an error the file's decoder may be out of step.
  absl::StatusOr<int64_t> Checked(absl::StatusOr<int64_t> result) {
    if (!result.ok()) file_.reset();
    return result;
  }

  // From a number of samples at the file's rate.
  Shape ExtentsOf(int64_t samples) const {
    Shape extents = {ResampledLength(file_->rate(), options_.rate)(samples)};
    if (keeps_channels()) extents.push_back(file_->channels());
    return extents;
  }

  absl::Status ReadInPlace(const Shape& planned, int64_t first,
                           const MutableTensorRef& out) {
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
  std::string path_;
  std::unique_ptr<AudioFile> file_;
  AudioSegment segment_;
  std::vector<float> interleaved_;
  Tensor native_;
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
    return text + ')';
  }

  OpTraits traits() const override {
    return WithIdentity(IdentityOf(options_), {.inputs = kAny,
                                               .sizing = Sizing::kMeasured,
                                               .opens_path = true,
                                               .version = "1",
                                               .revision = 3});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(inputs[0].Expect(DType::kString, {}));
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
