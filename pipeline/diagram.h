#pragma once

#include <string>
#include <vector>

namespace shapeline {

// The graph of a Dataset, a Stream or a Model, for people to look at:
//
//   std::ofstream("data.dot") << dataset.diagram().ToGraphviz();
//
// A graph that carries an error is one box that holds it. The wording of boxes
// may change between releases.
struct Diagram {
  struct Box {
    // A stage, a layer or a loss, with its options.
    std::string title = {};
    // What it gives, as "mel: f32[frames, 80]".
    std::vector<std::string> lines = {};
    // Positions in `boxes`, all before this one's.
    std::vector<int> inputs = {};
  };
  std::vector<Box> boxes = {};

  // A numbered list. A box names its inputs unless it follows from the last.
  std::string ToString() const;

  // In the DOT language, as for `dot -Tsvg`.
  std::string ToGraphviz() const;
};

}  // namespace shapeline
