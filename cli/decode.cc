#include "shapeline/cli/decode.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "shapeline/cli/file_kind.h"
#include "shapeline/cli/load_file.h"
#include "shapeline/io/decode_array.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/decode_image.h"
#include "shapeline/io/writers.h"
#include "shapeline/storage/byte_source.h"

namespace shapeline::cli {
namespace {

absl::Status CheckFlagsFit(const DecodeFlags& flags, FileKind kind) {
  const auto misplaced = [&](const char* flag, const char* kinds) {
    return absl::InvalidArgumentError(absl::StrCat(
        flag, " is for ", kinds, ", which \"", flags.file, "\" is not"));
  };
  if (flags.rate > 0 && kind != FileKind::kAudio)
    return misplaced("--rate", "audio");
  if ((flags.start || flags.duration) && kind != FileKind::kAudio)
    return misplaced(flags.start ? "--start" : "--duration", "audio");
  if (flags.channels > 0 && kind == FileKind::kArray) {
    return misplaced("--channels", "audio or an image");
  }
  if (!flags.crop.empty() && kind != FileKind::kImage)
    return misplaced("--crop", "an image");
  if (flags.indices && kind != FileKind::kImage)
    return misplaced("--indices", "an image");
  if (!flags.member.empty() && kind != FileKind::kArray) {
    return misplaced("--member", "an .npz file");
  }
  if (flags.dtype && kind != FileKind::kArray) {
    return misplaced("--dtype", "an array");
  }
  if (flags.channels > 4 && kind == FileKind::kImage) {
    return absl::InvalidArgumentError("an image has 1 to 4 --channels");
  }
  return absl::OkStatus();
}

absl::StatusOr<Tensor> LoadAudio(const DecodeFlags& flags, Json& json) {
  const absl::StatusOr<AudioInfo> info = ReadAudioInfo(flags.file);
  if (!info.ok()) return info.status();
  if (flags.channels > 1 && flags.channels != info->channels) {
    return absl::DataLossError(absl::StrCat(
        "\"", flags.file, "\": expected ", flags.channels,
        " channels, but found ", info->channels,
        "; leave --channels out to keep them, or give 1 to mix them"));
  }
  const int rate = flags.rate > 0 ? flags.rate : info->rate;
  json["rate"] = rate;
  return LoadFile(
      DecodeAudio({.rate = rate,
                   .resample = true,
                   .channels = flags.channels == 1 ? ChannelPolicy::kMix
                                                   : ChannelPolicy::kKeep,
                   .start = flags.start.value_or(0),
                   .duration = flags.duration}),
      flags.file);
}

absl::StatusOr<Tensor> LoadImage(const DecodeFlags& flags) {
  const absl::StatusOr<ImageInfo> info = ReadImageInfo(flags.file);
  if (!info.ok()) return info.status();
  const uint8_t level = flags.alpha == "white" ? 255 : 0;
  const OpPtr decoder = DecodeImage(
      {.channels = flags.channels > 0 ? flags.channels : info->channels,
       .alpha =
           flags.alpha == "drop" ? AlphaPolicy::kDrop : AlphaPolicy::kComposite,
       .background = {level, level, level},
       .indices = flags.indices,
       .dtype = flags.indices && info->bits == 16 ? DType::kU16 : DType::kU8});
  if (flags.crop.empty()) return LoadFile(decoder, flags.file);
  if (flags.crop[0] > info->height || flags.crop[1] > info->width) {
    return absl::DataLossError(
        absl::StrCat("\"", flags.file, "\": it is ", info->height, " high and ",
                     info->width, " wide; give a smaller --crop"));
  }
  return LoadCrop(decoder, flags.file,
                  {.height = flags.crop[0], .width = flags.crop[1]});
}

// Whether some values lie where f32 no longer holds every integer.
bool HasLargeValues(const TensorRef& floats) {
  const auto* first = reinterpret_cast<const float*>(floats.data);
  return std::any_of(first, first + floats.shape.elements(),
                     [](float value) { return std::abs(value) >= 0x1p24F; });
}

absl::StatusOr<Tensor> LoadArray(const DecodeFlags& flags) {
  const absl::StatusOr<ArrayInfo> info =
      ReadArrayInfo(flags.file, {.member = flags.member});
  if (!info.ok()) return info.status();
  absl::StatusOr<Tensor> values =
      LoadFile(DecodeArray({.dtype = flags.dtype.value_or(DType::kF32),
                            .shape = info->shape,
                            .member = flags.member}),
               flags.file);
  if (values.ok() && !flags.dtype && IsInteger(info->dtype) &&
      HasLargeValues(values->ref())) {
    std::cerr << "warning: f32 rounds integers beyond 2^24; --dtype "
              << info->dtype << " keeps them\n";
  }
  return values;
}

// `decode *.wav` would otherwise turn the second recording into an array.
bool MayReplace(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return true;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  constexpr std::string_view kSignature = "\x93NUMPY";
  std::string start(kSignature.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kSignature || std::filesystem::file_size(path, ignored) == 0;
}

std::string NameOf(DType dtype) {
  std::ostringstream name;
  name << dtype;
  return name.str();
}

}  // namespace

std::map<std::string, DType> NpyTypes() {
  using enum DType;
  std::map<std::string, DType> types;
  for (const DType dtype :
       {kU8, kI8, kU16, kI16, kU32, kI32, kU64, kI64, kF16, kF32, kBool}) {
    types[NameOf(dtype)] = dtype;
  }
  return types;
}

absl::StatusOr<Json> Decode(const DecodeFlags& flags) {
  const FileKind kind = KindOf(flags.file);
  if (kind == FileKind::kText || kind == FileKind::kOther) {
    const absl::Status opened = OpenFile(flags.file).status();
    return absl::DataLossError(absl::StrCat(
        "\"", flags.file, "\": ",
        opened.ok()
            ? "expected audio, a PNG, a JPEG, a WebP, or an .npy or .npz file"
        : absl::IsNotFound(opened) ? "there is no such file"
                                   : opened.message()));
  }
  if (absl::Status fit = CheckFlagsFit(flags, kind); !fit.ok()) return fit;
  if (std::error_code ignored;
      std::filesystem::equivalent(flags.file, flags.out, ignored)) {
    return absl::InvalidArgumentError("the output would replace the input");
  }

  if (!MayReplace(flags.out)) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", flags.out,
                     "\" exists and is not an .npy file; give another output, "
                     "or remove it"));
  }

  Json json = {{"kind", kind == FileKind::kAudio   ? "audio"
                        : kind == FileKind::kImage ? "image"
                                                   : "array"}};
  const absl::StatusOr<Tensor> loaded =
      kind == FileKind::kAudio   ? LoadAudio(flags, json)
      : kind == FileKind::kImage ? LoadImage(flags)
                                 : LoadArray(flags);
  if (!loaded.ok()) return loaded.status();
  TensorRef values = loaded->ref();
  if (kind == FileKind::kAudio && values.shape.rank() == 1)
    values.shape.push_back(1);
  if (absl::Status saved = WriteNpy(flags.out, values); !saved.ok())
    return saved;

  std::cout << flags.out << ": " << values.dtype << values.shape;
  if (json.contains("rate"))
    std::cout << " at " << json["rate"].get<int>() << " Hz";
  std::cout << '\n';
  json["dtype"] = NameOf(values.dtype);
  json["shape"] = std::vector(values.shape.begin(), values.shape.end());
  return json;
}

}  // namespace shapeline::cli
