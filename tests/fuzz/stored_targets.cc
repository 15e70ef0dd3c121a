// The formats that Shapeline itself writes.
#include "shapeline/pipeline/internal/open/index_file.h"
#include "shapeline/pipeline/loader_state.h"
#include "shapeline/pipeline/vocabulary.h"
#include "shapeline/testing/files.h"
#include "shapeline/train/internal/persist/safetensors.h"
#include "tests/fuzz/target.h"

namespace shapeline::fuzz {
namespace {

void FuzzVocabulary(std::string_view input) {
  const absl::StatusOr<Vocabulary> read = Vocabulary::Parse(input);
  if (!read.ok()) return;
  const absl::StatusOr<Vocabulary> again = Vocabulary::Parse(read->Serialize());
  Require(again.ok() && *again == *read, "a vocabulary survives its text");
}

Seeds VocabularySeeds() {
  return {Vocabulary::Create(
              {"a", "\n", "\u00E9"},
              {TokenUnit::kCharacter, Normalization::kNfc, true, true, true})
              ->Serialize(),
          Vocabulary::Create({"dog", "\"cat\""})->Serialize()};
}

void FuzzLoaderState(std::string_view input) {
  const absl::StatusOr<LoaderState> read = LoaderState::Parse(input);
  if (!read.ok()) return;
  const absl::StatusOr<LoaderState> again =
      LoaderState::Parse(read->Serialize());
  Require(again.ok() && *again == *read, "a state survives its text");
}

Seeds LoaderStateSeeds() { return {LoaderState{7, 3, 2, 11, 13}.Serialize()}; }

void FuzzIndex(std::string_view input) {
  const absl::StatusOr<internal::Index> index =
      internal::ReadIndex(FileOf(input));
  size_t bytes = 0;
  for (const auto& [key, section] : index.value_or(internal::Index())) {
    for (const internal::Blob& part : section.parts) bytes += part.bytes.size();
  }
  Require(bytes <= input.size(), "the parts lie within the file");
}

Seeds IndexSeeds() {
  const testing::TempFolder folder;
  const internal::StringTable names({"a.wav", "b/c.wav"});
  Require(
      internal::WriteIndex(folder / "index",
                           {{1, {2, {names.text(), names.ends()}}}, {3, {}}})
          .ok(),
      "a seed can be written");
  return {folder.Read("index")};
}

void FuzzSafetensors(std::string_view input) {
  const auto file = nn::internal::ReadSafetensors(FileOf(input));
  if (!file.ok()) return;
  for (const auto& [name, tensor] : file->tensors) {
    Require(tensor.ref().bytes() <= std::ssize(input),
            "a tensor lies within the file");
  }
}

Seeds SafetensorsSeeds() {
  const testing::TempFolder folder;
  const nn::internal::Safetensors file = {
      {{"weight", Tensor(DType::kF32, {2, 3})},
       {"bias", Tensor(DType::kF32, {})}},
      {{"run", "1"}}};
  Require(WriteSafetensors(folder / "model", file).ok(),
          "a seed can be written");
  return {folder.Read("model")};
}

}  // namespace

std::vector<Target> StoredTargets() {
  return {{"vocabulary", FuzzVocabulary, VocabularySeeds},
          {"loader_state", FuzzLoaderState, LoaderStateSeeds},
          {"index", FuzzIndex, IndexSeeds},
          {"safetensors", FuzzSafetensors, SafetensorsSeeds}};
}

}  // namespace shapeline::fuzz
