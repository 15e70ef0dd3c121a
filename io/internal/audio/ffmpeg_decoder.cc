#include "shapeline/io/internal/audio/ffmpeg_decoder.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <limits>
#include <new>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shapeline/base/errors.h"
#include "shapeline/io/internal/audio/byte_cursor.h"
#include "shapeline/io/internal/audio/ffmpeg_library.h"

namespace shapeline::internal {
namespace {

struct FfmpegFormat {
  const char* name;
  const char* demuxer;
  std::array<std::string_view, 3> codecs;
};

// In the order of TrackContainer.
constexpr FfmpegFormat kFfmpegFormats[] = {
    {"an M4A or MP4 file", "mov", {"aac", "alac", "opus"}},
    {"a WebM or Matroska file", "matroska", {"opus", "vorbis"}},
    {"an AAC file", "aac", {"aac"}},
};

const FfmpegFormat& FormatOf(const AudioTrack& track) {
  return kFfmpegFormats[static_cast<int>(track.container)];
}

template <typename Sample>
void InterleavePlanes(void* const* planes, int channels, int64_t samples,
                      float scale, float* out) {
  for (int channel = 0; channel < channels; ++channel) {
    const auto* plane = static_cast<const Sample*>(planes[channel]);
    for (int64_t i = 0; i < samples; ++i)
      out[i * channels + channel] = static_cast<float>(plane[i]) * scale;
  }
}

class FfmpegDecoder final : public AudioDecoder {
 public:
  FfmpegDecoder(const Ffmpeg& ffmpeg, ByteSource& bytes,
                const AudioTrack& track)
      : av_(ffmpeg), cursor_(bytes), track_(track) {}

  ~FfmpegDecoder() override {
    const QuietFfmpeg quiet;
    av_.av_frame_free(&frame_);
    av_.av_packet_free(&packet_);
    av_.avcodec_free_context(&codec_);
    av_.avformat_close_input(&demuxer_);
    if (io_ != nullptr) av_.av_free(av::kIoBuffer.Of(io_));
    av_.avio_context_free(&io_);
  }

  absl::Status Open() {
    const QuietFfmpeg quiet;
    errno = 0;
    SL_RETURN_IF_ERROR(OpenDemuxer());
    SL_ASSIGN_OR_RETURN(const void* parameters, SelectStream());
    SL_RETURN_IF_ERROR(OpenCodec(parameters));
    // Only a frame has the true format: HE-AAC doubles the stated rate.
    while (rate() == 0 && !ended_) SL_RETURN_IF_ERROR(DecodePacket());
    if (rate() == 0) return BadData("its audio track is empty");
    if (track_.begin) next_ = SamplesIn(*track_.begin);
    if (track_.end) end_ = SamplesIn(*track_.end);
    return absl::OkStatus();
  }

  absl::StatusOr<int64_t> Decode(int64_t most, float* out) override {
    const QuietFfmpeg quiet;
    errno = 0;
    while (!ended_ && Ready() <= 0 && next_ < end_)
      SL_RETURN_IF_ERROR(DecodePacket());
    const int64_t count = std::min({Ready(), most, end_ - next_});
    if (count <= 0) return 0;
    std::copy_n(&held_[(next_ - held_from_) * channels()], count * channels(),
                out);
    next_ += count;
    return count;
  }

 private:
  static void* Allocated(void* memory) {
    if (memory == nullptr) throw std::bad_alloc();
    return memory;
  }

  absl::Status Lacks(std::string_view part) const {
    return MarkFatal(absl::FailedPreconditionError(
        Cat("it is ", FormatOf(track_).name, ", and this FFmpeg was built ",
            "without `", part, "`; install the full package `ffmpeg`")));
  }

  // `code` is what FFmpeg returned for `part` of the file.
  absl::Status Check(int code, std::string_view part) const {
    SL_RETURN_IF_ERROR(cursor_.error());
    if (code >= 0) return absl::OkStatus();
    // FFmpeg also gives this code for absurd sizes, without asking malloc.
    if (code == -ENOMEM && errno == ENOMEM) throw std::bad_alloc();
    if (code == av::kErrorPatchWelcome || code == -ENOSYS) {
      return BadData("it is damaged, or uses a feature that this FFmpeg lacks",
                     ", such as xHE-AAC; convert it with a newer `ffmpeg`");
    }
    std::array<char, 128> cause = {};
    av_.av_strerror(code, cause.data(), cause.size());
    return BadData("it is damaged: FFmpeg cannot read ", part, " (",
                   cause.data(), ')');
  }

  // Calls `open` with the options as an AVDictionary.
  template <typename Open>
  int WithOptions(
      std::initializer_list<std::pair<const char*, const char*>> options,
      const Open& open) const {
    void* dictionary = nullptr;
    bool set = true;
    for (const auto& [name, value] : options)
      set = set && av_.av_dict_set(&dictionary, name, value, 0) >= 0;
    const int code = set ? open(&dictionary) : -ENOMEM;
    av_.av_dict_free(&dictionary);
    return code;
  }

  absl::Status OpenDemuxer() {
    const char* name = FormatOf(track_).demuxer;
    const void* format = av_.av_find_input_format(name);
    if (format == nullptr) return Lacks(name);
    constexpr int kBufferBytes = 1 << 15;
    io_ = Allocated(av_.avio_alloc_context(
        Allocated(av_.av_malloc(kBufferBytes)), kBufferBytes, 0, &cursor_,
        [](void* cursor, uint8_t* out, int size) {
          const int64_t got = static_cast<ByteCursor*>(cursor)->Read(out, size);
          return got > 0 ? static_cast<int>(got) : av::kErrorEof;
        },
        nullptr,
        [](void* opaque, int64_t offset, int whence) {
          auto& cursor = *static_cast<ByteCursor*>(opaque);
          return (whence & av::kSeekSize) != 0 ? cursor.size()
                                               : cursor.Seek(offset, whence);
        }));
    demuxer_ = Allocated(av_.avformat_alloc_context());
    av::kFormatPb.Set(demuxer_, io_);
    // With no protocol allowed, FFmpeg can open nothing else.
    const int code = WithOptions({{"protocol_whitelist", "none"},
                                  {"format_whitelist", name},
                                  {"fflags", "noparse+nofillin"},
                                  {"ignore_editlist", "1"}},
                                 [&](void** options) {
                                   return av_.avformat_open_input(
                                       &demuxer_, "", format, options);
                                 });
    return Check(code, "its header");
  }

  // Returns the audio stream's parameters, and has all others passed over.
  absl::StatusOr<const void*> SelectStream() {
    const void* audio = nullptr;
    for (unsigned i = 0; i < av::kFormatNbStreams.Of(demuxer_); ++i) {
      void* stream = av::kFormatStreams.Of(demuxer_)[i];
      const void* parameters = av_.version.stream_codecpar.Of(stream);
      if (audio == nullptr &&
          av::kParametersCodecType.Of(parameters) == av::kMediaTypeAudio) {
        audio = parameters;
        stream_ = static_cast<int>(i);
      } else {
        av_.version.stream_discard.Set(stream, av::kDiscardAll);
      }
    }
    if (audio != nullptr) return audio;
    return BadData("it is damaged: FFmpeg cannot read its audio track");
  }

  absl::Status OpenCodec(const void* parameters) {
    const std::string name =
        av_.avcodec_get_name(av::kParametersCodecId.Of(parameters));
    const FfmpegFormat& format = FormatOf(track_);
    if (std::ranges::count(format.codecs, name) == 0) {
      return BadData("it is ", format.name, " with ",
                     name == "none" ? "unknown" : name,
                     " audio, which Shapeline does not decode; convert it with "
                     "`ffmpeg -i IN OUT.flac`");
    }
    const void* decoder = av_.avcodec_find_decoder_by_name(name.c_str());
    if (decoder == nullptr) return Lacks(name);
    vorbis_ = name == "vorbis";
    // RFC 7845: the header has the priming, which it calls pre-skip.
    if (name == "opus" && av::kParametersExtradataSize.Of(parameters) >= 12) {
      next_ = static_cast<int64_t>(
          LittleEndian({av::kParametersExtradata.Of(parameters) + 10, 2}));
    }
    codec_ = Allocated(av_.avcodec_alloc_context3(decoder));
    packet_ = Allocated(av_.av_packet_alloc());
    frame_ = Allocated(av_.av_frame_alloc());
    SL_RETURN_IF_ERROR(Check(
        av_.avcodec_parameters_to_context(codec_, parameters), "its header"));
    const int code = WithOptions(
        {{"flags2", "skip_manual"}, {"threads", "1"}}, [&](void** options) {
          return av_.avcodec_open2(codec_, decoder, options);
        });
    return Check(code, "its codec's header");
  }

  int64_t SamplesIn(int64_t ticks) const {
    return RescaleTicks(ticks, track_.timescale, rate());
  }

  int64_t HeldSamples() const {
    return held_.empty() ? 0 : std::ssize(held_) / channels();
  }

  // How many samples from `next_` on are decoded, and cannot be padding.
  int64_t Ready() const {
    return held_from_ + HeldSamples() - (ended_ ? 0 : kMostPaddingSamples) -
           next_;
  }

  absl::Status DecodePacket() {
    ForgetDelivered();
    int code = 0;
    do {
      av_.av_packet_unref(packet_);
      code = av_.av_read_frame(demuxer_, packet_);
    } while (code >= 0 && av::kPacketStreamIndex.Of(packet_) != stream_);
    if (code == av::kErrorEof) return Finish();
    SL_RETURN_IF_ERROR(Check(code, "a packet"));
    ++packets_;
    const std::string_view data(av::kPacketData.Of(packet_),
                                av::kPacketSize.Of(packet_));
    // Zeros are valid Opus and Vorbis, but in WebM they break the framing.
    if (data.empty() ||
        (track_.container == TrackContainer::kMp4 && data.size() > 2 &&
         data.find_first_not_of('\0') == std::string::npos)) {
      return BadData("it is damaged: its packets give way to zeros after ",
                     packets_ - 1,
                     " of them, as when a download was broken off");
    }
    DropPadding();
    SL_RETURN_IF_ERROR(Send(packet_));
    // The first Vorbis packet has no samples, but newer versions give some.
    if (vorbis_ && packets_ == 1) held_.clear();
    if (const auto padding = track_.paddings.find(packets_);
        padding != track_.paddings.end()) {
      padding_ = RescaleTicks(padding->second, 1'000'000'000, rate());
    }
    return absl::OkStatus();
  }

  absl::Status Finish() {
    SL_RETURN_IF_ERROR(cursor_.error());
    if (packets_ < track_.packets) {
      return BadData("it is truncated or damaged: only ", packets_, " of its ",
                     track_.packets, " packets can be read");
    }
    // Ticks that are no sample rate are too coarse to state the padding.
    if (track_.last_duration > 0 && track_.timescale >= 8000 && !track_.end) {
      padding_ = frame_samples_ - SamplesIn(track_.last_duration);
    }
    SL_RETURN_IF_ERROR(Send(nullptr));
    DropPadding();
    ended_ = true;
    return absl::OkStatus();
  }

  // A null packet asks for the samples that the codec still holds.
  absl::Status Send(const void* packet) {
    int code = av_.avcodec_send_packet(codec_, packet);
    while (code >= 0) {
      code = av_.avcodec_receive_frame(codec_, frame_);
      if (code >= 0) SL_RETURN_IF_ERROR(HoldFrame());
    }
    if (code == -EAGAIN || code == av::kErrorEof) return absl::OkStatus();
    return Check(code, Cat("packet ", packets_, " of ", track_.packets));
  }

  absl::Status HoldFrame() {
    SL_RETURN_IF_ERROR(SetFormat(av_.version.frame_sample_rate.Of(frame_),
                                 av_.version.frame_channels.Of(frame_)));
    frame_samples_ = av::kFrameNbSamples.Of(frame_);
    const size_t start = held_.size();
    held_.resize(start + frame_samples_ * channels());
    const auto hold = [&](const auto& interleave, float scale) {
      interleave(av::kFrameExtendedData.Of(frame_), channels(), frame_samples_,
                 scale, held_.data() + start);
      return absl::OkStatus();
    };
    switch (av::kFrameFormat.Of(frame_)) {
      case av::kSampleFloatPlanar:
        return hold(InterleavePlanes<float>, 1);
      case av::kSampleS16Planar:
        return hold(InterleavePlanes<int16_t>, 0x1p-15F);
      case av::kSampleS32Planar:
        return hold(InterleavePlanes<int32_t>, 0x1p-31F);
      default:
        return Lacks("planar samples");
    }
  }

  void DropPadding() {
    const int64_t padding =
        std::clamp<int64_t>(std::exchange(padding_, 0), 0,
                            std::min(HeldSamples(), kMostPaddingSamples));
    held_.resize(held_.size() - padding * channels());
  }

  // Seldom, since the rest must be moved.
  void ForgetDelivered() {
    const int64_t delivered =
        std::min(next_ - held_from_, HeldSamples() - kMostPaddingSamples);
    if (delivered < 4 * kMostPaddingSamples) return;
    held_.erase(held_.begin(), held_.begin() + delivered * channels());
    held_from_ += delivered;
  }

  const Ffmpeg& av_;
  ByteCursor cursor_;
  const AudioTrack& track_;

  void* io_ = nullptr;
  void* demuxer_ = nullptr;
  void* codec_ = nullptr;
  void* packet_ = nullptr;
  void* frame_ = nullptr;
  int stream_ = 0;
  bool vorbis_ = false;

  int64_t packets_ = 0;
  int64_t frame_samples_ = 0;  // Of the last frame.
  int64_t padding_ = 0;        // At the end of the last packet.
  bool ended_ = false;

  // These count samples from the start of the priming.
  std::vector<float> held_;
  int64_t held_from_ = 0;
  int64_t next_ = 0;
  int64_t end_ = std::numeric_limits<int64_t>::max();
};

}  // namespace

absl::StatusOr<std::unique_ptr<AudioDecoder>> OpenFfmpegDecoder(
    ByteSource& bytes, const AudioTrack& track) {
  const absl::StatusOr<Ffmpeg>& ffmpeg = Ffmpeg::Get();
  if (!ffmpeg.ok()) {
    return WithContext(
        Cat("it is ", FormatOf(track).name, ", which needs FFmpeg"),
        ffmpeg.status());
  }
  auto decoder = std::make_unique<FfmpegDecoder>(*ffmpeg, bytes, track);
  SL_RETURN_IF_ERROR(decoder->Open());
  return decoder;
}

}  // namespace shapeline::internal
