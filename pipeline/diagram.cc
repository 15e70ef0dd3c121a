#include "shapeline/pipeline/diagram.h"

#include "absl/strings/str_replace.h"
#include "shapeline/base/errors.h"

namespace shapeline {
namespace {

using internal::Cat;

// One left-aligned line of a quoted label, in which Graphviz would read
// backslashes and HTML's entities.
std::string LabelLine(const std::string& text) {
  return absl::StrReplaceAll(
             text,
             {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}, {"\n", "\\l"}}) +
         "\\l";
}

}  // namespace

std::string Diagram::ToString() const {
  std::string text;
  for (int index = 0; const Box& box : boxes) {
    text += Cat(index + 1, ". ", box.title);
    if (!box.inputs.empty() && box.inputs != std::vector{index - 1}) {
      text += " of " + internal::Join(box.inputs, ", ",
                                      [](int input) { return input + 1; });
    }
    for (const std::string& line : box.lines) text += "\n     " + line;
    text += '\n';
    ++index;
  }
  return text;
}

std::string Diagram::ToGraphviz() const {
  std::string text = "digraph {\n  node [shape=box, fontname=monospace];\n";
  for (int number = 1; const Box& box : boxes) {
    text += Cat("  ", number, " [label=\"", LabelLine(box.title));
    for (const std::string& line : box.lines) text += LabelLine("  " + line);
    text += "\"];\n";
    for (const int input : box.inputs) {
      text += Cat("  ", input + 1, " -> ", number, ";\n");
    }
    ++number;
  }
  return text + "}\n";
}

}  // namespace shapeline
