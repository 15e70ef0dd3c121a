#pragma once

#include <string>
#include <vector>

#include "shapeline/testing/files.h"

namespace shapeline::testing {

// A unigram SentencePiece model, in Protocol Buffers' wire format. The ids 0 to
// 2 are unknown, start and end, and the pieces, all equally likely, follow.
inline std::string SentencePieceBytes(const std::vector<std::string>& pieces) {
  std::string model;
  const auto add = [&](const std::string& piece, char type) {
    const std::string entry =
        std::string{'\x0A', static_cast<char>(piece.size())} + piece + '\x15' +
        BytesOf(std::vector{-1.0F}) + '\x18' + type;
    model += std::string{'\x0A', static_cast<char>(entry.size())} + entry;
  };
  add("<unk>", 2);
  add("<s>", 3);
  add("</s>", 3);
  for (const std::string& piece : pieces) add(piece, 1);
  return model;
}

}  // namespace shapeline::testing
