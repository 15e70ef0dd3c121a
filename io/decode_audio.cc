#include "shapeline/io/decode_audio.h"

#include <numeric>
#include <vector>

#include "shapeline/io/internal/audio_file.h"
#include "shapeline/ops/internal/resampler.h"
#include "shapeline/pipeline/internal/errors.h"
#include "shapeline/pipeline/internal/window_kernel.h"

namespace shapeline {
namespace internal {
namespace {

class DecodeAudioKernel final : public WindowKernel {
 public:
  explicit DecodeAudioKernel(const DecodeAudioOptions& options)
      : options_(options) {}

  absl::Status Measure(KernelCall& call, Counts& counts) override {
    SL_RETURN_IF_ERROR(Open(call.input(0)));
    SL_ASSIGN_OR_RETURN(const Shape extents, Extents());
    call.SetExtents(0, extents);
    counts.Add("files resampled", file_->rate() != options_.rate ? 1 : 0);
    counts.Add("files reduced to one channel",
               !keeps_channels() && file_->channels() > 1 ? 1 : 0);
    return absl::OkStatus();
  }

  absl::Status Run(KernelCall& call) override {
    const MutableTensorRef out = call.output(0);
    SL_RETURN_IF_ERROR(Open(call.input(0)));
    if (file_->rate() == options_.rate) {
      // Counting an inexact file again would decode it twice.
      if (file_->exact() || keeps_channels()) {
        SL_RETURN_IF_ERROR(CheckUnchanged(out.shape));
      }
      return Read(0, out);
    }
    SL_RETURN_IF_ERROR(CheckUnchanged(out.shape));
    Shape native = out.shape;
    SL_ASSIGN_OR_RETURN(native[0], file_->Samples());
    native_.Reset(DType::kF32, native);
    SL_RETURN_IF_ERROR(Read(0, native_.ref()));
    return ResampleInto(native_.ref(), file_->rate(), out, options_.rate);
  }

  absl::StatusOr<bool> FillWindow(const WindowCall& call, const Window& window,
                                  const MutableTensorRef& out) override {
    SL_ASSIGN_OR_RETURN(const TensorRef path,
                        call.input.Get(call.scratch, call.visit));
    SL_RETURN_IF_ERROR(Open(path));
    if (!file_->exact() || file_->rate() != options_.rate ||
        !IsDenseCorner(window.extents, call.extents) ||
        !IsDenseCorner(window.extents, out.shape)) {
      return false;
    }
    SL_RETURN_IF_ERROR(CheckUnchanged(call.extents));
    SL_RETURN_IF_ERROR(Read(window.origin[0], Rows(out, 0, window.extents[0])));
    return true;
  }

 private:
  bool keeps_channels() const {
    return options_.channels == ChannelPolicy::kKeep;
  }

  // The last file stays open, since its frames often come one after another.
  absl::Status Open(const TensorRef& path_tensor) {
    const std::string& path = path_tensor.As<std::string>()();
    if (file_ != nullptr && path == path_) return absl::OkStatus();
    file_.reset();
    SL_ASSIGN_OR_RETURN(auto file, AudioFile::Open(path));
    if (file->rate() != options_.rate && !options_.resample) {
      return BadData("expected ", options_.rate, " Hz, but found ",
                     file->rate(), " Hz; set `resample`");
    }
    if (options_.channels == ChannelPolicy::kMono && file->channels() != 1) {
      return BadData("expected 1 channel, but found ", file->channels(),
                     "; set `channels` to kMix, kPick or kKeep");
    }
    if (options_.channel >= file->channels()) {
      return BadData("expected a channel ", options_.channel,
                     ", counting from 0, but found only ", file->channels());
    }
    file_ = std::move(file);
    path_ = path;
    return absl::OkStatus();
  }

  absl::StatusOr<Shape> Extents() {
    SL_ASSIGN_OR_RETURN(const int64_t samples, file_->Samples());
    Shape extents = {ResampledLength(file_->rate(), options_.rate)(samples)};
    if (keeps_channels()) extents.push_back(file_->channels());
    return extents;
  }

  absl::Status CheckUnchanged(const Shape& planned) {
    SL_ASSIGN_OR_RETURN(const Shape found, Extents());
    if (found == planned) return absl::OkStatus();
    return BadData(
        "the file has changed since it was indexed: expected the "
        "extents ",
        planned, ", but found ", found);
  }

  // Fills `out` from sample `first` on, at the file's rate.
  absl::Status Read(int64_t first, const MutableTensorRef& out) {
    const int channels = file_->channels();
    const bool direct = channels == 1 || keeps_channels();
    auto* samples = reinterpret_cast<float*>(out.data);
    if (!direct) interleaved_.resize(out.shape[0] * channels);
    absl::Status status = file_->Read(
        first, out.shape[0], direct ? samples : interleaved_.data());
    if (!status.ok()) file_.reset();  // Its decoder may be out of step.
    if (!status.ok() || direct) return status;
    for (int64_t i = 0; i < out.shape[0]; ++i) {
      const float* frame = &interleaved_[i * channels];
      samples[i] = options_.channels == ChannelPolicy::kPick
                       ? frame[options_.channel]
                       : std::accumulate(frame, frame + channels, 0.0F) /
                             static_cast<float>(channels);
    }
    return absl::OkStatus();
  }

  DecodeAudioOptions options_;
  std::string path_;
  std::unique_ptr<AudioFile> file_;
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
    return text + ')';
  }

  OpTraits traits() const override {
    return {.sizing = Sizing::kMeasured, .version = "1"};
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(inputs[0].Expect(DType::kString, {}));
    if (options_.rate < 1) {
      return Invalid("give the `rate`; ReadAudioInfo tells a file's");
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
      absl::Span<const FieldSpec>) const override {
    return std::make_unique<DecodeAudioKernel>(options_);
  }

 private:
  DecodeAudioOptions options_;
};

absl::StatusOr<AudioInfo> ReadInfo(const std::string& path) {
  SL_ASSIGN_OR_RETURN(const auto file, AudioFile::Open(path));
  SL_ASSIGN_OR_RETURN(const int64_t samples, file->Samples());
  return AudioInfo{file->rate(), file->channels(), samples};
}

}  // namespace
}  // namespace internal

OpPtr DecodeAudio(const DecodeAudioOptions& options) {
  return std::make_shared<internal::DecodeAudioOp>(options);
}

absl::StatusOr<AudioInfo> ReadAudioInfo(const std::string& path) {
  absl::StatusOr<AudioInfo> info = internal::ReadInfo(path);
  if (info.ok()) return info;
  return internal::WithContext(internal::Quote(path), info.status());
}

}  // namespace shapeline
