#include <algorithm>
#include <filesystem>

#include "shapeline/io/internal/text/line_reader.h"
#include "shapeline/io/read_manifest.h"
#include "shapeline/storage/internal/glob.h"
#include "shapeline/testing/files.h"
#include "tests/fuzz/target.h"

namespace shapeline::fuzz {
namespace {

void FuzzText(std::string_view input) {
  std::string text;
  if (!internal::ReadWholeText(FileOf(input), {}, text).ok()) return;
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
    Require(
        std::filesystem::is_regular_file(internal::FixedPrefix(pattern) + path),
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
          {"glob", FuzzGlob, GlobSeeds}};
}

}  // namespace shapeline::fuzz
