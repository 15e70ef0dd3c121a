#include "shapeline/ops/tokenizer.h"

#include <ios>

#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"
#include "shapeline/ops/internal/small_file.h"
#include "shapeline/ops/internal/text/sentencepiece_model.h"
#include "shapeline/ops/internal/text/tokens.h"

namespace shapeline {
namespace internal {
namespace {

class SentencePieceTokenizer final : public Tokenizer {
 public:
  absl::Status Load(const std::string& path) {
    SL_ASSIGN_OR_RETURN(const std::string bytes, ReadSmallFile(path, 256));
    fingerprint_ = Cat("sentencepiece ", std::hex, HashBytes(bytes));
    const std::string error = model_.Parse(bytes);
    if (!error.empty()) {
      return BadData(
          "expected a SentencePiece model, such as tokenizer.model or "
          "spiece.model; for tokenizer.json and other formats, implement "
          "Tokenizer. SentencePiece says ",
          Quote(error));
    }
    // The library looks each up by its name, and Tokenize asks for every
    // record.
    special_ids_ = {model_.bos_id(), model_.eos_id(), model_.pad_id(),
                    model_.unk_id()};
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<int32_t>> Encode(
      std::string_view text) const override {
    // The library would put U+FFFD in place of a wrong byte.
    SL_RETURN_IF_ERROR(RequireUtf8(text));
    std::vector<int32_t> ids;
    const std::string error = model_.Encode(text, ids);
    if (!error.empty()) return BadData(error);
    return ids;
  }

  absl::StatusOr<std::string> Decode(
      absl::Span<const int32_t> ids) const override {
    SL_RETURN_IF_ERROR(RequireIdsBelow(size(), ids));
    std::string text;
    const std::string error = model_.Decode({ids.begin(), ids.end()}, text);
    if (!error.empty()) return BadData(error);
    return text;
  }

  int32_t size() const override { return model_.size(); }
  SpecialIds special_ids() const override { return special_ids_; }
  std::string fingerprint() const override { return fingerprint_; }

 private:
  SentencePieceModel model_;
  SpecialIds special_ids_;
  std::string fingerprint_;
};

}  // namespace
}  // namespace internal

absl::StatusOr<TokenizerPtr> LoadSentencePiece(const std::string& path) {
  auto tokenizer = std::make_shared<internal::SentencePieceTokenizer>();
  SL_RETURN_IF_ERROR(
      internal::WithContext(internal::Quote(path), tokenizer->Load(path)));
  return tokenizer;
}

}  // namespace shapeline
