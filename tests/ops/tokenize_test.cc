#include "shapeline/ops/tokenize.h"

#include "tests/ops/op_test_util.h"
#include "tests/sentencepiece_bytes.h"

namespace shapeline::testing {
namespace {

// Its ids from 3 on are those of "▁the", "▁cat", "▁" and `last`.
TokenizerPtr Subwords(const std::string& last = "s") {
  const TempFolder folder;
  return Unwrap(LoadSentencePiece(folder.Write(
      "m.model", SentencePieceBytes({"▁the", "▁cat", "▁", last}))));
}

Dataset TextField(const Strings& texts, const std::string& field = "x") {
  return FromVector(texts, {.field = field});
}

// Each byte is an id.
class ByteTokenizer final : public Tokenizer {
 public:
  explicit ByteTokenizer(std::string fingerprint, int32_t size = 100)
      : fingerprint_(std::move(fingerprint)), size_(size) {}

  absl::StatusOr<std::vector<int32_t>> Encode(
      std::string_view text) const override {
    return std::vector<int32_t>(text.begin(), text.end());
  }
  absl::StatusOr<std::string> Decode(
      absl::Span<const int32_t> ids) const override {
    return std::string(ids.begin(), ids.end());
  }
  int32_t size() const override { return size_; }
  std::string fingerprint() const override { return fingerprint_; }

 private:
  std::string fingerprint_;
  int32_t size_;
};

TEST(SentencePiece, EncodesAndDecodes) {
  const TokenizerPtr tokenizer = Subwords();
  EXPECT_EQ(tokenizer->size(), 7);
  EXPECT_THAT(tokenizer->special_ids(), ::testing::FieldsAre(1, 2, -1, 0));
  EXPECT_THAT(Unwrap(tokenizer->Encode("the cats")), ElementsAre(3, 4, 6));
  EXPECT_EQ(Unwrap(tokenizer->Decode({1, 3, 4, 6, 2})), "the cats");
  EXPECT_THAT(tokenizer->Encode("caf\xE9"), FailsWith("not UTF-8 at byte 3"));
  EXPECT_THAT(tokenizer->Decode({-100}), FailsWith("-100", "[0, 7)"));
}

TEST(SentencePiece, NamesAFileThatIsNoModel) {
  const TempFolder folder;
  const std::string model = SentencePieceBytes({"a"});
  for (const std::string& bytes :
       {std::string(), std::string(R"({"model": {}})"),
        model.substr(0, model.size() - 3)}) {
    EXPECT_THAT(LoadSentencePiece(folder.Write("t.model", bytes)),
                FailsWith("t.model", "expected a SentencePiece model"));
  }
  EXPECT_THAT(LoadSentencePiece(folder / "none.model"),
              FailsWith("none.model"));
}

TEST(Tokenize, GivesTheSameIdsFromItsCacheOfWords) {
  const Dataset texts =
      TextField({"the cats the cat", "", " ", " the  cat ", "a \n the\tcat s",
                 "dog dog", std::string(60, 's') + " the"});
  const TokenizerPtr bytes = std::make_shared<ByteTokenizer>("bytes", 128);
  for (const TokenizerPtr& tokenizer : {Subwords(), bytes}) {
    EXPECT_EQ(
        ReadRows(texts.Map("x", Tokenize(tokenizer, {.cache_words = true}))),
        ReadRows(texts.Map("x", Tokenize(tokenizer))));
  }
  EXPECT_THAT(TextField({"the caf\xE9"})
                  .Map("x", Tokenize(Subwords(), {.cache_words = true}))
                  .Open(),
              FailsWith("not UTF-8 at byte 7"));
  // One token for "the cat".
  const TempFolder folder;
  const TokenizerPtr phrases = Unwrap(LoadSentencePiece(
      folder.Write("m.model", SentencePieceBytes({"▁the▁cat", "▁"}))));
  EXPECT_THAT(texts.Map("x", Tokenize(phrases, {.cache_words = true})),
              FailsWith("unset `cache_words`"));
}

TEST(Tokenize, AddsStartAndEndAndCountsUnknownTokens) {
  const Dataset data =
      TextField({"the cat", "", "the dog"})
          .Map("x", Tokenize(Subwords(), {.start = {1, 0}, .end = {2}}));
  EXPECT_EQ(data.spec().fields[0].range, (ValueRange{0, 7}));
  const Records rows = ReadRows(data);
  EXPECT_THAT(rows[0].fields[0].numbers, ElementsAre(1, 0, 3, 4, 2));
  EXPECT_THAT(rows[1].fields[0].numbers, ElementsAre(1, 0, 2));
  EXPECT_THAT(rows[2].fields[0].numbers, ElementsAre(1, 0, 3, 5, 0, 2));
  EXPECT_EQ(ReportAfterEpoch(data).Total("unknown tokens"), 1);
  EXPECT_TRUE(CheckDataset(data.BucketByLength({.field = "x", .budget = 12})));
}

TEST(Tokenize, LeavesThePromptOutOfTheLabels) {
  const Dataset data =
      Zip({TextField({"the cat", ""}), TextField({"cats", ""}, "y")})
          .Map(
              {"x", "y"},
              Tokenize(Subwords(), {.start = {1}, .end = {2}, .labels = true}));
  const Spec& spec = data.spec();
  EXPECT_TRUE(spec.fields[0].axes[0].SameAs(spec.fields[1].axes[0]));
  EXPECT_EQ(spec.fields[1].range, (ValueRange{-100, 7}));
  const Records rows = ReadRows(data);
  EXPECT_THAT(rows[0].fields[0].numbers, ElementsAre(1, 3, 4, 4, 6, 2));
  EXPECT_THAT(rows[0].fields[1].numbers,
              ElementsAre(-100, -100, -100, 4, 6, 2));
  EXPECT_THAT(rows[1].fields[1].numbers, ElementsAre(-100, 2));
  EXPECT_TRUE(CheckDataset(data.Batch(2)));
}

TEST(Tokenize, TellsApartModelsOfOneSize) {
  const TempFolder cache;
  const auto open = [&](const std::string& last) {
    return Unwrap(TextField({"catss"})
                      .Map("x", Tokenize(Subwords(last)))
                      .Open({.index_cache = cache.path()}));
  };
  EXPECT_THAT(Unwrap(open("s").Plan(0, 0)).lengths("x"), ElementsAre(3));
  EXPECT_THAT(Unwrap(open("ss").Plan(0, 0)).lengths("x"), ElementsAre(2));
  EXPECT_THAT(open("s").Resume(open("s").state()), IsOk());
  // These two give equal lengths.
  EXPECT_THAT(open("q").Resume(open("r").state()), Not(IsOk()));
}

TEST(Tokenize, ChecksATokenizerOfTheUsers) {
  const auto with = [](const Strings& texts, const std::string& fingerprint) {
    return TextField(texts).Map(
        "x", Tokenize(std::make_shared<ByteTokenizer>(fingerprint)));
  };
  EXPECT_THAT(Result(with({"AB"}, "1")).numbers, ElementsAre(65, 66));
  EXPECT_THAT(with({"AB", "z"}, "1").Open({.skip_bad = 9}),
              FailsWith("id 122", "size is 100"));
  EXPECT_THAT(with({"AB"}, ""), FailsWith("fingerprint"));
}

TEST(Tokenize, RefusesMistakes) {
  const TokenizerPtr tokenizer = Subwords();
  EXPECT_THAT(
      TextField({""}).Map(
          "x", Tokenize(tokenizer, {.end = {tokenizer->special_ids().pad}})),
      FailsWith("`end` holds -1", "lacks"));
  EXPECT_THAT(Sequences({1}).Map("x", Tokenize(tokenizer)),
              FailsWith("string"));
  EXPECT_THAT(TextField({""}).Map("x", Tokenize(nullptr)), FailsWith("null"));
}

}  // namespace
}  // namespace shapeline::testing
