#include "shapeline/recipes/layouts/names.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "shapeline/storage/byte_source.h"

namespace shapeline::recipes {
namespace {

bool IsAsciiByte(char byte) { return static_cast<unsigned char>(byte) < 0x80; }

}  // namespace

bool IsPrintable(std::string_view text) {
  while (!text.empty()) {
    int32_t point = 0;
    const int64_t size =
        utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                         std::ssize(text), &point);
    if (size <= 0 || utf8proc_category(point) == UTF8PROC_CATEGORY_CC ||
        utf8proc_category(point) == UTF8PROC_CATEGORY_CF)
      return false;
    text.remove_prefix(size);
  }
  return true;
}

std::string FolderOf(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

std::string NameOf(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

std::string WithoutExtension(const std::string& path) {
  const size_t dot = path.rfind('.');
  return dot <= path.rfind('/') + 1 ? path : path.substr(0, dot);
}

std::string ExtensionOf(const std::string& path) {
  const size_t dot = WithoutExtension(path).size();
  return absl::AsciiStrToLower(path.substr(std::min(dot + 1, path.size())));
}

std::string Uncompressed(const std::string& path) {
  const std::string extension = ExtensionOf(path);
  return extension == "gz" || extension == "zst" ? WithoutExtension(path)
                                                 : path;
}

std::string WithoutArchiveExtension(const std::string& path) {
  static const Strings alone = {"tar", "zip", "tgz"};
  static const Strings compressed = {"gz", "zst", "xz", "bz2"};
  std::string stem = WithoutExtension(path);
  if (Contains(alone, ExtensionOf(path))) return stem;
  return Contains(compressed, ExtensionOf(path)) && ExtensionOf(stem) == "tar"
             ? WithoutExtension(stem)
             : path;
}

bool IsAbsolute(const std::string& path) {
  return path.starts_with('/') || path.find("://") != std::string::npos;
}

bool IsArchive(const std::string& path) {
  return WithoutArchiveExtension(path) != path;
}

Strings PartsOf(const std::string& path) { return absl::StrSplit(path, '/'); }

std::string WithoutPart(const std::string& path, int index) {
  Strings parts = PartsOf(path);
  parts.erase(parts.begin() + index);
  return absl::StrJoin(parts, "/");
}

std::string LeadingFolders(const std::string& path, int count) {
  size_t size = 0;
  for (int i = 0; i < count; ++i) size = path.find('/', size) + 1;
  return path.substr(0, size);
}

std::string CommonFolder(const std::string& a, const std::string& b) {
  return FolderOf({a.begin(), std::ranges::mismatch(a, b).in1});
}

Strings WordsOf(const std::string& name) {
  Strings words;
  char last = ' ';
  for (const char next : name) {
    const auto in_word = [](char byte) {
      return absl::ascii_isalnum(byte) || !IsAsciiByte(byte);
    };
    if (in_word(next)) {
      if (!in_word(last) ||
          absl::ascii_isdigit(last) != absl::ascii_isdigit(next) ||
          (absl::ascii_islower(last) && absl::ascii_isupper(next))) {
        words.emplace_back();
      }
      words.back() += absl::ascii_tolower(next);
    }
    last = next;
  }
  return words;
}

Strings TokensOf(const std::string& name) {
  return absl::StrSplit(name, absl::ByAnyChar(".-_ "));
}

bool Contains(const Strings& texts, const std::string& text) {
  return std::ranges::find(texts, text) != texts.end();
}

bool IsNumber(const std::string& text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

bool IsDocumentation(const std::string& path) {
  static const Strings by_first_word = {"readme", "license", "licence"};
  static const Strings by_name = {
      "authors", "changelog",    "citation",    "code_of_conduct",
      "copying", "contributing", "attribution", "dataset_card",
      "notice",  "requirements", "md5sums",     "sha256sums"};
  const std::string name =
      absl::AsciiStrToLower(WithoutExtension(Uncompressed(NameOf(path))));
  return Contains(by_first_word, TokensOf(name).front()) ||
         Contains(by_name, name);
}

std::string Nfc(const std::string& text) {
  if (std::ranges::all_of(text, IsAsciiByte)) return text;
  const std::unique_ptr<uint8_t, void (*)(void*)> composed(
      utf8proc_NFC(reinterpret_cast<const uint8_t*>(text.c_str())), std::free);
  return composed ? reinterpret_cast<const char*>(composed.get()) : text;
}

std::string Folded(const std::string& text) {
  const std::unique_ptr<uint8_t, void (*)(void*)> folded(
      utf8proc_NFKC_Casefold(reinterpret_cast<const uint8_t*>(text.c_str())),
      std::free);
  return absl::StrJoin(
      TokensOf(folded ? reinterpret_cast<const char*>(folded.get()) : text),
      "");
}

std::string WithoutSecretsInUrls(const std::string& text) {
  std::string clean;
  size_t done = 0;
  for (size_t mark = text.find("://"); mark != std::string::npos;
       mark = text.find("://", done)) {
    size_t begin = mark;
    while (begin > done && absl::ascii_isalnum(text[begin - 1])) --begin;
    // An escaped tab or line end may stand before it, as in "a\thttp://".
    if (const size_t http = text.rfind("http", mark);
        http != std::string::npos && http > begin)
      begin = http;
    const size_t end =
        std::min(text.find_first_of(" \t\n\"", mark), text.size());
    clean += text.substr(done, begin - done) +
             WithoutSecrets(text.substr(begin, end - begin));
    done = end;
  }
  return clean + text.substr(done);
}

std::string Quoted(const std::string& text) {
  return '"' +
         absl::Utf8SafeCEscape(WithoutSecretsInUrls(WithoutSecrets(text))) +
         '"';
}

std::string ShellWord(const std::string& text) {
  const bool plain = !text.empty() && std::ranges::all_of(text, [](char byte) {
    return absl::ascii_isalnum(byte) ||
           std::string_view("_-./:").find(byte) != std::string_view::npos;
  });
  if (plain) return text;
  if (IsPrintable(text))
    return '\'' + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + '\'';
  // Such bytes cannot be printed, so the shell must make them.
  return "$'" + absl::CEscape(text) + '\'';
}

std::string CountOf(int64_t count, const std::string& one,
                    const std::string& many) {
  return std::to_string(count) + ' ' +
         (count == 1     ? one
          : many.empty() ? one + 's'
                         : many);
}

}  // namespace shapeline::recipes
