#pragma once

#include <cstdint>
#include <string>

namespace shapeline::cli {

enum class FileKind : uint8_t { kAudio, kImage, kArray, kText, kOther };

// By the file's first bytes. Only where they say nothing does its file
// extension count, so that a damaged "a.wav" goes to the reader that can say
// what is wrong.
FileKind KindOf(const std::string& path);

FileKind KindOfExtension(const std::string& path);

}  // namespace shapeline::cli
