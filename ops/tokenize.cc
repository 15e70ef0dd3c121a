#include "shapeline/ops/tokenize.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/ops/internal/description.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/spec_rules.h"
#include "shapeline/ops/internal/text/word_cache.h"

namespace shapeline {
namespace internal {
namespace {

class TokenizeKernel final : public Kernel {
 public:
  TokenizeKernel(const Tokenizer& tokenizer, const TokenizeOptions& options,
                 int64_t texts)
      : tokenizer_(tokenizer), options_(options), texts_(texts) {}

  absl::Status Run(KernelCall& call) override {
    ids_ = options_.start;
    int64_t prompt = 0;
    for (int i = 0; i < texts_; ++i) {
      prompt = std::ssize(ids_);
      SL_RETURN_IF_ERROR(Append(call.input(i).As<std::string>()()));
    }
    ids_.insert(ids_.end(), options_.end.begin(), options_.end.end());
    for (int output = 0; output < (options_.labels ? 2 : 1); ++output) {
      call.SetExtents(output, {std::ssize(ids_)});
      int32_t* const out = call.output(output).As<int32_t, kAny>().data();
      std::ranges::copy(ids_, out);
      if (output == 1) std::fill_n(out, prompt, options_.ignored_id);
    }
    return absl::OkStatus();
  }

  absl::Status Measure(KernelCall& call, Counts& counts) override {
    SL_RETURN_IF_ERROR(Run(call));
    counts.Add("unknown tokens",
               std::count(ids_.begin() + std::ssize(options_.start),
                          ids_.end() - std::ssize(options_.end),
                          tokenizer_.special_ids().unknown));
    return absl::OkStatus();
  }

 private:
  absl::Status Append(const std::string& text) {
    const size_t first = ids_.size();
    if (options_.cache_words && !words_) {
      SL_ASSIGN_OR_RETURN(words_, WordCache::For(tokenizer_));
    }
    // After an error the whole text is encoded, for the place of the fault.
    if (!words_ || !words_->Append(text, ids_).ok()) {
      SL_ASSIGN_OR_RETURN(const std::vector<int32_t> ids,
                          tokenizer_.Encode(text));
      ids_.resize(first);
      ids_.insert(ids_.end(), ids.begin(), ids.end());
    }
    const int32_t size = tokenizer_.size();
    for (const int32_t id : absl::MakeSpan(ids_).subspan(first)) {
      if (id >= 0 && id < size) continue;
      return MarkFatal(Invalid("the tokenizer gave the id ", id,
                               ", but its size is ", size));
    }
    return absl::OkStatus();
  }

  const Tokenizer& tokenizer_;
  const TokenizeOptions& options_;
  int64_t texts_;
  std::vector<int32_t> ids_;
  std::optional<WordCache> words_;
};

class TokenizeOp final : public Op {
 public:
  TokenizeOp(TokenizerPtr tokenizer, TokenizeOptions options)
      : tokenizer_(std::move(tokenizer)), options_(std::move(options)) {}

  std::string Describe() const override {
    return Description("Tokenize")
        .Flag(CountOf(tokenizer_->size(), "token"), true)
        .Add("start", Join(options_.start, " "), "")
        .Add("end", Join(options_.end, " "), "")
        .Flag("labels", options_.labels)
        .Add("ignored_id", options_.ignored_id, TokenizeOptions().ignored_id)
        .Flag("cache_words", options_.cache_words)
        .str();
  }

  OpTraits traits() const override {
    return WithIdentity(
        TokenizeIdentity(*tokenizer_, options_),
        {.inputs = kAny, .sizing = Sizing::kMeasured, .version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    for (const FieldSpec& text : inputs)
      SL_RETURN_IF_ERROR(text.Expect(DType::kString, {}));
    if (tokenizer_->fingerprint().empty()) {
      return Invalid(
          "the tokenizer's fingerprint is empty; give a text that changes "
          "whenever its ids would");
    }
    SL_RETURN_IF_ERROR(CheckIds("start", options_.start));
    SL_RETURN_IF_ERROR(CheckIds("end", options_.end));
    if (options_.cache_words)
      SL_RETURN_IF_ERROR(WordCache::For(*tokenizer_).status());
    std::vector<FieldSpec> outputs(
        options_.labels ? 2 : 1,
        {.dtype = DType::kI32,
         .axes = {Axis::Variable(
             "tokens", std::ssize(options_.start) + std::ssize(options_.end))},
         .range = ValueRange{0, tokenizer_->size()}});
    if (options_.labels)
      SL_RETURN_IF_ERROR(AdmitValue(options_.ignored_id, outputs[1]));
    return outputs;
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> inputs) const override {
    return std::make_unique<TokenizeKernel>(*tokenizer_, options_,
                                            std::ssize(inputs));
  }

 private:
  absl::Status CheckIds(const char* option,
                        const std::vector<int32_t>& ids) const {
    for (const int32_t id : ids) {
      if (id >= 0 && id < tokenizer_->size()) continue;
      return Invalid(
          '`', option, "` holds ", id, ", which is not in [0, ",
          tokenizer_->size(), ')',
          id == -1
              ? "; special_ids() gives -1 for an id that the tokenizer lacks"
              : "");
    }
    return absl::OkStatus();
  }

  TokenizerPtr tokenizer_;
  TokenizeOptions options_;
};

}  // namespace
}  // namespace internal

OpPtr Tokenize(TokenizerPtr tokenizer, const TokenizeOptions& options) {
  if (tokenizer == nullptr) return nullptr;  // Map refuses it.
  return std::make_shared<internal::TokenizeOp>(std::move(tokenizer), options);
}

}  // namespace shapeline
