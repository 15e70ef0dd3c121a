#include "shapeline/train/internal/persist/model_file.h"

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "absl/strings/escaping.h"
#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/interface/trainer.h"
#include "shapeline/train/internal/errors.h"

namespace shapeline::nn::internal {
namespace {

constexpr const char* kFormatKey = "shapeline_format";

// Names and tokens are any bytes, and JSON takes only UTF-8.
std::string Escape(const std::string& text) { return absl::CEscape(text); }

std::string Unescape(const std::string& text) {
  std::string bytes;
  if (!absl::CUnescape(text, &bytes)) throw std::runtime_error("a bad escape");
  return bytes;
}

// Variables and draws have other numbers in each process, so they are stored
// as 1, 2 and so on in the order of their first use.
int64_t Renumber(uint64_t number, std::map<uint64_t, int64_t>& numbers) {
  return numbers.emplace(number, std::ssize(numbers) + 1).first->second;
}

nlohmann::json SpecToJson(const Spec& spec) {
  std::map<uint64_t, int64_t> variables;
  std::map<uint64_t, int64_t> draws;
  nlohmann::json json = {{"row_order", static_cast<int>(spec.row_order)}};
  for (const FieldSpec& field : spec.fields) {
    nlohmann::json& stored = json["fields"].emplace_back();
    stored["name"] = Escape(field.name);
    stored["dtype"] = Cat(field.dtype);
    for (const Axis& axis : field.axes) {
      nlohmann::json& item = stored["axes"].emplace_back();
      item["max"] = axis.max();
      if (!axis.has_lengths()) continue;
      item["min"] = axis.min();
      item["name"] = Escape(axis.name());
      item["padded"] = axis.fixed();
      item["variable"] =
          Renumber(shapeline::internal::AxisIdentity(axis), variables);
    }
    if (const auto& range = field.range; range) {
      stored["range"] = {range->begin, range->end};
    }
    if (const auto& vocabulary = field.vocabulary; vocabulary) {
      stored["vocabulary"] = Escape(vocabulary->Serialize());
    }
    for (const std::string& step : field.preprocessing)
      stored["preprocessing"].push_back(Escape(step));
    stored["rate"] = field.rate;
    stored["random"] = field.random;
    stored["draw"] = field.draw == 0 ? 0 : Renumber(field.draw, draws);
  }
  return json;
}

Axis AxisFromJson(const nlohmann::json& item,
                  std::map<int64_t, Axis>& variables) {
  const auto max = item.at("max").get<int64_t>();
  if (!item.contains("variable")) return max;
  const std::string name = Unescape(item.at("name"));
  return variables
      .emplace(item.at("variable"),
               item.at("padded") ? Axis::Padded(name, max)
                                 : Axis::Variable(name, item.at("min"), max))
      .first->second;
}

absl::StatusOr<DType> DTypeNamed(const std::string& name) {
  for (int index = 0; index <= static_cast<int>(DType::kBool); ++index) {
    const auto dtype = static_cast<DType>(index);
    if (Cat(dtype) == name) return dtype;
  }
  return BadData("it has the unknown type ", Quote(name));
}

// Throws if the JSON is not what it should be.
absl::StatusOr<Spec> SpecFromJson(const nlohmann::json& json) {
  std::map<int64_t, Axis> variables;
  Spec spec = {.batched = true, .row_order = json.at("row_order")};
  for (const nlohmann::json& stored : json.at("fields")) {
    FieldSpec& field = spec.fields.emplace_back();
    field.name = Unescape(stored.at("name"));
    SL_ASSIGN_OR_RETURN(field.dtype, DTypeNamed(stored.at("dtype")));
    for (const nlohmann::json& item : stored.at("axes")) {
      field.axes.push_back(AxisFromJson(item, variables));
    }
    if (stored.contains("range")) {
      field.range = {stored.at("range").at(0), stored.at("range").at(1)};
    }
    if (stored.contains("vocabulary")) {
      SL_ASSIGN_OR_RETURN(field.vocabulary,
                          Vocabulary::Parse(Unescape(stored.at("vocabulary"))));
    }
    for (const auto& step :
         stored.value("preprocessing", nlohmann::json::array()))
      field.preprocessing.push_back(Unescape(step));
    field.rate = stored.at("rate");
    field.random = stored.at("random");
    field.draw = stored.at("draw");
  }
  return spec;
}

std::string Checksum(const Safetensors& file) {
  using shapeline::internal::HashOf;
  uint64_t hash = 0;
  for (const auto& [name, tensor] : file.tensors) {
    const TensorRef values = tensor.ref();
    hash = HashOf(hash,
                  std::string_view(reinterpret_cast<const char*>(values.data),
                                   values.bytes()));
  }
  for (const auto& [key, value] : file.metadata) {
    if (key != "checksum") hash = HashOf(hash, key, value);
  }
  return Cat(hash);
}

absl::Status CheckIntegrity(Safetensors& file) {
  auto& metadata = file.metadata;
  if (metadata[kFormatKey] != "1" && metadata[kFormatKey] != "2") {
    return absl::FailedPreconditionError(
        Cat("expected a file of version 1 or 2, but its version is ",
            Quote(metadata[kFormatKey])));
  }
  if (metadata["checksum"] != Checksum(file)) {
    return BadData("it is damaged: its checksum is wrong");
  }
  return absl::OkStatus();
}

absl::Status Interpret(ModelFile& file) {
  auto& metadata = file.contents.metadata;
  SL_RETURN_IF_ERROR(CheckIntegrity(file.contents));
  SL_ASSIGN_OR_RETURN(file.spec,
                      SpecFromJson(nlohmann::json::parse(metadata["spec"])));
  const std::string prefix = "user/";
  for (const auto& [key, value] : metadata) {
    if (!key.starts_with(prefix)) continue;
    file.user_metadata[Unescape(key.substr(prefix.size()))] = Unescape(value);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status WriteModelFile(const std::string& path, ModelFile file) {
  auto& metadata = file.contents.metadata;
  metadata[kFormatKey] = metadata.contains(kValidationKey) ? "2" : "1";
  metadata["spec"] = SpecToJson(file.spec).dump();
  for (const auto& [key, value] : file.user_metadata) {
    metadata["user/" + Escape(key)] = Escape(value);
  }
  metadata["checksum"] = Checksum(file.contents);
  return WriteSafetensors(path, file.contents);
}

absl::StatusOr<ModelFile> ReadModelFile(const std::string& path) {
  SL_ASSIGN_OR_RETURN(ModelFile file, ReadWeightsFile(path));
  if (IsModelFile(file.contents)) return file;
  return BadData(Quote(path),
                 ": it has no spec; Trainer::LoadWeights takes weights alone");
}

bool IsModelFile(const Safetensors& file) {
  return file.metadata.contains(kFormatKey);
}

std::map<std::string, Tensor> TakeTensors(
    std::string_view prefix, std::map<std::string, Tensor>& tensors) {
  std::map<std::string, Tensor> taken;
  auto next = tensors.lower_bound(std::string(prefix));
  while (next != tensors.end() && next->first.starts_with(prefix)) {
    taken[next->first.substr(prefix.size())] = std::move(next->second);
    next = tensors.erase(next);
  }
  return taken;
}

absl::StatusOr<ModelFile> ReadWeightsFile(const std::string& path) {
  ModelFile file;
  SL_ASSIGN_OR_RETURN(file.contents, ReadSafetensors(path));
  if (!IsModelFile(file.contents)) return file;
  SL_RETURN_IF_ERROR(
      WithContext(Quote(path), Guard([&] { return Interpret(file); })));
  return file;
}

}  // namespace shapeline::nn::internal
