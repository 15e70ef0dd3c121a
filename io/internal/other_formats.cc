#include "shapeline/io/internal/other_formats.h"

#include <string>
#include <string_view>

#include "absl/strings/escaping.h"
#include "shapeline/base/errors.h"

namespace shapeline::internal {
namespace {

using std::string_view_literals::operator""sv;

struct OtherFormat {
  size_t offset;
  std::string_view signature;
  const char* name;
  Media media;
  const char* remedy = nullptr;  // None if we read it.
};

constexpr char kToFlac[] = "convert it with `ffmpeg -i IN OUT.flac`";
constexpr char kToPng[] = "convert it with `magick IN OUT.png`";
constexpr char kDownload[] = "download the file itself";
constexpr char kUnpack[] = "unpack it";

// The first match counts.
constexpr OtherFormat kOtherFormats[] = {
    {0, "\x89PNG", "a PNG image", Media::kImage},
    {0, "\xFF\xD8\xFF", "a JPEG image", Media::kImage},
    {8, "WEBP", "a WebP image", Media::kImage},
    {4, "ftypavi", "an AVIF image", Media::kImage, kToPng},
    {4, "ftyphei", "a HEIF image", Media::kImage, kToPng},
    {4, "ftypmif1", "a HEIF image", Media::kImage, kToPng},
    {0, "GIF8", "a GIF image", Media::kImage, kToPng},
    {0, "II*\0"sv, "a TIFF image", Media::kImage, kToPng},
    {0, "MM\0*"sv, "a TIFF image", Media::kImage, kToPng},
    {0, "II+\0"sv, "a BigTIFF image", Media::kImage, kToPng},
    {0, "\0\0\0\x0CJXL "sv, "a JPEG XL image", Media::kImage, kToPng},
    {0, "\xFF\x0A", "a JPEG XL image", Media::kImage, kToPng},
    {0, "\0\0\0\x0CjP  "sv, "a JPEG 2000 image", Media::kImage, kToPng},
    {0, "\xFF\x4F\xFF\x51", "a JPEG 2000 image", Media::kImage, kToPng},
    {0, "BM", "a BMP image", Media::kImage, kToPng},
    {0, "P4\n", "a PBM image", Media::kImage, kToPng},
    {0, "P5\n", "a PGM image", Media::kImage, kToPng},
    {0, "P6\n", "a PPM image", Media::kImage, kToPng},
    {0, "8BPS", "a Photoshop image", Media::kImage, kToPng},
    {0, "v/1\x01", "an OpenEXR image", Media::kImage, kToPng},
    {0, "<svg", "an SVG image", Media::kImage, kToPng},
    {128, "DICM", "a DICOM image", Media::kImage, kToPng},

    {28, "\x7F\x46LAC", "FLAC in Ogg", Media::kAudio, kToFlac},
    {28, "Speex", "Speex audio", Media::kAudio, kToFlac},
    {28, "\x80theora", "an Ogg video", Media::kAudio, kToFlac},
    {0, "OggS", "an Ogg file", Media::kAudio},
    {8, "WAVE", "a WAV file", Media::kAudio},
    {0, "fLaC", "a FLAC file", Media::kAudio},
    {0, "ID3", "tagged audio", Media::kAudio},
    {4, "ftyp", "an M4A or MP4 file", Media::kAudio},
    {0, "\x1A\x45\xDF\xA3", "a WebM or Matroska file", Media::kAudio},
    {0, "ADIF", "AAC audio in ADIF", Media::kAudio, kToFlac},
    {0, "#!AMR", "AMR audio", Media::kAudio, kToFlac},
    {0, "\x0B\x77", "AC-3 audio", Media::kAudio, kToFlac},
    {0, "\x7F\xFE\x80\x01", "DTS audio", Media::kAudio, kToFlac},
    {0, "\x30\x26\xB2\x75", "a WMA or ASF file", Media::kAudio, kToFlac},
    {0, "wvpk", "WavPack audio", Media::kAudio, kToFlac},
    {0, "MAC ", "a Monkey's Audio file", Media::kAudio, kToFlac},
    {0, "ajkg", "Shorten audio", Media::kAudio, kToFlac},
    {0, "TTA1", "a True Audio file", Media::kAudio, kToFlac},
    {0, "MPCK", "Musepack audio", Media::kAudio, kToFlac},
    {0, "DSD ", "DSD audio", Media::kAudio, kToFlac},
    {0, ".RMF", "a RealMedia file", Media::kAudio, kToFlac},
    {8, "AVI ", "an AVI video", Media::kAudio, kToFlac},
    {0, "FLV\x01", "a Flash video", Media::kAudio, kToFlac},
    {0, "\0\0\x01\xBA"sv, "an MPEG video", Media::kAudio, kToFlac},
    {0, "G@", "an MPEG transport stream", Media::kAudio, kToFlac},
    {4, "moov", "an old QuickTime file", Media::kAudio, kToFlac},
    {4, "mdat", "an old QuickTime file", Media::kAudio, kToFlac},
    {4, "wide", "an old QuickTime file", Media::kAudio, kToFlac},
    {0, "MThd", "a MIDI file", Media::kAudio, "render it with `fluidsynth`"},

    {0, "\x93NUMPY", "a NumPy array", Media::kNeither, "use DecodeArray"},
    {0, "PK\x03\x04", "a zip archive", Media::kNeither, kUnpack},
    {0, "\x1F\x8B", "a gzip file", Media::kNeither, kUnpack},
    {0, "\x28\xB5\x2F\xFD", "a zstd file", Media::kNeither, kUnpack},
    {0, "%PDF", "a PDF document", Media::kNeither,
     "convert its pages with `pdftoppm -png IN OUT`"},
    {0, "version https://git-lfs", "a Git LFS pointer", Media::kNeither,
     "run `git lfs pull`"},
    {0, "<!DOCTYPE html", "a web page", Media::kNeither, kDownload},
    {0, "<!doctype html", "a web page", Media::kNeither, kDownload},
    {0, "<html", "a web page", Media::kNeither, kDownload},
};

}  // namespace

absl::Status RefuseOtherFormat(ByteSource& bytes, Media wanted) {
  SL_ASSIGN_OR_RETURN(const std::string& start, bytes.Peek(0, 256));
  for (const auto& [offset, signature, name, media, remedy] : kOtherFormats) {
    if (start.size() <= offset ||
        !std::string_view(start).substr(offset).starts_with(signature)) {
      continue;
    }
    if (media != wanted && media != Media::kNeither) {
      return BadData("it is ", name, ", and not ",
                     wanted == Media::kAudio ? "audio" : "an image");
    }
    if (remedy == nullptr) break;
    return BadData("it is ", name, ", which Shapeline does not decode as ",
                   wanted == Media::kAudio ? "audio; " : "an image; ", remedy);
  }
  return absl::OkStatus();
}

absl::Status RefuseUnknownFormat(ByteSource& bytes, std::string_view expected) {
  SL_ASSIGN_OR_RETURN(const std::string& start, bytes.Peek(0, 12));
  return BadData("expected ", expected, ", but the file starts with \"",
                 absl::CHexEscape(start), '"');
}

}  // namespace shapeline::internal
