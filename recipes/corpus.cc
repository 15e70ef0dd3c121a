#include "shapeline/recipes/corpus.h"

#include <algorithm>

#include "shapeline/io/decode_audio.h"
#include "shapeline/io/read_text.h"
#include "shapeline/ops/fit_vocabulary.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/recipes/layouts/each_file.h"
#include "shapeline/recipes/layouts/manifests.h"
#include "shapeline/recipes/layouts/pairs.h"

namespace shapeline::recipes {

Strings AudioExtensions() {
  return {"wav",  "flac", "ogg",  "opus", "mp3", "m4a", "aac",
          "webm", "aif",  "aiff", "au",   "caf", "sph", "w64"};
}

Strings ImageExtensions() { return {"png", "jpg", "jpeg", "webp"}; }

CorpusKind WithTranscripts(const std::string& field,
                           const Strings& extensions) {
  CorpusKind kind = {
      extensions,
      {ListedInManifest({field, "text"}, extensions), WithTextFiles(field)}};
  kind.extensions.emplace_back("txt");
  return kind;
}

Dataset Transcribed(const Reading& reading) {
  if (reading.layout != "pairs") return reading.Records();
  return reading.Records().Map("text", ReadText({.drop_final_line_end = true}));
}

absl::StatusOr<Vocabulary> FitTokens(const Dataset& records,
                                     const std::string& field,
                                     const VocabularyOptions& vocabulary,
                                     const LoaderOptions& options) {
  return SkippingBadRecords(options, [&](const LoaderOptions& opening) {
    return FitVocabulary(records, field,
                         {.vocabulary = vocabulary, .loader = opening});
  });
}

Dataset OneFile(const std::string& path, const std::string& field) {
  return FromVector(std::vector{path}, {.field = field});
}

absl::StatusOr<int> LowestRate(const Dataset& files, const std::string& field,
                               int highest, const LoaderOptions& options) {
  constexpr size_t kSample = 256;
  const absl::StatusOr<std::vector<std::string>> paths =
      ReadStrings(files, field, options);
  if (!paths.ok()) return paths.status();
  Strings sample;
  for (size_t i = 0; i < paths->size(); i += 1 + paths->size() / kSample)
    sample.push_back((*paths)[i]);
  // Segments share their files.
  std::ranges::sort(sample);
  sample.erase(std::unique(sample.begin(), sample.end()), sample.end());
  const auto infos = ReadEach(sample, options, [](const std::string& path) {
    return ReadAudioInfo(path);
  });
  if (!infos.ok()) return infos.status();
  int rate = highest;
  for (const absl::StatusOr<AudioInfo>& info : *infos) {
    if (info.ok()) rate = std::min(rate, info->rate);
  }
  return std::max(rate, 8000);
}

DatasetSplit Corpus::TrainAndTest(
    const std::function<Dataset(const Reading&)>& make) const {
  if (test && !leaves_out_tenth) return {make(train), make(*test)};
  DatasetSplit split = make(train).Split({.fraction = 0.1});
  if (test) split.held_out = make(*test);
  return split;
}

}  // namespace shapeline::recipes
