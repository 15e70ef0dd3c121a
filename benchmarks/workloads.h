// The loading workloads of docs/performance.md, over the corpus that
// make_corpus.py writes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "shapeline/pipeline/dataset.h"

namespace shapeline::benchmarks {

// The program's one argument.
const std::string& Corpus();

struct Workload {
  Dataset data;
  // The field whose steps are the units, or empty if rows are.
  std::string steps_of = {};
};

Workload AudioFrames(const std::string& corpus);
Workload SpeechBucket(const std::string& corpus);
Workload PairedCrop(const std::string& corpus);
Workload PairedCropCached(const std::string& corpus);
Workload ArrayBucket(const std::string& corpus);
Workload CsvTables(const std::string& corpus);
Workload FileBytes(const std::string& corpus);
Workload TextWindows(const std::string& corpus);
Workload TinyElements(const std::string& corpus);
Workload JpegCrop(const std::string& corpus);
Workload WhisperFeatures(const std::string& corpus);
Workload TarSpeech(const std::string& corpus);
Workload AugmentedSpeech(const std::string& corpus);
Workload PackedText(const std::string& corpus);

// Each decodes one folder of the corpus's part "compressed".
Workload DecodeSpeech(const std::string& corpus, const std::string& format,
                      int rate);
Workload DecodePhotos(const std::string& corpus, const std::string& format);

// It leaves nothing in the index cache. An error ends the program.
Loader OpenOrExit(const Dataset& data, int threads = 0);

// Takes every batch of an epoch, and returns the units, without filler.
int64_t Drain(Loader& loader, std::string_view steps_of = {});

}  // namespace shapeline::benchmarks
