#include "shapeline/ops/encode.h"

#include <set>
#include <utility>

#include "absl/strings/str_format.h"
#include "shapeline/pipeline/internal/errors.h"
#include "shapeline/pipeline/internal/hash.h"

namespace shapeline {
namespace internal {
namespace {

class EncodeOp final : public Op {
 public:
  explicit EncodeOp(Vocabulary vocabulary)
      : vocabulary_(std::move(vocabulary)) {}

  std::string Describe() const override {
    uint64_t hash = 0;
    for (const std::string& token : vocabulary_.tokens()) {
      hash = HashOf(hash, token);
    }
    return absl::StrFormat("Encode(%d tokens, %08x)", vocabulary_.size(),
                           hash >> 32);
  }

  OpTraits traits() const override {
    return {.sizing = Sizing::kMeasured, .version = "1"};
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(inputs[0].Expect(DType::kString, {}));
    return std::vector<FieldSpec>{{.dtype = DType::kI32,
                                   .range = ValueRange{0, vocabulary_.size()},
                                   .vocabulary = vocabulary_}};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return Kernel::From([this](KernelCall& call) {
      const std::string& label = call.input(0).As<std::string>()();
      const std::optional<int32_t> id = vocabulary_.Find(label);
      if (!id) {
        return BadData("the label ", Quote(label), " is not among the ",
                       vocabulary_.size(), " of the vocabulary");
      }
      call.output(0).As<int32_t>()() = *id;
      return absl::OkStatus();
    });
  }

 private:
  Vocabulary vocabulary_;
};

}  // namespace
}  // namespace internal

absl::StatusOr<Vocabulary> FitVocabulary(const Dataset& dataset,
                                         std::string_view field,
                                         const FitVocabularyOptions& options,
                                         Where where) {
  const Dataset labels = dataset.Select(field, where);
  SL_RETURN_IF_ERROR(labels.status());
  SL_RETURN_IF_ERROR(internal::WithContext(
      internal::Label("FitVocabulary", where),
      labels.spec().fields[0].Expect(DType::kString, {})));
  // Every rank must come to the same vocabulary.
  LoaderOptions whole = options.loader;
  whole.rank = 0;
  whole.ranks = 1;
  SL_ASSIGN_OR_RETURN(Loader loader, labels.Batch(1024, {}, where).Open(whole));
  SL_ASSIGN_OR_RETURN(const auto label, loader.Bind<std::string, kAny>(field));
  std::set<std::string> tokens;
  for (const absl::StatusOr<Batch>& batch : loader.NextEpoch()) {
    SL_RETURN_IF_ERROR(batch.status());
    tokens.insert((*batch)[label].begin(), (*batch)[label].end());
  }
  return Vocabulary::Create({tokens.begin(), tokens.end()});
}

OpPtr Encode(Vocabulary vocabulary) {
  return std::make_shared<internal::EncodeOp>(std::move(vocabulary));
}

}  // namespace shapeline
