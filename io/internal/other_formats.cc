#include "shapeline/io/internal/other_formats.h"

#include <string>
#include <string_view>

#include "shapeline/base/errors.h"

namespace shapeline::internal {
namespace {

using std::string_view_literals::operator""sv;

struct OtherFormat {
  size_t offset;
  std::string_view signature;
  const char* name;
  const char* remedy;
};

constexpr char kToFlac[] = "convert it with `ffmpeg -i IN OUT.flac`";
constexpr char kToPng[] = "convert it with `magick IN OUT.png`";
constexpr char kDownload[] = "download the file itself";

// The first match counts.
constexpr OtherFormat kOtherFormats[] = {
    {4, "ftypavi", "an AVIF image", kToPng},
    {4, "ftyphei", "a HEIF image", kToPng},
    {4, "ftypmif1", "a HEIF image", kToPng},
    {4, "ftyp", "an M4A or MP4 file", kToFlac},
    {0, "\x1A\x45\xDF\xA3", "a WebM or Matroska file", kToFlac},
    {0, "\xFF\xF1", "AAC audio", kToFlac},
    {0, "\xFF\xF9", "AAC audio", kToFlac},
    {0, "#!AMR", "AMR audio", kToFlac},
    {0, "\x30\x26\xB2\x75", "a WMA or ASF file", kToFlac},
    {0, "wvpk", "WavPack audio", kToFlac},
    {0, "MAC ", "a Monkey's Audio file", kToFlac},
    {0, "ajkg", "Shorten audio", kToFlac},
    {8, "WEBP", "a WebP image", kToPng},
    {0, "GIF8", "a GIF image", kToPng},
    {0, "II*\0"sv, "a TIFF image", kToPng},
    {0, "MM\0*"sv, "a TIFF image", kToPng},
    {0, "\0\0\0\x0CJXL "sv, "a JPEG XL image", kToPng},
    {0, "\0\0\0\x0CjP  "sv, "a JPEG 2000 image", kToPng},
    {0, "BM", "a BMP image", kToPng},
    {0, "version https://git-lfs", "a Git LFS pointer", "run `git lfs pull`"},
    {0, "<!DOCTYPE html", "a web page", kDownload},
    {0, "<!doctype html", "a web page", kDownload},
    {0, "<html", "a web page", kDownload},
};

}  // namespace

absl::Status RefuseOtherFormat(ByteSource& bytes) {
  SL_ASSIGN_OR_RETURN(const std::string& start, bytes.Peek(0, 32));
  for (const auto& [offset, signature, name, remedy] : kOtherFormats) {
    if (start.size() > offset &&
        std::string_view(start).substr(offset).starts_with(signature)) {
      return BadData("it is ", name, ", which Shapeline does not decode; ",
                     remedy);
    }
  }
  return absl::OkStatus();
}

}  // namespace shapeline::internal
