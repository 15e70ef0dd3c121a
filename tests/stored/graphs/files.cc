// Sources of files, and decoders.
#include <utility>

#include "tests/stored/graphs/graphs.h"
#include "tests/stored/graphs/inputs.h"

namespace shapeline::testing {
namespace {

// The Shuffle's order follows from the identity of every stage before it.
FrozenGraph FileGraph(const std::string& name, const Dataset& records,
                      int64_t skip_bad = 0) {
  return {name, records.Shuffle().Batch(2), {.skip_bad = skip_bad}};
}

std::vector<FrozenGraph> ListAndTextGraphs(const std::string& root) {
  const Dataset texts = ListFiles(root + "/texts");
  const auto list = [&](const std::string& name,
                        const ReadManifestOptions& options) {
    return ReadManifest(root + "/lists/" + name, options);
  };
  const auto reversed = [](std::string_view key) {
    return std::string(key.rbegin(), key.rend());
  };
  return {
      FileGraph("list_files/folder", ListFiles(root + "/clips")),
      FileGraph("list_files/glob", ListFiles(root + "/clips/s[0-2]/?.*")),
      FileGraph("list_files/any_depth", ListFiles(root + "/clips/**/*.wav")),
      FileGraph("list_files/endings",
                ListFiles(root + "/texts", {.endings = {"txt", "rst"}})),
      FileGraph("list_files/key",
                ListFiles(root + "/clips", {.field = "f", .key = reversed})),
      FileGraph("list_files/one_file",
                ListFiles(root + "/lines.txt").Repeat(4)),
      FileGraph("list_files/braces", ListFiles(root + "/near/{1..4}.wav")),
      FileGraph("list_files/zip", ListFiles(root + "/zipped/texts.zip/**/*.txt")
                                      .Map("path", ReadText())),
      FileGraph("manifest/in_zip",
                ReadManifest(root + "/zipped/texts.zip/list.csv",
                             {.columns = {{"path", ColumnType::kPath}}})
                    .Map("path", ReadText())),
      FileGraph("from_files",
                FromFiles(root + "/near", {"4.wav", "1.wav", "2.wav"},
                          {.field = "f", .key = reversed})),
      FileGraph("read_text", texts.Map("path", ReadText())),
      FileGraph("read_text/drop_final_line_end",
                texts.Map("path", ReadText({.drop_final_line_end = true}))),
      FileGraph("read_text/limits",
                texts.Map("path", ReadText({.limits = {.text_bytes = 14}})), 9),
      FileGraph("read_lines", ReadLines(root + "/lines.txt")),
      FileGraph("read_lines/options",
                ReadLines(root + "/lines.txt", {.field = "line",
                                                .drop_blank = true,
                                                .limits = {.line_bytes = 99}})),
      FileGraph("manifest/csv",
                ReadManifest(root + "/clips.csv",
                             {.columns = {{"audio", ColumnType::kPath},
                                          {"text", ColumnType::kText, "words"},
                                          {"start", ColumnType::kNumber},
                                          {"label", ColumnType::kInteger}},
                              .key = "audio"})),
      FileGraph("manifest/key_function",
                ReadManifest(root + "/clips.csv",
                             {.columns = {{"audio", ColumnType::kPath}},
                              .key = "audio",
                              .key_function =
                                  [](std::string_view key) {
                                    return "of " + std::string(key);
                                  }})),
      FileGraph("manifest/range",
                ReadManifest(root + "/clips.csv",
                             {.columns = {{.name = "label",
                                           .type = ColumnType::kInteger,
                                           .range = ValueRange{0, 5}}}})
                    .Map("label", OneHot())),
      FileGraph("manifest/jsonl_pattern_root",
                list("clips.jsonl", {.columns = {{"id", ColumnType::kPath,
                                                  "audio", "near/{}.wav"},
                                                 {"a.b", ColumnType::kNumber},
                                                 {"text"}},
                                     .root = root})
                    .Map("audio", DecodeAudio({.rate = 16000}))),
      FileGraph(
          "manifest/nesting",
          list("clips.jsonl", {.columns = {{"id"}}, .limits = {.nesting = 3}}),
          1),
      FileGraph(
          "manifest/decimal_comma",
          list("semicolons.csv",
               {.columns = {{"id"}, {"score", ColumnType::kNumber}, {"note"}},
                .key = "id",
                .decimal_comma = true})),
      FileGraph(
          "manifest/no_quotes",
          list("semicolons.csv", {.columns = {{"note"}}, .quotes = false})),
      FileGraph("manifest/quotes", list("bars.txt", {.columns = {{"note"}},
                                                     .delimiter = '|',
                                                     .quotes = true})),
      FileGraph("manifest/no_header",
                list("spaces.txt", {.columns = {{"id"}, {}, {"words"}},
                                    .key = "id",
                                    .header = false,
                                    .delimiter = ' '})),
      FileGraph(
          "manifest/bad_row",
          list("bad.tsv", {.columns = {{"id"}, {"n", ColumnType::kInteger}}}),
          1),
  };
}

std::vector<FrozenGraph> AudioFileGraphs(const std::string& root) {
  const auto stereo = [&](const DecodeAudioOptions& options) {
    return Audio(root + "/stereo", "audio", options);
  };
  const auto near = [&](const DecodeAudioOptions& options) {
    return Audio(root + "/near", "audio", options);
  };
  const auto segments = [&](const std::string& last, ColumnType type,
                            bool ends) {
    return ReadManifest(root + "/clips.csv",
                        {.columns = {{"audio", ColumnType::kPath},
                                     {"start", type},
                                     {last, type}}})
        .Map({"audio", "start", last},
             DecodeAudio({.rate = 16000, .ends = ends}));
  };
  return {
      FileGraph("audio/encodings", Audio(root + "/encodings")),
      FileGraph("audio/mix",
                stereo({.rate = 22050, .channels = ChannelPolicy::kMix})),
      FileGraph("audio/pick", stereo({.rate = 22050,
                                      .channels = ChannelPolicy::kPick,
                                      .channel = 1})),
      FileGraph("audio/keep",
                stereo({.rate = 22050, .channels = ChannelPolicy::kKeep})),
      FileGraph("audio/resample", stereo({.rate = 16000,
                                          .resample = true,
                                          .channels = ChannelPolicy::kMix})),
      FileGraph("audio/start", near({.rate = 16000, .start = 0.01 / 3})),
      FileGraph("audio/duration",
                near({.rate = 16000, .start = 0.001, .duration = 0.07 / 3})),
      FileGraph("audio/overrun",
                near({.rate = 16000, .duration = 0.03, .overrun = 0.01 / 3}),
                6),
      FileGraph("audio/resampled_segment", near({.rate = 8000,
                                                 .resample = true,
                                                 .start = 0.005,
                                                 .duration = 0.01})),
      FileGraph("audio/segment_fields",
                segments("duration", ColumnType::kNumber, false)),
      FileGraph("audio/segment_ends", segments("end", ColumnType::kText, true)),
      FileGraph("audio/limits",
                near({.rate = 16000, .limits = {.samples = 600}}), 6),
  };
}

std::vector<FrozenGraph> ImageFileGraphs(const std::string& root) {
  const std::string alpha = root + "/alpha";
  return {
      FileGraph("image/opaque", Images(alpha), 99),
      FileGraph("image/grey",
                Images(alpha, {.channels = 1, .alpha = AlphaPolicy::kDrop})),
      FileGraph("image/grey_alpha", Images(alpha, {.channels = 2})),
      FileGraph("image/rgba", Images(alpha, {.channels = 4})),
      FileGraph("image/drop", Images(alpha, {.alpha = AlphaPolicy::kDrop})),
      FileGraph("image/composite",
                Images(alpha, {.alpha = AlphaPolicy::kComposite})),
      FileGraph("image/background",
                Images(alpha, {.alpha = AlphaPolicy::kComposite,
                               .background = {10, 200, 90}})),
      FileGraph("image/palette", Images(root + "/palette")),
      FileGraph("image/indices", Images(root + "/palette", {.indices = true})),
      FileGraph("image/16_to_8_bits", Images(root + "/deep")),
      FileGraph("image/8_to_16_bits",
                Images(root + "/images", {.dtype = DType::kU16})),
      FileGraph("image/jpeg", Images(root + "/jpeg")),
      FileGraph("image/jpeg_grey", Images(root + "/jpeg", {.channels = 1})),
      FileGraph("image/not_oriented",
                Images(root + "/jpeg", {.orient = false})),
      FileGraph("image/limits",
                Images(root + "/images",
                       {.limits = {.pixels = 150, .header_bytes = 999}}),
                6),
      FileGraph("image/webp", Images(root + "/webp")),
      FileGraph("image/reduced", Images(root + "/jpeg", {.reduce_to = 4})),
  };
}

std::vector<FrozenGraph> ArrayFileGraphs(const std::string& root) {
  const auto decode = [&](const std::string& folder, OpPtr op) {
    return ListFiles(root + folder).Map("path", std::move(op));
  };
  return {
      FileGraph("array", decode("/arrays", DecodeArray({.shape = {kAny, 4}}))),
      FileGraph("array/complex",
                decode("/complex", DecodeArray({.shape = {kAny, 2}}))),
      FileGraph("array/member",
                decode("/archives", DecodeArray({.shape = {kAny, kAny},
                                                 .member = "x",
                                                 .limits = {.samples = 999}}))),
      FileGraph("array/dtype_range",
                decode("/archives", DecodeArray({.dtype = DType::kI32,
                                                 .member = "ids",
                                                 .range = ValueRange{0, 10}}))
                    .Map("path", OneHot())),
      FileGraph("array/f16",
                decode("/arrays",
                       DecodeArray({.dtype = DType::kF16, .shape = {kAny, 4}}))
                    .Map("path", Cast({}))),
      FileGraph("raw/bool", decode("/raw", DecodeRaw({.stored = DType::kBool}))
                                .Map("path", Cast({.to = DType::kU8}))),
      FileGraph("raw", decode("/raw", DecodeRaw({.stored = DType::kU16}))),
      FileGraph("raw/layout", decode("/raw", DecodeRaw({.stored = DType::kI16,
                                                        .dtype = DType::kF32,
                                                        .shape = {kAny, 4},
                                                        .big_endian = true,
                                                        .skip_bytes = 4}))),
      FileGraph("raw/frames",
                decode("/raw", DecodeRaw({.stored = DType::kU16,
                                          .dtype = DType::kI32,
                                          .range = ValueRange{0, 1000}}))
                    .Map("path", Frame({.length = 17, .hop = 16}))
                    .Unbatch()),
  };
}

std::vector<FrozenGraph> CsvGraphs(const std::string& root) {
  using enum ColumnType;
  const auto tables = [&](MissingPolicy missing, float fill = 0) {
    return ListFiles(root + "/tables")
        .Map("path", DecodeCsv({.columns = {"b", "a"},
                                .decimal_comma = true,
                                .missing = missing,
                                .fill = fill}));
  };
  const auto bare = [&](DecodeCsvOptions options) {
    options.skip_lines = 1;
    return ListFiles(root + "/bare_tables").Map("path", DecodeCsv(options));
  };
  return {
      {"csv/error",
       tables(MissingPolicy::kError).Shuffle().Batch(1),
       {.skip_bad = 4}},
      FileGraph("csv/fill", tables(MissingPolicy::kFill, 7.5)),
      FileGraph("csv/previous", tables(MissingPolicy::kPrevious)),
      FileGraph("csv/drop_row", tables(MissingPolicy::kDropRow)),
      FileGraph("csv/width", bare({.width = 2, .header = false})),
      FileGraph("csv/positions",
                bare({.positions = {1}, .header = true, .delimiter = ' '})),
      FileGraph("read_lines/glob", ReadLines(root + "/parts/*/*")),
      FileGraph("manifest/glob_lists_default",
                ReadManifest(root + "/parts/*/*.jsonl",
                             {.columns = {{"path", kPath},
                                          {"ids", kIntegerList},
                                          {"parts.0.x", kNumberList},
                                          {.name = "n",
                                           .type = kInteger,
                                           .default_value = "-1"}},
                              .key = "path"})),
  };
}

}  // namespace

std::vector<FrozenGraph> FileGraphs(const std::string& root) {
  return Together({ListAndTextGraphs(root), AudioFileGraphs(root),
                   ImageFileGraphs(root), ArrayFileGraphs(root),
                   CsvGraphs(root)});
}

}  // namespace shapeline::testing
