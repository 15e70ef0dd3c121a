#include "shapeline/pipeline/loader_state.h"

#include <cinttypes>
#include <cstdio>

#include "absl/strings/str_format.h"
#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"

namespace shapeline {
namespace {

constexpr std::string_view kTag = "shapeline-loader-state";
constexpr int kVersion = 1;

uint64_t Checksum(const LoaderState& state) {
  return internal::HashOf(state.seed, state.epoch, state.consumed,
                          state.graph_fingerprint, state.data_fingerprint);
}

}  // namespace

std::string LoaderState::Serialize() const {
  return std::string(kTag) +
         absl::StrFormat(
             " %d seed=%d epoch=%d consumed=%d graph=%016x data=%016x "
             "check=%016x",
             kVersion, seed, epoch, consumed, graph_fingerprint,
             data_fingerprint, Checksum(*this));
}

absl::StatusOr<LoaderState> LoaderState::Parse(std::string_view text) {
  // Whatever an editor put around the line is no part of it.
  const size_t tag = text.find(kTag);
  if (tag == std::string_view::npos) {
    return internal::BadData("the text is not a loader state");
  }
  if (text.rfind(kTag) != tag) {
    return internal::BadData("the text holds more than one loader state");
  }
  LoaderState state;
  int version = 0;
  uint64_t check = 0;
  const int read = std::sscanf(
      std::string(text.substr(tag + kTag.size())).c_str(),
      "%9d seed=%20" SCNu64 " epoch=%19" SCNd64 " consumed=%19" SCNd64
      " graph=%16" SCNx64 " data=%16" SCNx64 " check=%16" SCNx64,
      &version, &state.seed, &state.epoch, &state.consumed,
      &state.graph_fingerprint, &state.data_fingerprint, &check);
  if (read >= 1 && version != kVersion) {
    return internal::BadData("the loader state has format version ", version,
                             ", but this release reads version ", kVersion);
  }
  if (read != 7 || check != Checksum(state)) {
    return internal::BadData("the loader state is damaged");
  }
  return state;
}

}  // namespace shapeline
