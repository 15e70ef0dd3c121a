#include "tests/io/sample_files.h"

// libjpeg's header needs FILE.
// clang-format off
#include <cstdio>
#include <jpeglib.h>
// clang-format on
#include <sndfile.h>
#include <webp/encode.h>
#include <zip.h>
#include <zlib.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <stdexcept>

#include "shapeline/testing/files.h"

namespace shapeline::testing {

std::vector<uint8_t> NoiseBytes(int64_t count) {
  std::vector<uint8_t> bytes(count);
  std::ranges::generate(bytes, std::mt19937(7));
  return bytes;
}

std::string LittleEndianBytes(uint64_t number, int size) {
  std::string bytes;
  for (int i = 0; i < size; ++i) bytes += static_cast<char>(number >> 8 * i);
  return bytes;
}

std::string BigEndianBytes(uint64_t number, int size) {
  const std::string bytes = LittleEndianBytes(number, size);
  return {bytes.rbegin(), bytes.rend()};
}

std::string PngChunk(const std::string& type, const std::string& data) {
  const std::string body = type + data;
  const uLong crc =
      crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
  return BigEndianBytes(data.size(), 4) + body + BigEndianBytes(crc, 4);
}

std::string PngBytes(const PngParts& parts) {
  uLongf size = compressBound(parts.rows.size());
  std::string deflated(size, '\0');
  compress(reinterpret_cast<Bytef*>(deflated.data()), &size, parts.rows.data(),
           parts.rows.size());
  return "\x89PNG\r\n\x1A\n" +
         PngChunk("IHDR", BigEndianBytes(parts.width, 4) +
                              BigEndianBytes(parts.height, 4) +
                              BigEndianBytes(parts.bits, 1) +
                              BigEndianBytes(parts.color_type, 1) +
                              BigEndianBytes(parts.interlaced ? 1 : 0, 3)) +
         parts.chunks + PngChunk("IDAT", deflated.substr(0, size)) +
         PngChunk("IEND", "");
}

std::string JpegBytes(const JpegParts& parts) {
  const bool inks = parts.colors >= JpegColors::kCmyk;
  const bool grey = parts.colors == JpegColors::kGrey;
  jpeg_compress_struct jpeg = {};
  jpeg_error_mgr errors = {};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_compress(&jpeg);
  unsigned char* memory = nullptr;
  size_t size = 0;
  jpeg_mem_dest(&jpeg, &memory, &size);
  jpeg.image_height = parts.height;
  jpeg.image_width = parts.width;
  jpeg.input_components = inks ? 4 : grey ? 1 : 3;
  jpeg.in_color_space = inks ? JCS_CMYK : grey ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&jpeg);
  if (parts.colors == JpegColors::kYcck) jpeg_set_colorspace(&jpeg, JCS_YCCK);
  jpeg_set_quality(&jpeg, 100, TRUE);
  jpeg.comp_info[0].h_samp_factor = parts.sampling.first;
  jpeg.comp_info[0].v_samp_factor = parts.sampling.second;
  if (!parts.adobe) jpeg.write_Adobe_marker = FALSE;
  if (parts.progressive) jpeg_simple_progression(&jpeg);
  jpeg_start_compress(&jpeg, TRUE);
  if (parts.orientation > 0) {
    const std::string exif =
        std::string("Exif\0\0", 6) + ExifBytes(parts.orientation);
    jpeg_write_marker(&jpeg, JPEG_APP0 + 1,
                      reinterpret_cast<const JOCTET*>(exif.data()),
                      exif.size());
  }
  std::vector<uint8_t> pixels = parts.pixels;
  for (int64_t y = 0; y < parts.height; ++y) {
    JSAMPROW row = &pixels.at(y * parts.width * jpeg.input_components);
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  std::string bytes(reinterpret_cast<char*>(memory), size);
  std::free(memory);
  return bytes;
}

std::string AudioBytes(int format, const std::vector<float>& samples) {
  const TempFolder folder;
  SF_INFO info = {0, 16000, 1, format, 0, 0};
  SNDFILE* file = sf_open((folder / "audio").c_str(), SFM_WRITE, &info);
  if (file == nullptr) throw std::runtime_error(sf_strerror(nullptr));
  sf_command(file, SFC_SET_CLIPPING, nullptr, SF_TRUE);
  sf_write_float(file, samples.data(), std::ssize(samples));
  sf_close(file);
  return folder.Read("audio");
}

std::string FfmpegBytes(const std::string& options,
                        const std::vector<float>& samples) {
  const TempFolder folder;
  const std::string command =
      "ffmpeg -nostdin -v error -f f32le -ar 16000 -i '" +
      folder.Write("in", BytesOf(samples)) + "' " + options + " '" +
      folder / "out" + "'";
  if (std::system(command.c_str()) != 0) throw std::runtime_error(command);
  return folder.Read("out");
}

std::string Id3Tag(int size) {
  std::string tag("ID3\3\0\0", 6);
  for (const int shift : {21, 14, 7, 0})
    tag += static_cast<char>(size >> shift & 127);
  return tag + std::string(size, '\0');
}

// A TIFF header, and a directory whose one entry is one short.
std::string ExifBytes(int orientation) {
  return std::string("MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1", 18) +
         BigEndianBytes(orientation, 2) + std::string(6, '\0');
}

std::string RiffChunk(const std::string& id, const std::string& data) {
  return id + LittleEndianBytes(data.size(), 4) + data +
         std::string(data.size() % 2, '\0');
}

std::string WebpBytes(const WebpParts& parts) {
  const bool alpha = parts.channels == 4;
  const int stride = parts.width * parts.channels;
  uint8_t* memory = nullptr;
  const size_t size =
      parts.lossless
          ? (alpha ? WebPEncodeLosslessRGBA : WebPEncodeLosslessRGB)(
                parts.pixels.data(), parts.width, parts.height, stride, &memory)
          : (alpha ? WebPEncodeRGBA : WebPEncodeRGB)(parts.pixels.data(),
                                                     parts.width, parts.height,
                                                     stride, 90, &memory);
  std::string chunks(reinterpret_cast<char*>(memory) + 12, size - 12);
  WebPFree(memory);
  if (!parts.chunks.empty() && !chunks.starts_with("VP8X")) {
    // Flags for EXIF and alpha, and the size of the canvas.
    chunks.insert(
        0, RiffChunk("VP8X", LittleEndianBytes(alpha ? 0x18 : 0x08, 4) +
                                 LittleEndianBytes(parts.width - 1, 3) +
                                 LittleEndianBytes(parts.height - 1, 3)));
  }
  return RiffChunk("RIFF", "WEBP" + chunks + parts.chunks);
}

std::string ZipBytes(const NamedBytes& members, bool deflate) {
  const TempFolder folder;
  zip_t* zip = zip_open((folder / "zip").c_str(), ZIP_CREATE, nullptr);
  for (const auto& [name, bytes] : members) {
    const zip_int64_t index =
        zip_file_add(zip, name.c_str(),
                     zip_source_buffer(zip, bytes.data(), bytes.size(), 0), 0);
    zip_set_file_compression(zip, index,
                             deflate ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 0);
  }
  zip_close(zip);
  return folder.Read("zip");
}

}  // namespace shapeline::testing
