#include "shapeline/ops/internal/text/sentencepiece_model.h"

#include <sentencepiece_processor.h>

namespace shapeline::internal {
namespace {

template <typename Status>
std::string ErrorText(const Status& status) {
  return status.ok() ? "" : status.ToString();
}

}  // namespace

SentencePieceModel::SentencePieceModel()
    : processor_(std::make_unique<sentencepiece::SentencePieceProcessor>()) {}

SentencePieceModel::~SentencePieceModel() = default;

std::string SentencePieceModel::Parse(std::string_view bytes) {
  return ErrorText(processor_->LoadFromSerializedProto(bytes));
}

std::string SentencePieceModel::Encode(std::string_view text,
                                       std::vector<int32_t>& ids) const {
  return ErrorText(processor_->Encode(text, &ids));
}

std::string SentencePieceModel::Decode(const std::vector<int32_t>& ids,
                                       std::string& text) const {
  return ErrorText(processor_->Decode(ids, &text));
}

int32_t SentencePieceModel::size() const { return processor_->GetPieceSize(); }
int32_t SentencePieceModel::bos_id() const { return processor_->bos_id(); }
int32_t SentencePieceModel::eos_id() const { return processor_->eos_id(); }
int32_t SentencePieceModel::pad_id() const { return processor_->pad_id(); }
int32_t SentencePieceModel::unk_id() const { return processor_->unk_id(); }

}  // namespace shapeline::internal
