// Lets the scripts here run sources and ops through ctypes. Options and
// results are JSON, and a result lives until the next call.
#include "shapeline/pipeline/sources.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>

#include "absl/strings/escaping.h"
#include "shapeline/io/from_arrow.h"
#include "shapeline/io/list_files.h"
#include "shapeline/io/read_bytes.h"
#include "shapeline/io/read_shards.h"
#include "shapeline/io/read_tokens.h"
#include "shapeline/ops/kaldi_fbank.h"
#include "shapeline/ops/tokenize.h"
#include "shapeline/ops/whisper_log_mel.h"

namespace shapeline {
namespace {

using Json = nlohmann::json;

DType DTypeNamed(const std::string& name) {
  for (int i = 0; i <= static_cast<int>(DType::kBool); ++i) {
    std::ostringstream text;
    text << static_cast<DType>(i);
    if (text.str() == name) return static_cast<DType>(i);
  }
  throw std::invalid_argument(name);
}

Json Describe(const Batch& batch, const std::string& field) {
  const TensorRef values = *batch.tensor(field);
  std::ostringstream dtype;
  dtype << values.dtype;
  Json described = {
      {"dtype", dtype.str()},
      {"shape", std::vector(values.shape.begin(), values.shape.end())},
      {"lengths", Json::array()},
      {"hex", Json::array()}};
  for (int axis = 1; axis < values.shape.rank(); ++axis) {
    const auto lengths = batch.lengths(field, axis);
    described["lengths"].push_back(std::vector(lengths.begin(), lengths.end()));
  }
  if (values.dtype != DType::kString) {
    described["hex"] = absl::BytesToHexString(std::string(
        reinterpret_cast<const char*>(values.data), values.bytes()));
    return described;
  }
  for (int64_t i = 0; i < values.shape.elements(); ++i) {
    described["hex"].push_back(absl::BytesToHexString(
        reinterpret_cast<const std::string*>(values.data)[i]));
  }
  return described;
}

Json Load(const Dataset& data) {
  absl::StatusOr<Loader> loader = data.Shuffle().Batch(7).Open(
      {.threads = 2, .skip_bad = 1 << 20, .index_cache = ""});
  if (!loader.ok()) return {{"error", loader.status().ToString()}};
  Json batches = Json::array();
  for (const absl::StatusOr<Batch>& batch : loader->NextEpoch()) {
    if (!batch.ok()) return {{"error", batch.status().ToString()}};
    Json fields;
    for (const FieldSpec& field : batch->spec().fields) {
      fields[field.name] = Describe(*batch, field.name);
    }
    const auto weights = batch->weights();
    batches.push_back({{"keys", batch->keys()},
                       {"weights", std::vector(weights.begin(), weights.end())},
                       {"fields", fields}});
  }
  return {{"batches", batches}, {"skipped", loader->report().skipped}};
}

const char* Reply(const Dataset& data) {
  static std::string reply;
  reply = Load(data).dump();
  return reply.c_str();
}

}  // namespace

extern "C" const char* LoadArrow(ArrowArrayStream* stream, const char* json) {
  const Json asked = Json::parse(json);
  FromArrowOptions options = {.key = asked.at("key"),
                              .nulls = asked.at("nulls")};
  for (const Json& column : asked.at("columns")) {
    options.columns.push_back(
        {.name = column.at("name"), .pad = asked.at("pad")});
    if (column.contains("dtype")) {
      options.columns.back().dtype = DTypeNamed(column["dtype"]);
    }
  }
  return Reply(FromArrow(stream, options));
}

extern "C" const char* LoadTokens(const char* pattern, const char* json) {
  const Json asked = Json::parse(json);
  return Reply(ReadTokens(pattern, {.record = asked.at("record"),
                                    .dtype = DTypeNamed(asked.at("dtype"))}));
}

extern "C" const char* LoadShards(const char* pattern, const char* json) {
  ReadShardsOptions options;
  for (const std::string extension : Json::parse(json)) {
    options.fields.push_back({extension, {extension}});
  }
  Dataset data = ReadShards(pattern, options);
  for (const ShardField& field : options.fields) {
    data = data.Map(field.name, ReadBytes());
  }
  return Reply(data);
}

extern "C" const char* LoadFiles(const char* pattern) {
  return Reply(ListFiles(pattern).Map("path", ReadBytes()));
}

// Gives the number of values, which it writes to `out` if they fit. Features
// are too large to pass as JSON.
extern "C" int ComputeFeatures(const char* json, const float* samples,
                               int count, float* out, int room) {
  const Json asked = Json::parse(json);
  const OpPtr op =
      asked.contains("whisper")
          ? WhisperLogMel({.bins = asked.at("bins")})
          : KaldiFbank({.bins = asked.at("bins"),
                        .window_type = asked.at("window_type"),
                        .definition =
                            asked.at("lhotse") ? kLhotseFbank : kWenetFbank});
  Loader loader =
      FromVector(std::vector(1, std::vector(samples, samples + count)),
                 {.field = "x", .rate = asked.at("rate")})
          .Map("x", op)
          .Open({.threads = 1, .index_cache = ""})
          .value();
  const Batch record = loader.NextEpoch().First().value();
  const TensorRef values = *record.tensor("x");
  const int64_t size = values.shape.elements();
  if (size <= room)
    std::copy_n(reinterpret_cast<const float*>(values.data), size, out);
  return static_cast<int>(size);
}

extern "C" const char* RunTokenize(const char* json) {
  const Json asked = Json::parse(json);
  return Reply(
      FromVector(asked.at("records").get<std::vector<std::string>>(),
                 {.field = "x"})
          .Map("x", Tokenize(LoadSentencePiece(asked.at("model")).value())));
}

}  // namespace shapeline
