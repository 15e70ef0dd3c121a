#include "shapeline/cli/html/markup.h"

#include <cerrno>
#include <fstream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "shapeline/cli/printable.h"

namespace shapeline::cli {
namespace {

constexpr char kHead[] = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --line: #8886; --fill: #8881; --main: #3b76c4; --mark: #d9730d }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em }
h2 { border-bottom: 1px solid var(--line); margin-top: 1.8em }
h3 { font-size: 1em; margin: 1em 0 .4em }
h3, li, td, figcaption { overflow-wrap: anywhere }
table { border-collapse: collapse }
th, td { text-align: left; vertical-align: top; padding: .15em 1.2em .15em 0 }
.corpus td { white-space: pre-wrap; font: 13px/1.6 monospace }
figure { margin: 0; max-width: 100% }
figcaption, code, pre { font: 12px/1.5 monospace }
pre { white-space: pre-wrap; overflow-wrap: anywhere; background: var(--fill); padding: .5em; margin: 0; max-width: 60ch }
img { display: block; image-rendering: pixelated; max-width: 100%; outline: 1px solid var(--line) }
audio { display: block }
.row { display: flex; flex-wrap: wrap; gap: .8em 1.5em }
.scroll { overflow-x: auto }
.marked { color: var(--mark); font-weight: bold }
svg text { font: 12px monospace; fill: currentColor; white-space: pre }
svg .title { font-weight: bold }
.chart { max-width: 100%; height: auto; display: block }
.box { fill: var(--fill); stroke: var(--line) }
.grid { stroke: var(--line); stroke-width: .5 }
.edge, .curve { fill: none; stroke: var(--main); stroke-width: 1.5 }
.faint { stroke-width: 1; opacity: .35 }
.validation { stroke: var(--mark) }
.dot { fill: var(--mark) }
.bar { fill: var(--main) }
.marked .bar { fill: var(--mark) }
</style>
)";

}  // namespace

Attribute::Attribute(const char* attribute, double number)
    : Attribute(attribute, absl::StrFormat("%.6g", number)) {}

Html::Html(const std::string& text)
    : markup_(absl::StrReplaceAll(
          Printable(text, "\n\t"),
          {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}})) {}

Html Tag(const std::string& name, Attributes attributes, const Html& content) {
  Html tag;
  tag.markup_ = '<' + name;
  for (const Attribute& attribute : attributes) {
    absl::StrAppendFormat(&tag.markup_, " %s=\"%s\"", attribute.name,
                          Html(attribute.value).markup());
  }
  tag.markup_ += '>' + content.markup();
  if (name != "img") tag.markup_ += "</" + name + '>';
  return tag;
}

Html Tag(const std::string& name, const Html& content) {
  return Tag(name, {}, content);
}

Html Section(const std::string& heading, const Html& content) {
  return Tag("section", Tag("h2", heading) + content) + "\n";
}

Html FactTable(const Facts& facts) {
  Html rows;
  for (const auto& [name, value] : facts) {
    rows += Tag("tr", Tag("th", name) + Tag("td", value));
  }
  return Tag("table", rows);
}

std::string Page(const std::string& title, const Html& body) {
  return std::string(kHead) +
         (Tag("title", title) + Tag("h1", title) + body).markup() + "</html>\n";
}

absl::Status WritePage(const std::string& path, const std::string& title,
                       const Html& body) {
  std::ofstream file(path);
  file << Page(title, body);
  file.close();
  if (file) return absl::OkStatus();
  const int cause = errno;
  return absl::ErrnoToStatus(cause, "cannot write \"" + path + '"');
}

}  // namespace shapeline::cli
