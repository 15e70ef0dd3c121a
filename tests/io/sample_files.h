// Files in forms that testing/files.h does not make.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace shapeline::testing {

// Bytes that do not repeat soon, and hardly compress.
std::vector<uint8_t> NoiseBytes(int64_t count);

std::string BigEndianBytes(uint64_t number, int size);
std::string LittleEndianBytes(uint64_t number, int size);

std::string PngChunk(const std::string& type, const std::string& data);

struct PngParts {
  uint32_t height = 1;
  uint32_t width = 1;
  int bits = 8;
  int color_type = 0;
  // As the format has them: each with its filter's byte, and pass by pass.
  std::vector<uint8_t> rows = {};
  std::string chunks = {};  // Before the pixels.
  bool interlaced = false;
};

std::string PngBytes(const PngParts& parts);

enum class JpegColors : uint8_t { kGrey, kYcc, kCmyk, kYcck };

struct JpegParts {
  int height = 8;
  int width = 8;
  std::vector<uint8_t> pixels = {};
  JpegColors colors = JpegColors::kYcc;
  // How many luma samples share a chroma sample, across and down.
  std::pair<int, int> sampling = {1, 1};
  bool progressive = false;
  bool adobe = true;
  int orientation = 0;  // None.
};

// At the highest quality.
std::string JpegBytes(const JpegParts& parts);

// `format` is libsndfile's. The audio is one channel at 16 kHz.
std::string AudioBytes(int format, const std::vector<float>& samples);

// What the `ffmpeg` command makes of that audio, given these options for its
// output, among them `-f FORMAT`.
std::string FfmpegBytes(const std::string& options,
                        const std::vector<float>& samples);

// An ID3v2 tag with `size` bytes of padding.
std::string Id3Tag(int size);

// EXIF that holds only an orientation, without the prefix that it has in JPEG.
std::string ExifBytes(int orientation);

struct WebpParts {
  int height = 8;
  int width = 8;
  int channels = 3;  // Or 4.
  std::vector<uint8_t> pixels = {};
  bool lossless = true;
  std::string chunks = {};  // After the pixels.
};

std::string RiffChunk(const std::string& id, const std::string& data);
std::string WebpBytes(const WebpParts& parts);

using NamedBytes = std::vector<std::pair<std::string, std::string>>;

std::string ZipBytes(const NamedBytes& members, bool deflate);

}  // namespace shapeline::testing
