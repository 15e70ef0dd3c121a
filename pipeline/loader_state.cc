#include "shapeline/pipeline/loader_state.h"

#include <cinttypes>
#include <cstdio>

#include "absl/strings/str_format.h"
#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"

namespace shapeline {
namespace {

constexpr std::string_view kTag = "shapeline-loader-state";
constexpr int kNewestVersion = 2;

int VersionOf(const LoaderState& state) {
  return state.options_fingerprint == 0 ? 1 : 2;
}

uint64_t Checksum(const LoaderState& state) {
  const uint64_t first =
      internal::HashOf(state.seed, state.epoch, state.consumed,
                       state.graph_fingerprint, state.data_fingerprint);
  return VersionOf(state) == 1
             ? first
             : internal::HashOf(first, state.options_fingerprint);
}

}  // namespace

std::string LoaderState::Serialize() const {
  std::string text(kTag);
  absl::StrAppendFormat(
      &text, " %d seed=%d epoch=%d consumed=%d graph=%016x data=%016x",
      VersionOf(*this), seed, epoch, consumed, graph_fingerprint,
      data_fingerprint);
  if (VersionOf(*this) > 1) {
    absl::StrAppendFormat(&text, " options=%016x", options_fingerprint);
  }
  absl::StrAppendFormat(&text, " check=%016x", Checksum(*this));
  return text;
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
  int length = 0;
  const std::string line(text.substr(tag + kTag.size()));
  // The checksum catches a number that overflowed.
  // NOLINTBEGIN(bugprone-unchecked-string-to-number-conversion)
  const int read = std::sscanf(
      line.c_str(),
      "%9d seed=%20" SCNu64 " epoch=%19" SCNd64 " consumed=%19" SCNd64
      " graph=%16" SCNx64 " data=%16" SCNx64 "%n",
      &version, &state.seed, &state.epoch, &state.consumed,
      &state.graph_fingerprint, &state.data_fingerprint, &length);
  if (read >= 1 && (version < 1 || version > kNewestVersion)) {
    return internal::BadData("the loader state has format version ", version,
                             ", but this release reads versions 1 to ",
                             kNewestVersion);
  }
  const char* const rest = line.c_str() + length;
  uint64_t check = 0;
  const bool whole =
      version == 1
          ? std::sscanf(rest, " check=%16" SCNx64, &check) == 1
          : std::sscanf(rest, " options=%16" SCNx64 " check=%16" SCNx64,
                        &state.options_fingerprint, &check) == 2;
  // NOLINTEND(bugprone-unchecked-string-to-number-conversion)
  if (read != 6 || !whole || check != Checksum(state)) {
    return internal::BadData("the loader state is damaged");
  }
  return state;
}

}  // namespace shapeline
