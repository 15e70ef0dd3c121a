// The frozen graphs, which between them use every source, stage, op and option
// that affects results. Once a graph has a record in a release's folder,
// neither it nor the files that it reads may change: add another instead.
#pragma once

#include <string>
#include <vector>

#include "shapeline/pipeline/dataset.h"
#include "shapeline/pipeline/stream.h"

namespace shapeline::testing {

class TempFolder;

struct FrozenGraph {
  // Unique among graphs and streams, and without spaces.
  std::string name;
  // It needs at least two steps in an epoch.
  Dataset dataset;
  // All but the seed and the threads.
  LoaderOptions options = {};
};

struct FrozenStream {
  std::string name;
  Stream stream;
};

// Writes the files that the graphs read.
void WriteCorpus(const TempFolder& folder);
// Parts of that.
void WriteTokenCorpus(const TempFolder& folder);
void WriteShardCorpus(const TempFolder& folder);

// `root` is the corpus's folder.
std::vector<FrozenGraph> TableGraphs(const std::string& root);
std::vector<FrozenGraph> StageGraphs(const std::string& root);
std::vector<FrozenGraph> CombinedGraphs(const std::string& root);
std::vector<FrozenGraph> FunctionGraphs(const std::string& root);
std::vector<FrozenGraph> OpGraphs(const std::string& root);
std::vector<FrozenGraph> FileGraphs(const std::string& root);
std::vector<FrozenGraph> ShardGraphs(const std::string& root);
std::vector<FrozenGraph> BranchGraphs();
std::vector<FrozenGraph> BatchGraphs();
std::vector<FrozenStream> FrozenStreams();

// The graph whose index is stored.
FrozenGraph IndexedGraph(const std::string& root);

inline std::vector<FrozenGraph> Together(
    const std::vector<std::vector<FrozenGraph>>& lists) {
  std::vector<FrozenGraph> all;
  for (const auto& list : lists)
    all.insert(all.end(), list.begin(), list.end());
  return all;
}

inline std::vector<FrozenGraph> FrozenGraphs(const std::string& root) {
  return Together({StageGraphs(root),
                   TableGraphs(root),
                   CombinedGraphs(root),
                   FunctionGraphs(root),
                   OpGraphs(root),
                   FileGraphs(root),
                   ShardGraphs(root),
                   BranchGraphs(),
                   BatchGraphs(),
                   {IndexedGraph(root)}});
}

}  // namespace shapeline::testing
