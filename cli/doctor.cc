#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "shapeline/cli/choose_device.h"
#include "shapeline/cli/commands.h"
#include "shapeline/gpu/cuda_device.h"

namespace shapeline::cli {
namespace {

const char* NameOf(nn::CudaProblem problem) {
  switch (problem) {
    case nn::CudaProblem::kNone:
      return "none";
    case nn::CudaProblem::kBuiltWithoutCuda:
      return "built_without_cuda";
    case nn::CudaProblem::kNoDriver:
      return "no_driver";
    case nn::CudaProblem::kDriverTooOld:
      return "driver_too_old";
    case nn::CudaProblem::kNoDevice:
      return "no_device";
    case nn::CudaProblem::kLibraryMissing:
      return "library_missing";
    case nn::CudaProblem::kVersionMismatch:
      return "version_mismatch";
    case nn::CudaProblem::kNoFreeMemory:
      return "no_free_memory";
    case nn::CudaProblem::kOther:
      break;
  }
  return "other";
}

}  // namespace

absl::StatusOr<Json> Doctor(const Flags& flags) {
  const int index = CudaIndexOf(flags.device).value_or(0);
  const nn::CudaDiagnosis found = nn::DiagnoseCuda({.index = index});
  Json facts = Json::object();
  for (const auto& [name, value] : found.facts) {
    std::cout << absl::StrFormat("%-12s%s\n", name, value);
    facts[name] = value;
  }
  const bool usable = found.status().ok();
  if (usable) {
    std::cout << "The GPU can be used, with --device cuda:" << index << ".\n";
  } else {
    std::cout << "The GPU cannot be used: " << found.cause
              << ".\nRemedy: " << found.remedy << ".\n";
  }
  return Json{{"usable", usable},         {"problem", NameOf(found.problem)},
              {"cause", found.cause},     {"remedy", found.remedy},
              {"devices", found.devices}, {"facts", facts}};
}

}  // namespace shapeline::cli
