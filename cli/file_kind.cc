#include "shapeline/cli/file_kind.h"

#include <string_view>
#include <utility>

#include "shapeline/io/decode_array.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/pipeline/errors.h"
#include "shapeline/recipes/layouts/names.h"
#include "shapeline/storage/byte_source.h"

namespace shapeline::cli {
namespace {

using enum FileKind;

constexpr std::pair<std::string_view, FileKind> kSignatures[] = {
    {"\x89PNG", kImage}, {"\xFF\xD8\xFF", kImage}, {"\x93NUMPY", kArray},
    {"fLaC", kAudio},    {"OggS", kAudio},         {"NIST_1A", kAudio}};

// With formats that no reader knows, since a corpus of them is worth a word.
constexpr std::pair<std::string_view, FileKind> kExtensions[] = {
    {".wav .flac .ogg .oga .opus .mp3 .aif .aiff .aifc .au .caf .sph .w64 "
     ".rf64 .m4a .m4b .mp4 .aac .webm .weba .mka .wma .amr .ac3 .ape .wv .shn ",
     kAudio},
    {".png .jpg .jpeg .bmp .gif .tif .tiff .webp .heic .avif ", kImage},
    {".npy .npz ", kArray},
    {".txt .csv .tsv .psv .jsonl .ndjson .json .md .scp .lab ", kText}};

std::string FirstBytes(const std::string& path) {
  const auto file = OpenFile(path);
  return file.ok() ? (*file)->Peek(0, 12).value_or("") : "";
}

}  // namespace

FileKind KindOfExtension(const std::string& path) {
  const bool compressed = recipes::Uncompressed(path) != path;
  const std::string extension =
      '.' + recipes::ExtensionOf(recipes::Uncompressed(path));
  for (const auto& [extensions, kind] : kExtensions) {
    if (extension.size() > 1 &&
        extensions.find(extension + ' ') != std::string::npos) {
      return compressed && kind != kText ? kOther : kind;
    }
  }
  return kOther;
}

FileKind KindOf(const std::string& path) {
  const std::string start = FirstBytes(path);
  for (const auto& [signature, kind] : kSignatures) {
    if (start.starts_with(signature)) return kind;
  }
  if (start.starts_with("R") && start.ends_with("WAVE")) return kAudio;
  if (start.starts_with("RIFF") && start.ends_with("WEBP")) return kImage;
  if (start.starts_with("PK") && ListArrayMembers(path).ok()) return kArray;
  const FileKind named = KindOfExtension(WithoutSecrets(path));
  // The mark of UTF-16 could also start an MPEG frame.
  if (named == kAudio || start.starts_with("\xFF\xFE")) return named;
  // A missing FFmpeg is for the reader to report.
  const absl::Status audio = ReadAudioInfo(path).status();
  return audio.ok() || IsFatal(audio) ? kAudio : named;
}

}  // namespace shapeline::cli
