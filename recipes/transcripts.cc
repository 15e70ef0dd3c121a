#include "shapeline/recipes/transcripts.h"

#include <utf8proc.h>

#include <utility>

#include "absl/strings/str_replace.h"
#include "shapeline/recipes/layouts/names.h"

namespace shapeline::recipes {
namespace {

bool IsLetterOrDigit(int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

bool IsPunctuationMark(int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO;
}

bool IsSpaceOrControl(int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CC;
}

// Each byte that is not UTF-8 gives U+FFFD.
std::vector<int32_t> CodePointsOf(std::string_view text) {
  std::vector<int32_t> codes;
  while (!text.empty()) {
    int32_t code = 0;
    const auto size = utf8proc_iterate(
        reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
    codes.push_back(size > 0 ? code : 0xFFFD);
    text.remove_prefix(size > 0 ? size : 1);
  }
  return codes;
}

// Decode gives U+FFFD for the bytes of a character that is not yet whole.
bool IsPartOfACharacter(const std::string& piece) {
  return piece.find("\uFFFD") != std::string::npos;
}

}  // namespace

std::string CleanTranscript(std::string_view text, bool normalize) {
  const std::vector<int32_t> codes = CodePointsOf(Nfc(std::string(text)));
  std::string clean;
  bool after_space = false;
  for (size_t i = 0; i < codes.size(); ++i) {
    int32_t code = normalize ? utf8proc_tolower(codes[i]) : codes[i];
    if (normalize && IsPunctuationMark(code)) {
      const bool apostrophe =
          (code == '\'' || code == 0x2019) && i > 0 && i + 1 < codes.size() &&
          IsLetterOrDigit(codes[i - 1]) && IsLetterOrDigit(codes[i + 1]);
      code = apostrophe ? u'\'' : u' ';
    }
    // The mark is a space to SentencePiece, and so to DecodeWords.
    if (IsSpaceOrControl(code) || code == 0x2581) {
      after_space = true;
      continue;
    }
    if (std::exchange(after_space, false) && !clean.empty()) clean += ' ';
    uint8_t bytes[4];
    clean.append(reinterpret_cast<const char*>(bytes),
                 utf8proc_encode_char(code, bytes));
  }
  return clean;
}

absl::StatusOr<PieceSplitter> PieceSplitter::Create(TokenizerPtr tokenizer) {
  PieceSplitter splitter;
  splitter.tokenizer_ = std::move(tokenizer);
  const int32_t unknown = splitter.tokenizer_->special_ids().unknown;
  // Every SentencePiece model has this id, and it never joins with the next.
  splitter.lead_ = unknown;
  const absl::StatusOr<std::string> lead =
      splitter.tokenizer_->Decode({splitter.lead_});
  if (!lead.ok()) return lead.status();
  splitter.lead_size_ = lead->size();
  for (int32_t id = 0; id < splitter.tokenizer_->size(); ++id) {
    absl::StatusOr<std::string> piece =
        id == unknown ? std::string(kUnknown) : splitter.Spell({id});
    if (!piece.ok()) return piece.status();
    splitter.pieces_.push_back(*std::move(piece));
  }
  return splitter;
}

absl::StatusOr<std::string> PieceSplitter::Split(std::string_view text) const {
  const absl::StatusOr<std::vector<int32_t>> ids = tokenizer_->Encode(text);
  if (!ids.ok()) return ids.status();
  constexpr size_t kMostBytesInACharacter = 4;
  std::string pieces;
  std::vector<int32_t> bytes;
  for (const int32_t id : *ids) {
    absl::StatusOr<std::string> piece = pieces_[id];
    if (IsPartOfACharacter(*piece)) {
      bytes.push_back(id);
      piece = Spell(bytes);
      if (!piece.ok()) return piece;
      if (IsPartOfACharacter(*piece) && bytes.size() < kMostBytesInACharacter)
        continue;
    }
    bytes.clear();
    if (!pieces.empty()) pieces += ' ';
    pieces += *piece;
  }
  return pieces;
}

absl::StatusOr<std::string> PieceSplitter::Spell(
    std::vector<int32_t> ids) const {
  ids.insert(ids.begin(), lead_);
  absl::StatusOr<std::string> text = tokenizer_->Decode(ids);
  if (!text.ok()) return text;
  return absl::StrReplaceAll(text->substr(lead_size_),
                             {{" ", std::string(kWordMark)}});
}

}  // namespace shapeline::recipes
