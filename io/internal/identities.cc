// Part of the loader state's format: never reword these. See identities.h.
#include "shapeline/io/internal/identities.h"

namespace shapeline::internal {
namespace {

namespace id = identity_text;

std::string LimitsText(const ReadLimits& limits) {
  const auto& [pixels, samples, header_bytes, text_bytes, line_bytes, nesting] =
      limits;
  return id::Options(
      {id::Integer("pixels", pixels, int64_t{1} << 27),
       id::Integer("samples", samples, int64_t{1} << 32),
       id::Integer("header_bytes", header_bytes, int64_t{1} << 26),
       id::Integer("text_bytes", text_bytes, int64_t{1} << 30),
       id::Integer("line_bytes", line_bytes, int64_t{1} << 24),
       id::Integer("nesting", nesting, 64)});
}

std::string RangeItem(const std::optional<ValueRange>& range) {
  if (!range) return "";
  return "in [" + std::to_string(range->begin) + ", " +
         std::to_string(range->end) + ')';
}

}  // namespace

OpIdentity IdentityOf(const DecodeArrayOptions& options) {
  const auto& [dtype, shape, member, range, limits] = options;
  return {.identity = id::Call("DecodeArray",
                               {id::If(!member.empty(), member + ": ") +
                                    id::TypeName(dtype) + id::ShapeText(shape),
                                RangeItem(range)}),
          .limits = LimitsText(limits)};
}

OpIdentity IdentityOf(const DecodeAudioOptions& options) {
  const auto& [rate, resample, channels, channel, start, duration, ends,
               overrun, limits, trust_duration, tolerance] = options;
  constexpr int kDigits = 15;
  return {
      id::Call("DecodeAudio",
               {id::Integer("rate", rate), id::If(resample, "resample"),
                id::If(channels == ChannelPolicy::kMix, "channels=mix"),
                id::If(channels == ChannelPolicy::kKeep, "channels=keep"),
                id::If(channels == ChannelPolicy::kPick,
                       id::Integer("channel", channel)),
                id::If(start > 0, "start=" + id::Rounded(start, kDigits)),
                duration ? "duration=" + id::Rounded(*duration, kDigits) : "",
                id::If(ends, "ends"),
                id::If(overrun != 0.01,
                       "overrun=" + id::Rounded(overrun, kDigits))}),
      id::Options({id::ExactItem("start", start, 0.0),
                   duration ? "duration=" + id::Exact(*duration) : "",
                   id::ExactItem("overrun", overrun, 0.01),
                   id::If(trust_duration, "trust_duration"),
                   id::ExactItem("tolerance", tolerance, 0.1)}),
      LimitsText(limits)};
}

// `channels` has no effect with `indices`, nor `background` without kComposite.
OpIdentity IdentityOf(const DecodeImageOptions& options) {
  const auto& [channels, alpha, background, indices, dtype, orient, limits,
               reduce_to] = options;
  return {.identity = id::Call(
              "DecodeImage",
              {indices ? "indices" : id::Integer("channels", channels),
               id::If(alpha == AlphaPolicy::kDrop, "alpha=drop"),
               id::If(alpha == AlphaPolicy::kComposite,
                      "background=" + id::Listed(background, " ")),
               id::If(dtype != DType::kU8, id::TypeName(dtype)),
               id::If(!orient, "as stored"),
               id::If(reduce_to != 0, id::Integer("reduce_to", reduce_to))}),
          .limits = LimitsText(limits)};
}

OpIdentity IdentityOf(const DecodeCsvOptions& options) {
  const auto& [columns, positions, width, header, delimiter, decimal_comma,
               missing, fill, skip_lines, limits] = options;
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const std::string& name : columns)
    names.push_back(std::to_string(name.size()) + ':' + name);
  return {
      "DecodeCsv",
      id::Options({id::If(!names.empty(), "columns=" + id::Joined(names, " ")),
                   id::If(!positions.empty(),
                          "positions=" + id::Listed(positions, " ")),
                   id::Integer("width", width, kAny),
                   header ? id::Integer("header", *header ? 1 : 0) : "",
                   id::Integer("delimiter", static_cast<uint8_t>(delimiter), 0),
                   id::If(decimal_comma, "decimal_comma"),
                   id::Integer("missing", static_cast<int>(missing), 0),
                   id::ExactItem("fill", fill, 0.0F),
                   id::Integer("skip_lines", skip_lines, 0)}),
      LimitsText(limits)};
}

OpIdentity IdentityOf(const DecodeRawOptions& options) {
  const auto& [stored, dtype, shape, big_endian, skip_bytes, range] = options;
  const DType in_file = stored.value_or(DType::kU8);
  return {id::Call(
      "DecodeRaw",
      {id::TypeName(dtype.value_or(in_file)) + id::ShapeText(shape),
       "stored=" + id::TypeName(in_file), id::If(big_endian, "big-endian"),
       id::If(skip_bytes > 0, id::Integer("skip", skip_bytes)),
       RangeItem(range)})};
}

OpIdentity IdentityOf(const ReadTextOptions& options) {
  const auto& [drop_final_line_end, limits] = options;
  return {.identity = drop_final_line_end ? "ReadText(drop_final_line_end)"
                                          : "ReadText",
          .limits = LimitsText(limits)};
}

}  // namespace shapeline::internal
