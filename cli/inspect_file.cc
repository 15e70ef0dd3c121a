#include "shapeline/cli/inspect_file.h"

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "shapeline/cli/load_file.h"
#include "shapeline/io/decode_array.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/decode_image.h"
#include "shapeline/io/read_text.h"

namespace shapeline::cli {
namespace {

absl::Status InspectAudio(const std::string& path, bool deep,
                          FileFacts& facts) {
  const absl::StatusOr<AudioInfo> info = ReadAudioInfo(path);
  if (!info.ok()) return info.status();
  facts.sizes = {{"seconds", static_cast<double>(info->samples) / info->rate}};
  facts.traits = {{"rates", std::to_string(info->rate)},
                  {"channels", std::to_string(info->channels)}};
  if (!deep) return absl::OkStatus();
  return LoadFile(DecodeAudio(
                      {.rate = info->rate, .channels = ChannelPolicy::kKeep}),
                  path)
      .status();
}

absl::Status InspectImage(const std::string& path, bool deep,
                          FileFacts& facts) {
  const absl::StatusOr<ImageInfo> info = ReadImageInfo(path);
  if (!info.ok()) return info.status();
  facts.sizes = {{"height", info->height}, {"width", info->width}};
  facts.traits = {{"channels", std::to_string(info->channels)},
                  {"bits", std::to_string(info->bits)}};
  if (!deep) return absl::OkStatus();
  return LoadFile(DecodeImage({.channels = info->channels}), path).status();
}

absl::Status InspectArray(const std::string& path, const std::string& member,
                          bool deep, FileFacts& facts) {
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
  if (!deep) return absl::OkStatus();
  return LoadFile(DecodeArray(
                      {.dtype = info->dtype, .shape = shape, .member = member}),
                  path)
      .status();
}

absl::Status InspectArrays(const std::string& path, bool deep,
                           FileFacts& facts) {
  const auto members = ListArrayMembers(path);
  if (!members.ok()) return members.status();
  absl::Status fault;
  size_t notes = 0;
  for (const std::string& member : *members) {
    const absl::Status status = InspectArray(path, member, deep, facts);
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

absl::Status InspectAs(const std::string& path, bool deep, FileFacts& facts) {
  switch (facts.kind) {
    case FileKind::kAudio:
      return InspectAudio(path, deep, facts);
    case FileKind::kImage:
      return InspectImage(path, deep, facts);
    case FileKind::kArray:
      return InspectArrays(path, deep, facts);
    case FileKind::kText:
      return InspectText(path, facts);
    case FileKind::kOther:
      break;
  }
  std::error_code error;
  if (std::filesystem::exists(path, error)) return absl::OkStatus();
  return absl::NotFoundError(
      absl::StrCat("\"", path, "\": it is a broken link"));
}

}  // namespace

absl::StatusOr<FileFacts> InspectFile(const std::string& path, bool deep) {
  FileFacts facts = {KindOf(path)};
  if (absl::Status status = InspectAs(path, deep, facts); !status.ok())
    return status;
  return facts;
}

}  // namespace shapeline::cli
