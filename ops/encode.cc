#include "shapeline/ops/encode.h"

#include <cstring>
#include <optional>
#include <utility>

#include "absl/strings/str_format.h"
#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"
#include "shapeline/base/text.h"
#include "shapeline/ops/internal/identities.h"
#include "shapeline/ops/internal/text/token_map.h"
#include "shapeline/ops/internal/text/tokens.h"

namespace shapeline {
namespace internal {
namespace {

// Calls `take(id)` for each token. `find(token)` gives an id, or -1.
template <typename Find, typename Take>
absl::Status ForEachId(const Vocabulary& vocabulary, std::string_view text,
                       std::string& buffer, Find find, Take take) {
  std::optional<std::string_view> lacking;
  SL_RETURN_IF_ERROR(ForEachToken(
      text, vocabulary.options(), buffer,
      [&lacking, find, take,
       unknown = vocabulary.unknown().value_or(-1)](std::string_view token) {
        int32_t id = find(token);
        if (id < 0) [[unlikely]] {
          if (unknown < 0) {
            lacking = token;
            return false;
          }
          id = unknown;
        }
        take(id);
        return true;
      }));
  if (!lacking) return absl::OkStatus();
  const bool whole = vocabulary.options().unit == TokenUnit::kWhole;
  return BadData(whole ? "the label " : "the token ", ShowToken(*lacking),
                 " is not among the ", vocabulary.size(), " of the vocabulary",
                 whole ? "" : "; `unknown` gives such tokens an id");
}

std::string DescribeWith(const char* name, const Vocabulary& vocabulary) {
  return absl::StrFormat("%s(%s, %08x)", name,
                         CountOf(vocabulary.size(), "token"),
                         HashOf(vocabulary.Serialize()) >> 32);
}

// Flattening its methods keeps their counters in registers.
class EncodeKernel final : public Kernel {
 public:
  // `ids` holds each id plus 1.
  EncodeKernel(const Vocabulary& vocabulary, const TokenMap& ids)
      : vocabulary_(vocabulary), ids_(ids) {}

  // It keeps no ids, which take four times the memory of a text's characters.
  [[gnu::flatten]] absl::Status Measure(KernelCall& call,
                                        Counts& counts) override {
    const int32_t unknown = vocabulary_.unknown().value_or(-1);
    int64_t tokens = 0;
    int64_t unknowns = 0;
    SL_RETURN_IF_ERROR(Scan(call, [&, unknown](int32_t id) {
      ++tokens;
      if (id == unknown) ++unknowns;
    }));
    SetLength(call, tokens);
    counts.Add("unknown tokens", unknowns);
    return absl::OkStatus();
  }

  [[gnu::flatten]] absl::Status Run(KernelCall& call) override {
    const MutableTensorRef out = call.output(0);
    int64_t tokens = 0;
    SL_RETURN_IF_ERROR(
        Scan(call, [&tokens, ids = reinterpret_cast<int32_t*>(out.data),
                    room = out.shape.elements()](int32_t id) {
          if (tokens < room) ids[tokens] = id;
          ++tokens;
        }));
    // This reports a text that has changed since it was measured.
    SetLength(call, tokens);
    return absl::OkStatus();
  }

 private:
  template <typename Take>
  absl::Status Scan(KernelCall& call, Take take) {
    const auto find = [&ids = ids_](std::string_view token) {
      return static_cast<int32_t>(ids.Get(token) - 1);
    };
    return ForEachId(vocabulary_, call.input(0).As<std::string>()(), buffer_,
                     find, take);
  }

  void SetLength(KernelCall& call, int64_t tokens) const {
    if (vocabulary_.options().unit != TokenUnit::kWhole)
      call.SetExtents(0, {tokens});
  }

  const Vocabulary& vocabulary_;
  const TokenMap& ids_;
  std::string buffer_;
};

class EncodeOp final : public Op {
 public:
  explicit EncodeOp(Vocabulary vocabulary)
      : vocabulary_(std::move(vocabulary)) {
    for (const std::string& token : vocabulary_.tokens()) {
      ids_[token] = vocabulary_.Find(token).value_or(-1) + 1;
    }
  }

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
    return std::make_unique<EncodeKernel>(vocabulary_, ids_);
  }

 private:
  Vocabulary vocabulary_;
  TokenMap ids_;
};

class DecodeKernel final : public Kernel {
 public:
  explicit DecodeKernel(const Vocabulary& vocabulary)
      : vocabulary_(vocabulary) {
    if (vocabulary.options().unit != TokenUnit::kCharacter) return;
    for (int32_t id = 0; id < vocabulary.size(); ++id) {
      const std::string text = vocabulary.Decode({id});
      if (text.size() > sizeof(Spelling::bytes)) {
        spellings_.clear();
        return;
      }
      Spelling& spelling = spellings_.emplace_back();
      spelling.size =
          static_cast<uint8_t>(text.copy(spelling.bytes, text.size()));
    }
  }

  absl::Status Run(KernelCall& call) override {
    const TensorRef in = call.input(0);
    const auto ids = absl::MakeSpan(reinterpret_cast<const int32_t*>(in.data),
                                    in.shape.elements());
    SL_RETURN_IF_ERROR(RequireIdsBelow(vocabulary_.size(), ids));
    std::string& text = call.output(0).As<std::string>()();
    if (spellings_.empty()) {
      text = vocabulary_.Decode(ids);
      return absl::OkStatus();
    }
    text.clear();
    constexpr size_t kChunk = 512;
    char bytes[kChunk * sizeof(Spelling)];
    const Spelling* const spellings = spellings_.data();
    for (size_t first = 0; first < ids.size(); first += kChunk) {
      char* end = bytes;
      for (const int32_t id : ids.subspan(first, kChunk)) {
        const uint8_t size = spellings[id].size;
        std::memcpy(end, &spellings[id], sizeof(Spelling));
        end += size;
      }
      text.append(bytes, end - bytes);
    }
    return absl::OkStatus();
  }

 private:
  // Of a fixed size, to be copied in one move.
  struct Spelling {
    char bytes[15];
    uint8_t size;
  };

  const Vocabulary& vocabulary_;
  std::vector<Spelling> spellings_;  // By id, for characters only.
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
    return std::make_unique<DecodeKernel>(vocabulary_);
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
  std::string buffer;
  SL_RETURN_IF_ERROR(internal::ForEachId(
      vocabulary, text, buffer,
      [&](std::string_view token) {
        return vocabulary.Find(token).value_or(-1);
      },
      [&](int32_t id) { ids.push_back(id); }));
  return ids;
}

OpPtr Decode(Vocabulary vocabulary) {
  return std::make_shared<internal::DecodeOp>(std::move(vocabulary));
}

}  // namespace shapeline
