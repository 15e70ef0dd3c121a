// Compiles only if io/internal/audio/ffmpeg_abi.h and ffmpeg_library.h agree
// with the headers of FFmpeg that the compiler finds. scripts/conformance does
// that.
extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
}

#include <algorithm>
#include <type_traits>

#include "shapeline/io/internal/audio/ffmpeg_library.h"

namespace shapeline::internal::av {
namespace {

// A type as a call passes it: all pointers are alike, and an enum is an int.
template <typename T>
using Passed =
    std::conditional_t<std::is_pointer_v<T>, void*,
                       std::conditional_t<std::is_enum_v<T>, int, T>>;

template <typename Result, typename... Arguments>
auto Signature(Result (*)(Arguments...))
    -> Passed<Result> (*)(Passed<Arguments>...);

#define SL_CHECK_CALL(name, ...)                             \
  static_assert(std::is_same_v<decltype(Signature(&::name)), \
                               decltype(Signature(Ffmpeg().name))>);
SL_FFMPEG_CALLS(SL_CHECK_CALL)

constexpr Version kVersion = *std::ranges::find(
    kVersions, LIBAVFORMAT_VERSION_MAJOR, &Version::avformat);
static_assert(kVersion.avformat == LIBAVCODEC_VERSION_MAJOR);
static_assert(kVersion.avutil == LIBAVUTIL_VERSION_MAJOR);

#define SL_CHECK_MEMBER(ours, type, member)                          \
  static_assert((ours).offset == offsetof(type, member) &&           \
                std::is_same_v<Passed<decltype((ours).Of(nullptr))>, \
                               Passed<decltype(std::declval<type>().member)>>)
SL_CHECK_MEMBER(kVersion.stream_discard, AVStream, discard);
SL_CHECK_MEMBER(kVersion.stream_codecpar, AVStream, codecpar);
SL_CHECK_MEMBER(kVersion.frame_sample_rate, AVFrame, sample_rate);
#if LIBAVUTIL_VERSION_MAJOR < 57
SL_CHECK_MEMBER(kVersion.frame_channels, AVFrame, channels);
#else
SL_CHECK_MEMBER(kVersion.frame_channels, AVFrame, ch_layout.nb_channels);
#endif
SL_CHECK_MEMBER(kIoBuffer, AVIOContext, buffer);
SL_CHECK_MEMBER(kFormatPb, AVFormatContext, pb);
SL_CHECK_MEMBER(kFormatNbStreams, AVFormatContext, nb_streams);
SL_CHECK_MEMBER(kFormatStreams, AVFormatContext, streams);
SL_CHECK_MEMBER(kParametersCodecType, AVCodecParameters, codec_type);
SL_CHECK_MEMBER(kParametersCodecId, AVCodecParameters, codec_id);
SL_CHECK_MEMBER(kParametersExtradata, AVCodecParameters, extradata);
SL_CHECK_MEMBER(kParametersExtradataSize, AVCodecParameters, extradata_size);
SL_CHECK_MEMBER(kPacketData, AVPacket, data);
SL_CHECK_MEMBER(kPacketSize, AVPacket, size);
SL_CHECK_MEMBER(kPacketStreamIndex, AVPacket, stream_index);
SL_CHECK_MEMBER(kFrameExtendedData, AVFrame, extended_data);
SL_CHECK_MEMBER(kFrameNbSamples, AVFrame, nb_samples);
SL_CHECK_MEMBER(kFrameFormat, AVFrame, format);

static_assert(kMediaTypeAudio == AVMEDIA_TYPE_AUDIO);
static_assert(kDiscardAll == AVDISCARD_ALL);
static_assert(kSampleS16Planar == AV_SAMPLE_FMT_S16P);
static_assert(kSampleS32Planar == AV_SAMPLE_FMT_S32P);
static_assert(kSampleFloatPlanar == AV_SAMPLE_FMT_FLTP);
static_assert(kSeekSize == AVSEEK_SIZE);
static_assert(kErrorEof == AVERROR_EOF);
static_assert(kErrorPatchWelcome == AVERROR_PATCHWELCOME);

}  // namespace
}  // namespace shapeline::internal::av
