#include "shapeline/cli/inspect_file.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "shapeline/cli/load_file.h"
#include "shapeline/io/decode_array.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/decode_image.h"
#include "shapeline/io/read_text.h"
#include "shapeline/recipes/layouts/names.h"
#include "shapeline/recipes/recipe.h"
#include "shapeline/storage/byte_source.h"

namespace shapeline::cli {
namespace {

// Decodes the file. `limit` is for floats, and `meaning` says what it is.
absl::Status CheckValues(const OpPtr& decoder, const std::string& path,
                         const InspectOptions& options, double limit,
                         const char* meaning) {
  const absl::StatusOr<Tensor> loaded = LoadFile(decoder, path);
  if (!loaded.ok() || loaded->dtype() != DType::kF32) return loaded.status();
  if (options.allow_large) limit = std::numeric_limits<float>::max();
  const auto* const begin = reinterpret_cast<const float*>(loaded->ref().data);
  const float* const end = begin + loaded->shape().elements();
  const float* const bad = std::find_if(
      begin, end, [&](float value) { return !(std::abs(value) <= limit); });
  if (bad == end) return absl::OkStatus();
  Shape place = loaded->shape();
  int64_t rest = bad - begin;
  for (int axis = place.rank() - 1; axis >= 0; --axis) {
    place[axis] = rest % loaded->shape()[axis];
    rest /= loaded->shape()[axis];
  }
  std::ostringstream message;
  message << '"' << absl::Utf8SafeCEscape(path) << "\": it has ";
  std::isnan(*bad) ? message << "NaN" : message << *bad;
  message << " at " << place;
  if (std::isfinite(*bad)) {
    message << ", beyond " << limit << meaning
            << "; if such values are right, add --allow-large-values";
  }
  return absl::DataLossError(message.str());
}

absl::Status InspectAudio(const std::string& path,
                          const InspectOptions& options, FileFacts& facts) {
  const absl::StatusOr<AudioInfo> info = ReadAudioInfo(path);
  if (!info.ok()) return info.status();
  facts.sizes = {{"seconds", static_cast<double>(info->samples) / info->rate}};
  facts.traits = {{"rates", std::to_string(info->rate)},
                  {"channels", std::to_string(info->channels)}};
  if (!options.deep) return absl::OkStatus();
  return CheckValues(
      DecodeAudio({.rate = info->rate, .channels = ChannelPolicy::kKeep}), path,
      options, recipes::kMaxAmplitude,
      " times full scale, as when integer samples are saved as floats");
}

absl::Status InspectImage(const std::string& path,
                          const InspectOptions& options, FileFacts& facts) {
  const absl::StatusOr<ImageInfo> info = ReadImageInfo(path);
  if (!info.ok()) return info.status();
  facts.sizes = {{"height", info->height}, {"width", info->width}};
  facts.traits = {{"channels", std::to_string(info->channels)},
                  {"bits", std::to_string(info->bits)}};
  if (!options.deep) return absl::OkStatus();
  return LoadFile(DecodeImage({.channels = info->channels}), path).status();
}

absl::Status InspectArray(const std::string& path, const std::string& member,
                          const InspectOptions& options, FileFacts& facts) {
  const absl::StatusOr<ArrayInfo> info =
      ReadArrayInfo(path, {.member = member});
  if (!info.ok()) return info.status();
  Shape shape = info->shape;
  if (shape.rank() > 0) {
    facts.sizes.emplace_back("length", std::exchange(shape[0], kAny));
  }
  std::ostringstream type;
  type << info->stored << shape;
  facts.traits.emplace_back("types", type.str());
  if (!options.deep) return absl::OkStatus();
  return CheckValues(
      DecodeArray({.dtype = info->dtype, .shape = shape, .member = member}),
      path, options, nn::TrainerOptions().max_magnitude, " in magnitude");
}

absl::Status InspectArrays(const std::string& path,
                           const InspectOptions& options, FileFacts& facts) {
  const auto members = ListArrayMembers(path);
  if (!members.ok()) return members.status();
  absl::Status fault;
  size_t notes = 0;
  for (const std::string& member : *members) {
    const absl::Status status = InspectArray(path, member, options, facts);
    if (status.ok()) continue;
    fault = {status.code(),
             absl::StrCat(status.message(),
                          member.empty() ? "" : " (in \"" + member + "\")")};
    // Strings beside the numbers are no reason to refuse an archive.
    if (!absl::IsUnimplemented(status)) return fault;
    facts.traits.emplace_back("types", "not numbers");
    ++notes;
  }
  return notes == members->size() ? fault : absl::OkStatus();
}

absl::Status InspectText(const std::string& path, FileFacts& facts) {
  const absl::StatusOr<Tensor> loaded = LoadFile(ReadText(), path);
  if (!loaded.ok()) return loaded.status();
  const std::string& text = loaded->ref().As<std::string>()();
  const bool unended = !text.empty() && !text.ends_with('\n');
  const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
  facts.sizes = {{"lines", std::ranges::count(text, '\n') + (unended ? 1 : 0)},
                 {"characters", std::ranges::count_if(text, starts_character)}};
  return absl::OkStatus();
}

absl::Status InspectAs(const std::string& path, const InspectOptions& options,
                       FileFacts& facts) {
  switch (facts.kind) {
    case FileKind::kAudio:
      return InspectAudio(path, options, facts);
    case FileKind::kImage:
      return InspectImage(path, options, facts);
    case FileKind::kArray:
      return InspectArrays(path, options, facts);
    case FileKind::kText:
      return InspectText(path, facts);
    case FileKind::kOther:
      break;
  }
  // It was listed, so its name is there.
  if (!absl::IsNotFound(OpenFile(path).status())) return absl::OkStatus();
  return absl::NotFoundError(recipes::Quoted(path) + ": it is a broken link");
}

}  // namespace

absl::StatusOr<FileFacts> InspectFile(const std::string& path,
                                      const InspectOptions& options) {
  FileFacts facts = {KindOf(path)};
  if (absl::Status status = InspectAs(path, options, facts); !status.ok())
    return status;
  return facts;
}

}  // namespace shapeline::cli
