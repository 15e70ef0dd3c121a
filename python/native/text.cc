// Vocabularies and tokenizers.
#include "shapeline/io/vocabulary_file.h"
#include "shapeline/ops/encode.h"
#include "shapeline/python/native/calls.h"
#include "shapeline/python/native/interruptible.h"

namespace shapeline::python {
namespace {

using Ids = std::vector<int32_t>;

class PythonTokenizer final : public Tokenizer {
 public:
  explicit PythonTokenizer(const Arguments& a)
      : encode_(a.Get<decltype(encode_)>("encode")),
        decode_(a.Get<decltype(decode_)>("decode")),
        size_(a.Get<int32_t>("size")),
        special_ids_(a.Get<SpecialIds>("special_ids")),
        fingerprint_(a.Get<std::string>("fingerprint")) {}

  absl::StatusOr<Ids> Encode(std::string_view text) const override {
    return encode_(text);
  }
  absl::StatusOr<std::string> Decode(
      absl::Span<const int32_t> ids) const override {
    return decode_(ids);
  }
  int32_t size() const override { return size_; }
  SpecialIds special_ids() const override { return special_ids_; }
  std::string fingerprint() const override { return fingerprint_; }

 private:
  std::function<absl::StatusOr<Ids>(std::string_view)> encode_;
  std::function<absl::StatusOr<std::string>(absl::Span<const int32_t>)> decode_;
  int32_t size_;
  SpecialIds special_ids_;
  std::string fingerprint_;
};

// Python makes each Vocabulary from its stored form, which is also its pickle.
absl::StatusOr<std::string> Serialized(
    const absl::StatusOr<Vocabulary>& vocabulary) {
  if (!vocabulary.ok()) return vocabulary.status();
  return vocabulary->Serialize();
}

void AddVocabularies(Calls& calls) {
  calls.Add("parse_vocabulary", [](const Arguments& a) {
    return Vocabulary::Parse(a.Get<std::string>("text"));
  });
  calls.Add("create_vocabulary", [](const Arguments& a) {
    return Serialized(
        Vocabulary::Create(a.Get<std::vector<std::string>>("tokens"),
                           a.Options<VocabularyOptions>()));
  });
  calls.Add("load_vocabulary", [](const Arguments& a) {
    return WithoutGil([path = a.Get<std::string>("path")] {
      return Serialized(LoadVocabulary(path));
    });
  });
  calls.Add("save_vocabulary", [](const Arguments& a) {
    return SaveVocabulary(a.Get<std::string>("path"),
                          a.Held<Vocabulary>("vocabulary"));
  });
  calls.Add("fit_vocabulary", [](const Arguments& a) {
    auto options = a.Options<FitVocabularyOptions>();
    options.vocabulary = a.Options<VocabularyOptions>();
    return Interruptibly([data = a.Held<Dataset>("dataset"),
                          field = a.Get<std::string>("field"), options,
                          where = a.where()](const Post& post) {
      FitVocabularyOptions posting = options;
      posting.loader = ForPython(options.loader, post);
      return Serialized(FitVocabulary(data, field, posting, where));
    });
  });
  calls.Add("describe_vocabulary", [](const Arguments& a) {
    const auto& vocabulary = a.Held<Vocabulary>("vocabulary");
    return nb::make_tuple(
        ToPython(vocabulary.tokens()), ToPython(vocabulary.pad()),
        ToPython(vocabulary.blank()), ToPython(vocabulary.unknown()));
  });
  calls.Add("find_token", [](const Arguments& a) {
    return a.Held<Vocabulary>("vocabulary").Find(a.Get<std::string>("token"));
  });
  calls.Add("encode_text", [](const Arguments& a) {
    return EncodeText(a.Held<Vocabulary>("vocabulary"),
                      a.Get<std::string>("text"));
  });
  calls.Add("decode_ids", [](const Arguments& a) {
    return a.Held<Vocabulary>("vocabulary").Decode(a.Get<Ids>("ids"));
  });
}

}  // namespace

void AddText(Calls& calls) {
  AddVocabularies(calls);
  calls.Add("load_sentence_piece", [](const Arguments& a) {
    return WithoutGil([path = a.Get<std::string>("path")] {
      return LoadSentencePiece(path);
    });
  });
  calls.Add("python_tokenizer", [](const Arguments& a) -> TokenizerPtr {
    return std::make_shared<PythonTokenizer>(a);
  });
  calls.Add("describe_tokenizer", [](const Arguments& a) {
    const auto tokenizer = a.Get<TokenizerPtr>("tokenizer");
    return nb::make_tuple(tokenizer->size(),
                          ToPython(tokenizer->special_ids()));
  });
  calls.Add("tokenizer_encode", [](const Arguments& a) {
    return a.Get<TokenizerPtr>("tokenizer")->Encode(a.Get<std::string>("text"));
  });
  calls.Add("tokenizer_decode", [](const Arguments& a) {
    return a.Get<TokenizerPtr>("tokenizer")->Decode(a.Get<Ids>("ids"));
  });
}

}  // namespace shapeline::python
