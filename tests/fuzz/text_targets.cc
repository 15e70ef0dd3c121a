#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <filesystem>

#include "shapeline/base/fast_paths.h"
#include "shapeline/io/internal/decompress.h"
#include "shapeline/io/internal/text/line_reader.h"
#include "shapeline/io/internal/text/number_table.h"
#include "shapeline/io/read_manifest.h"
#include "shapeline/storage/internal/glob.h"
#include "shapeline/testing/files.h"
#include "tests/fuzz/target.h"

namespace shapeline::fuzz {
namespace {

void FuzzText(std::string_view input) {
  std::string text;
  if (!internal::ReadWholeText(FileOf(input), {.text_bytes = 1 << 16}, text)
           .ok())
    return;
  Require(text.find('\r') == std::string::npos, "no CR is left");
  std::string saved = "\xEF\xBB\xBF";
  for (const char byte : text)
    saved += byte == '\n' ? "\r\n" : std::string(1, byte);
  std::string again;
  Require(
      internal::ReadWholeText(FileOf(saved), {}, again).ok() && again == text,
      "a byte-order mark and CRLF change nothing");
  Require(internal::ShowText(text).size() < 128, "an excerpt is short");
}

Seeds TextSeeds() {
  return {"one\r\ntwo\rcaf\u00E9\n\U0001F600", "\uFEFFa\u00A0"};
}

// The first byte chooses the options.
void FuzzManifest(std::string_view input) {
  using enum ColumnType;
  if (input.empty()) return;
  const auto choice = static_cast<uint8_t>(input[0]);
  ReadManifestOptions options = {
      .columns = {{"path", kPath}, {"n", kInteger}, {"x", kNumber}, {"a.b"}},
      .key = (choice & 1) != 0 ? "path" : "",
      .header = (choice & 2) == 0,
      .decimal_comma = (choice & 4) != 0,
      .limits = {.line_bytes = 1000, .nesting = 8}};
  if (!options.header || (choice & 8) != 0)
    options.delimiter = " ,\t|"[choice >> 4 & 3];
  if (options.delimiter != ' ' && choice >= 128) options.quotes = choice >= 192;
  LoadAll(ReadManifest(FileOf(input.substr(1)), options).Batch(64));
}

Seeds TableSeeds() {
  return {
      "\1Title\npath,n,x,a.b\na.wav,1,0.5,\"x,\"\"y\n\"\n,,,\nb\\c,2.0,1e3,z\n",
      "\4PATH;X;N;A.B;\r\na;1,5;3;\xC3\xA9;\r\n",
      "\1path\tn\tx\ta.b\na\t1\t2\t\"b\n", "\3a 1 2 some words\nb 3 4\n",
      "\062a|1|2|b\n"};
}

Seeds JsonSeeds() {
  return {
      "\1"
      R"({"path": "a", "n": 1, "x": 0.5, "a": {"b": "\u00e9"}, "c": [null, {}]})"
      "\n\n"
      R"({"PATH": "b", "n": "-2", "x": 1e3, "a.b": true})"};
}

void FuzzJsonColumns(std::string_view input) {
  using enum ColumnType;
  LoadAll(
      ReadManifest(
          FileOf(input),
          {.columns =
               {{"ids", kIntegerList},
                {.name = "a.0.x", .type = kNumberList, .default_value = "[]"},
                {.name = "a.1.t", .default_value = ""},
                {.name = "ids.0", .type = kInteger, .default_value = "0"}},
           .limits = {.line_bytes = 1000, .nesting = 8}})
          .Batch(64));
}

Seeds JsonColumnSeeds() {
  return {
      R"({"ids": [1, 2], "a": [{"x": [0.5, 1e3]}, {"t": NaN}], "b": -Infinity})",
      "[\n {\"ids\": [], \"a\": [null, {\"t\": \"\\\"]\"}]},\n {\"ids\": \"1 "
      "2\"}\n]",
      "ids\ta.0.x\ta.1.t\n[1, 2]\t0.5 1\t\"a\n\"\"b\"\"\"\n3\t\t\"c\n"};
}

// The first byte chooses the options.
void FuzzCsv(std::string_view input) {
  if (input.empty()) return;
  const auto choice = static_cast<uint8_t>(input[0]);
  DecodeCsvOptions options = {
      .decimal_comma = choice >= 224,
      .missing = static_cast<MissingPolicy>(choice & 3),
      .limits = {.text_bytes = 1 << 16, .line_bytes = 1000}};
  const int columns = choice >> 2 & 3;
  if (columns == 1) options.columns = {"b", "a"};
  if (columns == 2) options.positions = {2, 1};
  if (columns == 3) options.width = 3;
  if (columns != 1 && (choice & 16) != 0) options.header = false;
  if ((choice & 32) != 0) options.delimiter = " ,\t;"[choice >> 6];
  const std::string_view table = input.substr(1);
  std::vector<float> fast;
  std::vector<float> slow;
  Counts fast_counts;
  Counts slow_counts;
  const absl::StatusOr<Shape> shape = internal::ReadNumberTable(
      internal::BytesInMemory(table), options, fast, &fast_counts);
  const internal::WithoutFastPaths without;
  Require(internal::ReadNumberTable(internal::BytesInMemory(table), options,
                                    slow, &slow_counts) == shape,
          "the fast path gives the same shape or error");
  if (!shape.ok()) return;
  Require(fast == slow && fast_counts.totals() == slow_counts.totals() &&
              std::ssize(fast) == shape->elements(),
          "the fast path gives the same values and counts");
}

Seeds CsvSeeds() {
  return {"\001a,b,c\n1,2.5,-3e2\n4,,NA\n\n\"7\", 8,9\n1,2,3\n,,\n",
          "\6Title\nt;a;B;\nx;1;2;\n\"y\n\";3;;\nz;4;5;\n",
          "\x1C 1  2\t3\n4 5 6\n", "\x0Bt\ta\tb\nx\t1\t2\ny\t3\t4\n",
          "\340a;b\n1,5;2\n"};
}

void FuzzCompressed(std::string_view input) {
  const auto stream =
      internal::Decompress(internal::OpenFile(FileOf(input)).value());
  Require(stream.ok(), "all that can fail is reading");
  std::string bytes;
  while (bytes.size() < 1 << 22) {
    const absl::StatusOr<std::string_view> next = (*stream)->Next();
    if (!next.ok()) return;
    if (next->empty()) break;
    bytes += *next;
  }
  Require((*stream)->compressed() || bytes == input, "other data is unchanged");
}

Seeds CompressedSeeds() {
  const std::string text = "one two one two three\n" + std::string(70000, 'a');
  std::string zstd(1000, '\0');
  zstd.resize(
      ZSTD_compress(zstd.data(), zstd.size(), text.data(), text.size(), 3));
  const testing::TempFolder folder;
  gzFile file = gzopen((folder / "a").c_str(), "wb");
  gzputs(file, text.c_str());
  gzclose(file);
  const std::string gzip = folder.Read("a");
  return {gzip, gzip + gzip, zstd, zstd + zstd};
}

struct GlobTree : testing::TempFolder {
  GlobTree() {
    for (const char* name :
         {"a.wav", "B.WAV", ".c", "d [1]/\u00E9.png", "d [1]/e/f"}) {
      Write(name, "");
    }
    std::filesystem::create_directory_symlink(path(), *this / "d [1]/up");
  }
};

void FuzzGlob(std::string_view input) {
  static const GlobTree folder;
  // Patterns stay within it.
  if (input.find("..") != std::string_view::npos) return;
  const std::string pattern = folder.path() + '/' + std::string(input);
  const auto listing = internal::Glob(pattern, {});
  if (!listing.ok()) return;
  for (const std::string& path : listing->paths) {
    Require(std::filesystem::is_regular_file(listing->prefix + path),
            "all that is listed is a file");
  }
  Require(std::ranges::adjacent_find(listing->paths) == listing->paths.end(),
          "no file is listed twice");
}

Seeds GlobSeeds() {
  return {"**/*.png", "[a-c].w?v", "d [1]/**", "*/e/\\f", ".*"};
}

}  // namespace

std::vector<Target> TextTargets() {
  return {{"text", FuzzText, TextSeeds},
          {"table", FuzzManifest, TableSeeds},
          {"json_lines", FuzzManifest, JsonSeeds},
          {"json_columns", FuzzJsonColumns, JsonColumnSeeds},
          {"csv", FuzzCsv, CsvSeeds},
          {"compressed", FuzzCompressed, CompressedSeeds},
          {"glob", FuzzGlob, GlobSeeds}};
}

}  // namespace shapeline::fuzz
