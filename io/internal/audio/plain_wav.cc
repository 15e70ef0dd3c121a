#include "shapeline/io/internal/audio/plain_wav.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/simd/elementwise.h"

namespace shapeline::internal {
namespace {

constexpr int64_t kRiffHead = 8;  // A chunk's id and size.

bool ParseWavFormat(std::string_view body, PlainWav& wav) {
  constexpr int kIntegers = 1;
  constexpr int kFloats = 3;
  constexpr int kExtensible = 0xFFFE;
  // An extensible format ends in a GUID, which starts with the plain one's tag.
  constexpr std::string_view kGuidEnd(
      "\0\0\0\0\x10\0\x80\0\0\xAA\0\x38\x9B\x71", 14);
  if (body.size() != 16 && body.size() != 18 && body.size() != 40) return false;
  const auto number = [body](int at, int size) {
    return static_cast<int64_t>(LittleEndian(body.substr(at, size)));
  };
  int64_t tag = number(0, 2);
  if (tag == kExtensible && body.size() == 40 && body.ends_with(kGuidEnd)) {
    tag = number(24, 2);
  }
  const int64_t rate = number(4, 4);
  const int64_t bits = number(14, 2);
  wav.rate = static_cast<int>(rate);
  wav.channels = static_cast<int>(number(2, 2));
  wav.sample_bytes = static_cast<int>(bits / 8);
  wav.floats = tag == kFloats;
  return (tag == kIntegers ? bits == 16 || bits == 24 || bits == 32
                           : wav.floats && bits == 32) &&
         wav.rate > 0 && wav.channels > 0 && wav.channels <= 64 &&
         number(12, 2) == wav.channels * bits / 8;
}

bool IsWavRemark(std::string_view id) {
  constexpr std::array<std::string_view, 7> kRemarks = {
      "LIST", "fact", "PEAK", "JUNK", "FLLR", "bext", "id3 "};
  return std::ranges::count(kRemarks, id) > 0;
}

}  // namespace

std::optional<PlainWav> PlainWav::Find(ByteSource& bytes) {
  std::array<char, 4096> buffer;
  const auto read = [&](int64_t at, int64_t size) -> std::string_view {
    if (size > std::ssize(buffer)) return {};
    const auto into = std::as_writable_bytes(std::span(buffer).first(size));
    const absl::StatusOr<int64_t> got =
        bytes.Read(at, {into.data(), into.size()});
    return {buffer.data(), got.value_or(0) == size ? into.size() : 0};
  };
  const std::string_view start = read(0, 12);
  if (std::endian::native != std::endian::little ||
      !start.starts_with("RIFF") || !start.ends_with("WAVE") ||
      std::cmp_not_equal(LittleEndian(start.substr(4, 4)),
                         bytes.size() - kRiffHead)) {
    return std::nullopt;
  }
  PlainWav wav;
  int64_t at = 12;
  for (int chunks = 0; chunks < 8 && at < bytes.size(); ++chunks) {
    const std::string_view head = read(at, kRiffHead);
    if (head.empty()) return std::nullopt;
    const auto size = static_cast<int64_t>(LittleEndian(head.substr(4)));
    const int64_t body = at + kRiffHead;
    at = body + size + size % 2;
    if (size == 0 || body + size > bytes.size()) return std::nullopt;
    if (chunks == 0) {
      if (!head.starts_with("fmt ") || !ParseWavFormat(read(body, size), wav)) {
        return std::nullopt;
      }
    } else if (head.starts_with("data") && wav.offset == 0) {
      const int64_t step = int64_t{wav.channels} * wav.sample_bytes;
      if (size % step != 0) return std::nullopt;
      wav.offset = body;
      wav.samples = size / step;
    } else {
      if (!IsWavRemark(head.substr(0, 4))) return std::nullopt;
      // libsndfile looks for samples inside a remark that makes no sense.
      const std::string_view remark = read(body, size);
      if (remark.empty() || remark.find("data") != std::string_view::npos) {
        return std::nullopt;
      }
    }
  }
  if (at < bytes.size() || wav.offset == 0) return std::nullopt;
  return wav;
}

absl::Status PlainWav::Read(ByteSource& bytes, int64_t first, int64_t count,
                            float* out) const {
  const int64_t start = offset + first * channels * sample_bytes;
  const int64_t values = count * channels;
  if (floats) return bytes.ReadExactly(start, out, values * sample_bytes);
  constexpr int64_t kBlockBytes = 48 << 10;
  constexpr int64_t kLead = 64;
  alignas(kLead) std::array<std::byte, kLead + kBlockBytes> buffer;
  buffer[kLead - 1] = {};
  std::byte* const block = &buffer[kLead];
  const int64_t step = kBlockBytes / sample_bytes;
  for (int64_t done = 0; done < values; done += step) {
    const int64_t size = std::min(step, values - done);
    SL_RETURN_IF_ERROR(bytes.ReadExactly(start + done * sample_bytes, block,
                                         size * sample_bytes));
    PcmToFloats(block, sample_bytes, std::span(out + done, size));
  }
  return absl::OkStatus();
}

}  // namespace shapeline::internal
