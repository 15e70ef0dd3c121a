// What we use of FFmpeg's binary interface, so that the build needs no part of
// FFmpeg. tests/conformance/ffmpeg_abi.cc checks it against a version's
// headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace shapeline::internal::av {

// A member of one of FFmpeg's structs.
template <typename T>
struct Member {
  T Of(const void* object) const {
    T value;
    std::memcpy(static_cast<void*>(&value),
                static_cast<const std::byte*>(object) + offset, sizeof(T));
    return value;
  }
  void Set(void* object, T value) const {
    std::memcpy(static_cast<std::byte*>(object) + offset,
                static_cast<const void*>(&value), sizeof(T));
  }

  size_t offset;
};

// The members that move from one major version to the next.
struct Version {
  int avformat;  // And libavcodec's.
  int avutil;
  Member<int> stream_discard;
  Member<void*> stream_codecpar;
  Member<int> frame_sample_rate;
  Member<int> frame_channels;
};

// For 64-bit processors, the newest first.
inline constexpr Version kVersions[] = {
    {63, 61, {68}, {16}, {180}, {388}},   // FFmpeg 9
    {62, 60, {68}, {16}, {180}, {388}},   // 8
    {61, 59, {68}, {16}, {192}, {412}},   // 7
    {60, 58, {68}, {16}, {208}, {452}},   // 6
    {59, 57, {52}, {208}, {208}, {452}},  // 5.1
    {58, 56, {60}, {208}, {272}, {444}},  // 4.4
};

// Within a major version, members are only added at the end, as libavutil 57.24
// added the one for channels. Of libavformat 58, only 58.76 has been checked.
inline constexpr unsigned kOldestAvformat = 58 << 16 | 76 << 8;
inline constexpr unsigned kOldestAvutil57 = 57 << 16 | 24 << 8;

// Those that are the same in all of them.
inline constexpr Member<void*> kIoBuffer = {8};
inline constexpr Member<void*> kFormatPb = {32};
inline constexpr Member<unsigned> kFormatNbStreams = {44};
inline constexpr Member<void**> kFormatStreams = {48};
inline constexpr Member<int> kParametersCodecType = {0};
inline constexpr Member<int> kParametersCodecId = {4};
inline constexpr Member<const char*> kParametersExtradata = {16};
inline constexpr Member<int> kParametersExtradataSize = {24};
inline constexpr Member<const char*> kPacketData = {24};
inline constexpr Member<int> kPacketSize = {32};
inline constexpr Member<int> kPacketStreamIndex = {36};
inline constexpr Member<void**> kFrameExtendedData = {96};
inline constexpr Member<int> kFrameNbSamples = {112};
inline constexpr Member<int> kFrameFormat = {116};

inline constexpr int kMediaTypeAudio = 1;
inline constexpr int kDiscardAll = 48;
inline constexpr int kSampleS16Planar = 6;
inline constexpr int kSampleS32Planar = 7;
inline constexpr int kSampleFloatPlanar = 8;
inline constexpr int kSeekSize = 0x10000;
inline constexpr int kErrorEof = -0x20464F45;
inline constexpr int kErrorPatchWelcome = -0x45574150;

}  // namespace shapeline::internal::av
