#include "shapeline/ops/encode.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"
#include "shapeline/base/text.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/text/tokens.h"

namespace shapeline {
namespace internal {
namespace {

absl::Status AppendIds(const Vocabulary& vocabulary, std::string_view text,
                       std::vector<int32_t>& ids) {
  const bool whole = vocabulary.options().unit == TokenUnit::kWhole;
  return ForEachToken(text, vocabulary.options(), [&](std::string_view token) {
    std::optional<int32_t> id = vocabulary.Find(token);
    if (!id) id = vocabulary.unknown();
    if (!id) {
      return BadData(whole ? "the label " : "the token ", ShowToken(token),
                     " is not among the ", vocabulary.size(),
                     " of the vocabulary",
                     whole ? "" : "; `unknown` gives such tokens an id");
    }
    ids.push_back(*id);
    return absl::OkStatus();
  });
}

std::string DescribeWith(const char* name, const Vocabulary& vocabulary) {
  return absl::StrFormat("%s(%s, %08x)", name,
                         CountOf(vocabulary.size(), "token"),
                         HashOf(vocabulary.Serialize()) >> 32);
}

class EncodeKernel final : public Kernel {
 public:
  explicit EncodeKernel(Vocabulary vocabulary)
      : vocabulary_(std::move(vocabulary)) {}

  absl::Status Run(KernelCall& call) override {
    ids_.clear();
    SL_RETURN_IF_ERROR(
        AppendIds(vocabulary_, call.input(0).As<std::string>()(), ids_));
    if (vocabulary_.options().unit != TokenUnit::kWhole) {
      call.SetExtents(0, {std::ssize(ids_)});
    }
    std::ranges::copy(ids_, reinterpret_cast<int32_t*>(call.output(0).data));
    return absl::OkStatus();
  }

  absl::Status Measure(KernelCall& call, Counts& counts) override {
    SL_RETURN_IF_ERROR(Run(call));
    counts.Add("unknown tokens",
               std::ranges::count(ids_, vocabulary_.unknown().value_or(-1)));
    return absl::OkStatus();
  }

 private:
  Vocabulary vocabulary_;
  std::vector<int32_t> ids_;
};

class EncodeOp final : public Op {
 public:
  explicit EncodeOp(Vocabulary vocabulary)
      : vocabulary_(std::move(vocabulary)) {}

  std::string Describe() const override {
    return DescribeWith("Encode", vocabulary_);
  }

  OpTraits traits() const override {
    return WithIdentity(EncodeIdentity(vocabulary_),
                        {.sizing = Sizing::kMeasured, .version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(inputs[0].Expect(DType::kString, {}));
    FieldSpec ids = {.dtype = DType::kI32,
                     .range = ValueRange{0, vocabulary_.size()},
                     .vocabulary = vocabulary_};
    if (vocabulary_.options().unit != TokenUnit::kWhole) {
      ids.axes = {Axis::Variable("tokens")};
    }
    return std::vector{ids};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return std::make_unique<EncodeKernel>(vocabulary_);
  }

 private:
  Vocabulary vocabulary_;
};

class DecodeOp final : public Op {
 public:
  explicit DecodeOp(Vocabulary vocabulary)
      : vocabulary_(std::move(vocabulary)) {}

  std::string Describe() const override {
    return DescribeWith("Decode", vocabulary_);
  }

  OpTraits traits() const override {
    return WithIdentity(DecodeIdentity(vocabulary_), {.version = "1"});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    const FieldSpec& ids = inputs[0];
    SL_RETURN_IF_ERROR(
        ids.Expect(DType::kI32, ids.rank() == 0 ? Shape() : Shape{kAny}));
    if (ids.vocabulary && ids.vocabulary != vocabulary_) {
      return Invalid(ids, " was encoded with another vocabulary");
    }
    return std::vector<FieldSpec>{{.dtype = DType::kString}};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return Kernel::From([this](KernelCall& call) {
      const TensorRef in = call.input(0);
      const auto ids = absl::MakeSpan(reinterpret_cast<const int32_t*>(in.data),
                                      in.shape.elements());
      SL_RETURN_IF_ERROR(RequireIdsBelow(vocabulary_.size(), ids));
      call.output(0).As<std::string>()() = vocabulary_.Decode(ids);
      return absl::OkStatus();
    });
  }

 private:
  Vocabulary vocabulary_;
};

}  // namespace
}  // namespace internal

OpPtr Encode(Vocabulary vocabulary) {
  return std::make_shared<internal::EncodeOp>(std::move(vocabulary));
}

absl::StatusOr<std::vector<int32_t>> EncodeText(const Vocabulary& vocabulary,
                                                std::string_view text) {
  std::vector<int32_t> ids;
  SL_RETURN_IF_ERROR(internal::AppendIds(vocabulary, text, ids));
  return ids;
}

OpPtr Decode(Vocabulary vocabulary) {
  return std::make_shared<internal::DecodeOp>(std::move(vocabulary));
}

}  // namespace shapeline
