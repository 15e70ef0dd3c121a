#include "shapeline/io/internal/facts/header_facts.h"

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "shapeline/base/varint.h"
#include "shapeline/io/internal/decoder_input.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline::internal {
namespace {

// In the order of HeaderFacts::content.
constexpr std::array<int, 5> kRevisions = {0, kAudioRevision, kImageRevision,
                                           kArrayRevision, kTextRevision};

// The first number holds the kind, whether a size follows, and the revision.
constexpr int kHasSize = 8;
constexpr int kRevisionStep = 16;

void AppendNumbers(std::initializer_list<int64_t> numbers, std::string& out) {
  for (const int64_t number : numbers) AppendVarint(number, out);
}

void AppendContent(const OtherFacts& /*other*/, std::string& /*out*/) {}

void AppendContent(const AudioFacts& audio, std::string& out) {
  const auto& [rate, channels, samples] = audio.info;
  AppendNumbers({rate, int64_t{channels} * 2 + (audio.exact ? 1 : 0), samples},
                out);
}

void AppendContent(const ImageHeader& image, std::string& out) {
  const auto& [height, width, channels, bits, has_indices, orientation] = image;
  AppendNumbers({height, width, channels, bits / 8, has_indices, orientation},
                out);
}

void AppendContent(const ArrayFacts& file, std::string& out) {
  AppendNumbers({file.several}, out);
  for (const auto& [member, layout, seekable] : file.arrays) {
    const size_t before = out.size();
    AppendSized(member, out);
    AppendNumbers({layout.type.kind, layout.type.bytes, layout.complex,
                   seekable, layout.shape.rank()},
                  out);
    for (const int64_t extent : layout.shape) AppendVarint(extent, out);
    if (out.size() > kMostFactsBytes) out.resize(before);
  }
}

void AppendContent(const TextFacts& file, std::string& out) {
  if (file.text && std::ssize(*file.text) <= kMostKeptTextBytes) {
    AppendSized(*file.text, out);
  }
}

class FactsParser {
 public:
  explicit FactsParser(std::string_view bytes) : in_(bytes) {}

  std::optional<HeaderFacts> Parse(int64_t member_size) {
    const int tag = Int(0, INT_MAX);
    const int kind = tag % kHasSize;
    if (kind >= std::ssize(kRevisions) ||
        tag / kRevisionStep != kRevisions[kind]) {
      return std::nullopt;
    }
    HeaderFacts facts = {
        (tag & kHasSize) != 0 ? Long(0, INT64_MAX) : member_size, {}};
    if (kind == 1) facts.content = Audio();
    if (kind == 2) facts.content = Image();
    if (kind == 3) facts.content = Arrays();
    if (kind == 4) facts.content = Text();
    if (!valid_ || !in_.ok() || !in_.rest().empty()) return std::nullopt;
    return facts;
  }

 private:
  int64_t Long(int64_t least, int64_t most) {
    const auto number = static_cast<int64_t>(in_.Number());
    valid_ = valid_ && least <= number && number <= most;
    return valid_ ? number : least;
  }
  int Int(int least, int most) { return static_cast<int>(Long(least, most)); }
  bool Flag() { return Int(0, 1) == 1; }

  AudioFacts Audio() {
    const int rate = Int(1, INT_MAX);
    const int word = Int(2, INT_MAX);
    const int channels = word / 2;
    return {{rate, channels, Long(0, ReadLimits().samples / channels)},
            word % 2 == 1};
  }

  ImageHeader Image() {
    const int64_t height = Long(1, ReadLimits().pixels);
    return {height,    Long(1, ReadLimits().pixels / height),
            Int(1, 4), 8 * Int(1, 2),
            Flag(),    Int(1, 8)};
  }

  ArrayFacts Arrays() {
    ArrayFacts file = {.arrays = {}, .several = Flag()};
    while (valid_ && in_.ok() && !in_.rest().empty()) {
      auto& [member, layout, seekable] = file.arrays.emplace_back();
      member = in_.Sized();
      layout.type = {static_cast<char>(Int('a', 'z')), Int(1, 16)};
      valid_ = valid_ && layout.type.IsReadable();
      layout.complex = Flag();
      seekable = Flag();
      int64_t room = INT64_MAX / 16;  // So that its bytes can be counted.
      for (int axes = Int(0, kMaxRank); axes > 0; --axes) {
        const int64_t extent = Long(0, room);
        layout.shape.push_back(extent);
        room /= std::max<int64_t>(extent, 1);
      }
    }
    return file;
  }

  TextFacts Text() {
    if (in_.rest().empty()) return {};
    return {std::string(in_.Sized())};
  }

  VarintReader in_;
  bool valid_ = true;
};

// Of all limits, only the one on pixels can be checked from the facts.
bool HoldFor(const HeaderFacts& facts, const ReadLimits& limits) {
  constexpr ReadLimits kUsual;
  const auto* image = std::get_if<ImageHeader>(&facts.content);
  return (image == nullptr || image->height * image->width <= limits.pixels) &&
         limits.samples >= kUsual.samples &&
         limits.header_bytes >= kUsual.header_bytes &&
         limits.text_bytes >= kUsual.text_bytes;
}

}  // namespace

const ArrayFacts::Array* ArrayFacts::Find(const std::string& member) const {
  const auto found = std::ranges::find_if(arrays, [&](const Array& array) {
    return member.empty() ? !several : array.member == member;
  });
  return found != arrays.end() ? &*found : nullptr;
}

std::string EncodeFacts(const HeaderFacts& facts, int64_t member_size) {
  const auto kind = static_cast<int64_t>(facts.content.index());
  std::string out;
  const bool has_size = facts.size != member_size;
  AppendVarint(kind + (has_size ? kHasSize : 0) +
                   int64_t{kRevisions[kind]} * kRevisionStep,
               out);
  if (has_size) AppendVarint(facts.size, out);
  std::visit([&](const auto& content) { AppendContent(content, out); },
             facts.content);
  return out;
}

std::optional<HeaderFacts> ParseFacts(std::string_view bytes,
                                      int64_t member_size) {
  return FactsParser(bytes).Parse(member_size);
}

std::optional<HeaderFacts> FindFacts(const TensorRef& input,
                                     const ReadLimits& limits, Counts& counts) {
  const std::string* path = PathOf(input);
  if (path == nullptr || StorageScope::Current() == nullptr)
    return std::nullopt;
  const Member* const member = Storage::Current().FindFacts(*path);
  if (member == nullptr) return std::nullopt;
  std::optional<HeaderFacts> facts = ParseFacts(member->facts, member->size);
  if (!facts) {
    counts.Add(
        "files read in Open because their sidecar is of another release");
  }
  if (facts && !HoldFor(*facts, limits)) facts.reset();
  return facts;
}

}  // namespace shapeline::internal
