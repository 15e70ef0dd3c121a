#include "shapeline/train/internal/persist/partial_load.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <functional>
#include <utility>
#include <vector>

#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/persist/run_folder.h"

namespace shapeline::nn {
namespace internal {
namespace {

using WeightNames = std::vector<std::string>;

WeightNames NamesOfTensors(const TensorMap& tensors) {
  WeightNames names;
  for (const auto& entry : tensors) names.push_back(entry.first);
  return names;
}

std::string FirstNames(const WeightNames& names) {
  constexpr size_t kShown = 12;
  if (names.empty()) return "nothing";
  return Cat(Join(absl::MakeSpan(names).subspan(0, kShown), ", ",
                  [](const std::string& name) { return Quote(name); }),
             names.size() > kShown
                 ? Cat(" and ", names.size() - kShown, " more")
                 : "");
}

absl::Status ExpectPrefixIn(const TensorMap& tensors, const std::string& prefix,
                            const char* owner) {
  const auto found = tensors.lower_bound(prefix);
  if (found != tensors.end() && found->first.starts_with(prefix))
    return absl::OkStatus();
  return Invalid("no name in the ", owner, " starts with ", Quote(prefix),
                 "; it has ", FirstNames(NamesOfTensors(tensors)));
}

bool IsSelected(const std::string& weight, const LoadWeightsOptions& options) {
  const auto matches = [&](const std::string& prefix) {
    return weight.starts_with(prefix);
  };
  return (options.only.empty() || std::ranges::any_of(options.only, matches)) &&
         std::ranges::none_of(options.skip, matches);
}

std::string NameInModel(const std::string& name,
                        const LoadWeightsOptions& options) {
  std::string renamed = name;
  // In a map, a longer prefix of a name follows a shorter one.
  for (const auto& [from, to] : options.rename) {
    if (name.starts_with(from)) renamed = to + name.substr(from.size());
  }
  return renamed;
}

// A file of ours is read whole, for its checksum. Of any other, which may be
// far larger than the model, only what is `wanted`.
absl::StatusOr<TensorMap> ReadWantedTensors(
    const std::string& path,
    const std::function<bool(const std::string&)>& wanted,
    std::vector<std::string>& warnings, Spec& spec) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(path, ignored)) {
    SL_ASSIGN_OR_RETURN(Safetensors file, ReadSafetensors(path, wanted));
    if (!IsModelFile(file)) return std::move(file.tensors);
  }
  SL_ASSIGN_OR_RETURN(SavedModel saved, ReadRunOrModelFile(path));
  warnings = std::move(saved.warnings);
  spec = std::move(saved.spec);
  return std::move(saved.weights);
}

absl::Status CheckStoredWeight(const std::string& name, const TensorRef& stored,
                               const std::string& weight, const Shape& shape) {
  if (stored.shape != shape) {
    return Invalid(Quote(name), " is ", stored.shape, ", but the model's ",
                   Quote(weight), " is ", shape,
                   "; to leave it out, name it in LoadWeightsOptions::skip");
  }
  const absl::Span<const float> values(
      reinterpret_cast<const float*>(stored.data), shape.elements());
  if (std::ranges::all_of(values, [](float x) { return std::isfinite(x); }))
    return absl::OkStatus();
  return BadData(Quote(name), " has values that are not finite");
}

absl::Status MergeWeights(const TensorMap& stored,
                          const LoadWeightsOptions& options, TensorMap& weights,
                          LoadWeightsReport& report) {
  for (const auto& entry : options.rename)
    SL_RETURN_IF_ERROR(ExpectPrefixIn(stored, entry.first, "file"));
  for (const WeightNames* prefixes : {&options.only, &options.skip}) {
    for (const std::string& prefix : *prefixes)
      SL_RETURN_IF_ERROR(ExpectPrefixIn(weights, prefix, "model"));
  }

  std::map<std::string, std::string> origins;  // The file's name, by weight.
  for (const auto& [name, tensor] : stored) {
    const auto weight = weights.find(NameInModel(name, options));
    if (weight == weights.end() || !IsSelected(weight->first, options)) {
      report.unused.push_back(name);
      continue;
    }
    if (!origins.emplace(weight->first, name).second) {
      return Invalid("both ", Quote(origins[weight->first]), " and ",
                     Quote(name), " would be loaded into ",
                     Quote(weight->first));
    }
    SL_RETURN_IF_ERROR(CheckStoredWeight(name, tensor.ref(), weight->first,
                                         weight->second.shape()));
    weight->second = tensor;
  }

  for (const std::string& name : NamesOfTensors(weights)) {
    (origins.contains(name)      ? report.loaded
     : IsSelected(name, options) ? report.missing
                                 : report.skipped)
        .push_back(name);
  }
  if (!report.missing.empty() && !options.allow_missing) {
    return Invalid("it lacks ", FirstNames(report.missing),
                   ". What it has besides is ", FirstNames(report.unused),
                   "; set LoadWeightsOptions::rename, skip or allow_missing");
  }
  if (!report.loaded.empty()) return absl::OkStatus();
  return Invalid("nothing would be loaded; it has ", FirstNames(report.unused));
}

}  // namespace

absl::StatusOr<LoadWeightsReport> LoadPartially(
    const std::string& path, const LoadWeightsOptions& options,
    TensorMap& weights, Spec& spec) {
  const auto wanted = [&](const std::string& name) {
    const std::string weight = NameInModel(name, options);
    return weights.contains(weight) && IsSelected(weight, options);
  };
  LoadWeightsReport report;
  SL_ASSIGN_OR_RETURN(const TensorMap stored,
                      ReadWantedTensors(path, wanted, report.warnings, spec));
  SL_RETURN_IF_ERROR(
      WithContext(Quote(path), MergeWeights(stored, options, weights, report)));
  return report;
}

}  // namespace internal

std::string LoadWeightsReport::ToString() const {
  std::string text;
  for (const auto& [what, names] :
       {std::pair{"loaded", &loaded}, std::pair{"skipped", &skipped},
        std::pair{"missing", &missing}, std::pair{"unused", &unused}}) {
    if (names->empty()) continue;
    text += internal::Cat(names->size(), ' ', what, ": ",
                          internal::FirstNames(*names), '\n');
  }
  for (const std::string& warning : warnings)
    text += internal::Cat("warning: ", warning, '\n');
  return text;
}

}  // namespace shapeline::nn
