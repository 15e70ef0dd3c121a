// What measuring would learn from a member of an archive, as its sidecar keeps
// it. docs/formats.md describes the encoding.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "shapeline/io/decode_audio.h"
#include "shapeline/io/internal/array/npy_header.h"
#include "shapeline/io/internal/image/image_file.h"

namespace shapeline::internal {

// Each decoder's OpTraits::revision. Facts of another revision are not used.
inline constexpr int kAudioRevision = 3;
inline constexpr int kImageRevision = 2;
inline constexpr int kArrayRevision = 0;
inline constexpr int kTextRevision = 1;

// No decoder accepts the file, and it does not begin as an .npy file does.
struct OtherFacts {};

struct AudioFacts {
  AudioInfo info;
  bool exact = false;  // As AudioFile::exact.
};

struct ArrayFacts {
  struct Array {
    std::string member;  // Empty in an .npy file.
    ArrayLayout layout;  // Without its offset and byte order.
    bool seekable = false;
  };

  // Null unless `member`, as in DecodeArrayOptions, is among `arrays`.
  const Array* Find(const std::string& member) const;

  // The ones that can be read, and that there was room for.
  std::vector<Array> arrays;
  bool several = false;  // Whether the file has more than one.
};

// The file is valid text.
struct TextFacts {
  std::optional<std::string> text;  // Only if the writer was asked to keep it.
};

// They hold for the default ReadLimits. The order of the alternatives is part
// of the format.
struct HeaderFacts {
  int64_t size = 0;
  std::variant<OtherFacts, AudioFacts, ImageHeader, ArrayFacts, TextFacts>
      content;
};

// So that a text fits with the rest.
inline constexpr int64_t kMostKeptTextBytes = 1000;

// At most kMostFactsBytes. The size is left out where it is the member's, as it
// is unless that is gzipped.
std::string EncodeFacts(const HeaderFacts& facts, int64_t member_size);

// Nothing for facts of another revision, or that no file could have. The bytes
// may come from anywhere.
std::optional<HeaderFacts> ParseFacts(std::string_view bytes,
                                      int64_t member_size);

// Nothing unless the file is in an archive whose sidecar has facts that hold
// for these limits. It counts facts that are out of date.
std::optional<HeaderFacts> FindFacts(const TensorRef& input,
                                     const ReadLimits& limits, Counts& counts);

// The same for one kind of file.
template <typename Content>
std::optional<Content> FindFactsOf(const TensorRef& input,
                                   const ReadLimits& limits, Counts& counts) {
  std::optional<HeaderFacts> facts = FindFacts(input, limits, counts);
  Content* content = facts ? std::get_if<Content>(&facts->content) : nullptr;
  if (content == nullptr) return std::nullopt;
  return std::move(*content);
}

}  // namespace shapeline::internal
