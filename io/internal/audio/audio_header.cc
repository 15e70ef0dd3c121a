#include "shapeline/io/internal/audio/audio_header.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>

#include "shapeline/base/errors.h"

namespace shapeline::internal {
namespace {

// How a container frames its chunks: an id, a size, a body and padding.
struct ChunkFormat {
  int64_t first;
  std::string_view samples_id;
  bool big_endian;
  int id_bytes = 4;
  int size_bytes = 4;
  int alignment = 2;
  int counted_head = 0;  // Bytes before the body that the size includes.
  int empty_size = 0;    // What the size is when there are no samples.
};

// Where a header states the size of the samples.
struct SizeField {
  int64_t offset;
  int bytes;
  bool big_endian;
  int64_t counted_from;
  int empty_size = 0;

  absl::StatusOr<uint64_t> Read(ByteSource& file) const {
    std::string digits(bytes, '\0');
    SL_RETURN_IF_ERROR(file.ReadExactly(offset, digits.data(), bytes));
    return big_endian ? BigEndian(digits) : LittleEndian(digits);
  }

  HeaderPatch Saying(uint64_t size) const {
    std::string digits;
    for (int i = 0; i < bytes; ++i) digits += static_cast<char>(size >> 8 * i);
    if (big_endian) std::ranges::reverse(digits);
    return {offset, digits};
  }
};

absl::Status RefuseShortAudio(uint64_t promised, int64_t present) {
  return BadData("it is truncated: its header promises ", promised,
                 " bytes of samples, but only ", std::max<int64_t>(present, 0),
                 " follow");
}

// Programs that write to a pipe put in about the most that the field holds,
// signed or not.
bool IsPlaceholder(uint64_t size, int bytes) {
  if (bytes == 8) return size >= uint64_t{0x7F} << 56;
  return (size >= 0x7EFF0000 && size <= 0x80000000) || size >= 0xFFFF0000;
}

class ChunkWalker {
 public:
  ChunkWalker(ByteSource& file, const ChunkFormat& format)
      : file_(file), format_(format) {}

  absl::StatusOr<std::optional<SizeField>> Find(std::string_view id) const {
    int64_t at = format_.first;
    for (int left = kMostChunks; left > 0 && HasHead(at); --left) {
      SL_ASSIGN_OR_RETURN(const std::string& found, file_.Peek(at, 4));
      if (found == id) return SizeAt(at);
      SL_ASSIGN_OR_RETURN(at, After(at));
    }
    return std::nullopt;
  }

  // Where the lists of tags start, up to a chunk with the id `stop`.
  absl::StatusOr<std::vector<int64_t>> Lists(std::string_view stop) const {
    std::vector<int64_t> starts;
    int64_t at = format_.first;
    for (int left = kMostChunks; left > 0 && HasHead(at); --left) {
      SL_ASSIGN_OR_RETURN(const std::string& id, file_.Peek(at, 4));
      if (id == stop) break;
      if (id == "LIST" || id == "INFO") starts.push_back(at);
      SL_ASSIGN_OR_RETURN(at, After(at));
    }
    return starts;
  }

  // Whether all from `at` on is chunks, and so no samples.
  absl::StatusOr<bool> OnlyChunksFrom(int64_t at) const {
    const auto printable = [](char byte) { return byte >= ' ' && byte <= '~'; };
    at = Aligned(at);
    for (int left = kMostChunks; left > 0 && HasHead(at); --left) {
      SL_ASSIGN_OR_RETURN(const std::string& id, file_.Peek(at, 4));
      if (!std::ranges::all_of(id, printable)) return false;
      SL_ASSIGN_OR_RETURN(at, After(at));
    }
    return at == Aligned(file_.size());
  }

 private:
  static constexpr int kMostChunks = 4096;

  int64_t head() const { return format_.id_bytes + format_.size_bytes; }
  bool HasHead(int64_t at) const { return at + head() <= file_.size(); }
  int64_t Aligned(int64_t at) const {
    return at + (-at & (format_.alignment - 1));
  }

  SizeField SizeAt(int64_t at) const {
    return {at + format_.id_bytes, format_.size_bytes, format_.big_endian,
            at + head() - format_.counted_head, format_.empty_size};
  }

  absl::StatusOr<int64_t> After(int64_t at) const {
    const SizeField field = SizeAt(at);
    SL_ASSIGN_OR_RETURN(const uint64_t size, field.Read(file_));
    const auto capped =
        static_cast<int64_t>(std::min<uint64_t>(size, file_.size()));
    return Aligned(std::max(field.counted_from + capped, at + head()));
  }

  ByteSource& file_;
  ChunkFormat format_;
};

// `chunks` is null where nothing can follow the samples.
absl::StatusOr<HeaderPatch> CheckStatedSize(ByteSource& file,
                                            const SizeField& field,
                                            const ChunkWalker* chunks) {
  SL_ASSIGN_OR_RETURN(const uint64_t stated, field.Read(file));
  const int64_t present = file.size() - field.counted_from;
  const bool fits = std::cmp_less_equal(stated, present);
  const bool unset = std::cmp_less_equal(stated, field.empty_size) ||
                     IsPlaceholder(stated, field.bytes);
  if (present < 0 || !unset) {
    if (fits) return HeaderPatch();
    return RefuseShortAudio(stated, present);
  }
  if (fits && chunks != nullptr) {
    SL_ASSIGN_OR_RETURN(const bool meant,
                        chunks->OnlyChunksFrom(field.counted_from + stated));
    if (meant) return HeaderPatch();
  }
  // A writer that cannot go back to fix its header may write it again.
  SL_ASSIGN_OR_RETURN(const std::string& signature, file.Peek(0, 8));
  SL_ASSIGN_OR_RETURN(const std::string& first,
                      file.Peek(field.counted_from + field.empty_size, 8));
  if (first == signature) {
    return BadData(
        "its header is repeated among its samples; write it to a file, and not "
        "to a pipe");
  }
  if (field.bytes == 4 && present >= 0xFFFFFFFF) {
    return BadData("it has ", present,
                   " bytes of samples, more than its header can state; convert "
                   "it to RF64 or FLAC");
  }
  return field.Saying(present);
}

std::optional<ChunkFormat> ChunkFormatOf(std::string_view start) {
  const std::string_view kind = start.substr(8, 4);
  if (kind == "WAVE") return ChunkFormat{12, "data", start.starts_with("RIFX")};
  if (start.starts_with("FORM")) {
    if (!kind.starts_with("AIF")) return ChunkFormat{12, "BODY", true};
    return ChunkFormat{
        .first = 12, .samples_id = "SSND", .big_endian = true, .empty_size = 8};
  }
  if (start.starts_with("caff"))
    return ChunkFormat{8, "data", true, 4, 8, 1, 0, 4};
  // The ids of Wave64 are GUIDs that start with the WAV's.
  if (start.starts_with("riff"))
    return ChunkFormat{40, "data", false, 16, 8, 8, 24, 24};
  return std::nullopt;
}

bool IsAu(std::string_view start) {
  return start.starts_with(".snd") || start.starts_with("dns.");
}

// Of an AU file or one with chunks. `start` is its first 12 bytes.
absl::StatusOr<std::optional<SizeField>> FindSizeOfSamples(
    ByteSource& file, std::string_view start) {
  const std::optional<ChunkFormat> format = ChunkFormatOf(start);
  if (!format) {
    if (!IsAu(start)) return std::nullopt;
    const bool big_endian = start[0] == '.';
    SL_ASSIGN_OR_RETURN(const uint64_t first,
                        SizeField{4, 4, big_endian, 0}.Read(file));
    return SizeField{8, 4, big_endian, static_cast<int64_t>(first)};
  }
  const ChunkWalker chunks(file, *format);
  SL_ASSIGN_OR_RETURN(std::optional<SizeField> field,
                      chunks.Find(format->samples_id));
  if (field && start.substr(2, 2) == "64") {
    SL_ASSIGN_OR_RETURN(const auto sizes, chunks.Find("ds64"));
    if (sizes) field = {sizes->counted_from + 8, 8, false, field->counted_from};
  }
  return field;
}

// After the header come blocks: a type, and a size in 3 bytes.
absl::StatusOr<HeaderPatch> CheckVoc(ByteSource& file) {
  SL_ASSIGN_OR_RETURN(const uint64_t header,
                      SizeField{20, 2, false, 0}.Read(file));
  const auto block = static_cast<int64_t>(header);
  SL_ASSIGN_OR_RETURN(const uint64_t stated,
                      SizeField{block + 1, 3, false, 0}.Read(file));
  const int64_t present = file.size() - block - 4;
  if (std::cmp_greater(stated, present))
    return RefuseShortAudio(stated, present);
  return HeaderPatch();
}

struct SphereSizes {
  int64_t header;
  uint64_t samples;
  bool has_width;
};

// The header is text, with lines such as "sample_count -i 8000".
absl::StatusOr<SphereSizes> ReadSphereSizes(ByteSource& file) {
  SL_ASSIGN_OR_RETURN(const std::string& header, file.Peek(0, 1024));
  const auto number_after = [&](std::string_view name) {
    uint32_t number = 0;
    if (const size_t at = header.find(name); at != std::string::npos) {
      const size_t digits = std::min(
          header.find_first_not_of(' ', at + name.size()), header.size());
      std::from_chars(&header[digits], header.data() + header.size(), number);
    }
    return uint64_t{number};
  };
  if (header.find("embedded-") != std::string::npos) {
    return BadData("it is a compressed SPHERE file; convert it with sph2pipe");
  }
  // Some writers give it as a string.
  const uint64_t width = std::max(number_after("sample_n_bytes -i"),
                                  number_after("sample_n_bytes -s1"));
  return SphereSizes{static_cast<int64_t>(number_after("NIST_1A\n")),
                     number_after("sample_count -i") *
                         number_after("channel_count -i") *
                         std::max<uint64_t>(width, 1),
                     width > 0};
}

absl::StatusOr<HeaderPatch> CheckSphere(ByteSource& file) {
  SL_ASSIGN_OR_RETURN(const SphereSizes sizes, ReadSphereSizes(file));
  const int64_t present = file.size() - sizes.header;
  if (std::cmp_greater(sizes.samples, present))
    return RefuseShortAudio(sizes.samples, present);
  return HeaderPatch();
}

// The file's size, if the chunk states none.
absl::StatusOr<int64_t> EndOfChunk(ByteSource& file, const SizeField& field) {
  SL_ASSIGN_OR_RETURN(const uint64_t stated, field.Read(file));
  return std::cmp_greater(stated, field.empty_size) &&
                 std::cmp_less(stated, file.size() - field.counted_from)
             ? field.counted_from + static_cast<int64_t>(stated)
             : file.size();
}

// The file's size, unless FindSizeOfSamples finds a size that is meant.
absl::StatusOr<int64_t> StatedEndOfSamples(ByteSource& file,
                                           std::string_view start) {
  SL_ASSIGN_OR_RETURN(const auto field, FindSizeOfSamples(file, start));
  if (!field) return file.size();
  SL_ASSIGN_OR_RETURN(const uint64_t stated, field->Read(file));
  if (IsPlaceholder(stated, field->bytes)) return file.size();
  return EndOfChunk(file, *field);
}

// The number that stands for a WAV's encoding; 0 for any other file.
absl::StatusOr<uint64_t> WavEncoding(ByteSource& file) {
  SL_ASSIGN_OR_RETURN(const auto chunk, FindWavChunk(file, "fmt "));
  if (!chunk) return 0;
  SL_ASSIGN_OR_RETURN(const std::string& format, file.Peek(chunk->begin, 26));
  const bool extensible = format.size() == 26 && format.starts_with("\xFE\xFF");
  return LittleEndian(format.substr(extensible ? 24 : 0, 2));
}

}  // namespace

absl::StatusOr<HeaderPatch> CheckAudioHeader(ByteSource& bytes) {
  SL_ASSIGN_OR_RETURN(const std::string& start, bytes.Peek(0, 12));
  if (start.size() < 12) return HeaderPatch();
  if (start.starts_with("Creative Voi")) return CheckVoc(bytes);
  if (start.starts_with("NIST_1A\n")) return CheckSphere(bytes);
  SL_ASSIGN_OR_RETURN(const auto field, FindSizeOfSamples(bytes, start));
  if (!field) return HeaderPatch();  // libsndfile will say what is missing.
  const std::optional<ChunkFormat> format = ChunkFormatOf(start);
  if (!format) return CheckStatedSize(bytes, *field, nullptr);
  const ChunkWalker chunks(bytes, *format);
  return CheckStatedSize(bytes, *field, &chunks);
}

absl::StatusOr<int64_t> FindSamplesEnd(ByteSource& bytes) {
  SL_ASSIGN_OR_RETURN(const std::string& start, bytes.Peek(0, 12));
  if (start.size() < 12) return bytes.size();
  if (start.starts_with("NIST_1A\n")) {
    SL_ASSIGN_OR_RETURN(const SphereSizes sizes, ReadSphereSizes(bytes));
    // Without a count, or a width, the header does not say where they end.
    const bool stated = sizes.samples > 0 && sizes.has_width;
    return stated && std::cmp_less(sizes.samples, bytes.size() - sizes.header)
               ? sizes.header + static_cast<int64_t>(sizes.samples)
               : bytes.size();
  }
  const std::optional<ChunkFormat> format = ChunkFormatOf(start);
  if (IsAu(start) || start.starts_with("riff") ||
      (format && format->samples_id == "BODY")) {
    return StatedEndOfSamples(bytes, start);
  }
  return bytes.size();
}

absl::Status RefuseZeroedSamples(ByteSource& bytes) {
  // Fewer may be padding, or a clipped wave.
  constexpr int64_t kZeros = 4096;
  if (bytes.size() < kZeros) return absl::OkStatus();
  SL_ASSIGN_OR_RETURN(const std::string& start, bytes.Peek(0, 12));
  SL_ASSIGN_OR_RETURN(const int64_t end, StatedEndOfSamples(bytes, start));
  if (end < kZeros) return absl::OkStatus();
  SL_ASSIGN_OR_RETURN(const std::string& tail,
                      bytes.Peek(end - kZeros, kZeros));
  if (tail.find_first_not_of('\0') != std::string::npos)
    return absl::OkStatus();
  return BadData(
      "it is damaged: its samples give way to zeros, which are not silence in "
      "its encoding, as when a download was broken off");
}

absl::StatusOr<std::optional<WavChunk>> FindWavChunk(ByteSource& bytes,
                                                     std::string_view id) {
  SL_ASSIGN_OR_RETURN(const std::string& start, bytes.Peek(0, 12));
  if (!start.starts_with("RIFF") || !start.ends_with("WAVE"))
    return std::nullopt;
  SL_ASSIGN_OR_RETURN(const auto field,
                      ChunkWalker(bytes, {12, "data", false}).Find(id));
  if (!field) return std::nullopt;
  SL_ASSIGN_OR_RETURN(const int64_t end, EndOfChunk(bytes, *field));
  return WavChunk{field->counted_from, end};
}

absl::StatusOr<std::optional<WavChunk>> FindMpegInWav(ByteSource& bytes) {
  constexpr uint64_t kLayer2 = 0x50;
  constexpr uint64_t kLayer3 = 0x55;
  SL_ASSIGN_OR_RETURN(const uint64_t encoding, WavEncoding(bytes));
  if (encoding != kLayer2 && encoding != kLayer3) return std::nullopt;
  return FindWavChunk(bytes, "data");
}

absl::Status RefuseOtherEncoding(ByteSource& bytes) {
  const auto refuse = [](const std::string& what) {
    return BadData("it is ", what,
                   ", which libsndfile does not decode; convert it with "
                   "`ffmpeg -i IN OUT.wav`");
  };
  // PCM, two kinds of ADPCM, floats, A-law, mu-law and GSM.
  constexpr uint64_t kDecoded[] = {0, 1, 2, 0x11, 3, 6, 7, 0x31};
  SL_ASSIGN_OR_RETURN(const uint64_t encoding, WavEncoding(bytes));
  if (std::ranges::count(kDecoded, encoding) == 0)
    return refuse(Cat("a WAV of the encoding 0x", std::hex, encoding));
  SL_ASSIGN_OR_RETURN(const std::string& start, bytes.Peek(0, 22));
  if (start.size() < 22 || !start.starts_with("fLaC")) return absl::OkStatus();
  const uint64_t bits = (BigEndian(start.substr(20)) >> 4 & 31) + 1;
  if (bits == 8 || bits == 16 || bits == 24) return absl::OkStatus();
  return refuse(Cat("FLAC of ", bits, " bits"));
}

absl::StatusOr<std::vector<HeaderPatch>> HideWavTags(ByteSource& bytes,
                                                     const HeaderPatch& size) {
  std::vector<HeaderPatch> patches;
  SL_ASSIGN_OR_RETURN(const std::string& start, bytes.Peek(0, 12));
  if (start.size() < 12 || !start.ends_with("WAVE")) return patches;
  // Samples that the chunk's own size does not cover must not pass for chunks.
  const bool covered = size.bytes.empty() && start.starts_with("RIF");
  const ChunkWalker chunks(bytes, {12, "data", start.starts_with("RIFX")});
  SL_ASSIGN_OR_RETURN(const auto lists, chunks.Lists(covered ? "" : "data"));
  patches.reserve(lists.size());
  for (const int64_t at : lists) patches.push_back({at, "JUNK"});
  return patches;
}

}  // namespace shapeline::internal
