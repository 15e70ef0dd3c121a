// SentencePiece's header declares names in Abseil's namespace, so its source
// file includes no Abseil, and neither does this one.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace sentencepiece {
class SentencePieceProcessor;
}

namespace shapeline::internal {

// Each function that returns a string gives the library's error, or an empty
// one.
class SentencePieceModel {
 public:
  SentencePieceModel();
  ~SentencePieceModel();

  std::string Parse(std::string_view bytes);
  std::string Encode(std::string_view text, std::vector<int32_t>& ids) const;
  std::string Decode(const std::vector<int32_t>& ids, std::string& text) const;

  int32_t size() const;
  int32_t bos_id() const;
  int32_t eos_id() const;
  int32_t pad_id() const;
  int32_t unk_id() const;

 private:
  std::unique_ptr<sentencepiece::SentencePieceProcessor> processor_;
};

}  // namespace shapeline::internal
