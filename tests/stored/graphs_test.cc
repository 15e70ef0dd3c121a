// A release's states must resume, and give the same batches, in every later
// one. Its graphs.txt has a record for each frozen graph or stream:
//
//   graph NAME      or: stream NAME
//   state STATE     from the middle of epoch 1; a stream has none
//   ...             the digests of the rest of that epoch, and of the next
#include "tests/stored/graphs/graphs.h"

#include <algorithm>
#include <exception>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <set>
#include <string_view>

#include "absl/strings/str_join.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/testing/status_matchers.h"
#include "tests/stored/digest.h"
#include "tests/stored/versions.h"

namespace shapeline::testing {
namespace {

using Lines = std::vector<std::string>;
// By each record's first line.
using StoredRecords = std::map<std::string, Lines>;

// It has bits in both halves.
constexpr uint64_t kRecordedSeed = 0x9000000012345678;
constexpr std::string_view kStateLabel = "state ";

StoredRecords ReadRecords(const std::string& path) {
  StoredRecords records;
  std::string title;
  for (const std::string& line : StoredLines(path)) {
    if (line.starts_with("graph ") || line.starts_with("stream ")) {
      title = line;
      EXPECT_TRUE(records.emplace(title, Lines()).second) << title << " twice";
    } else {
      records[title].push_back(line);
    }
  }
  return records;
}

Loader OpenGraph(const FrozenGraph& graph, uint64_t seed, int threads) {
  LoaderOptions options = graph.options;
  options.seed = seed;
  options.threads = threads;
  options.index_cache = "";
  return Unwrap(graph.dataset.Open(options));
}

Lines AddTwoEpochs(Lines lines, BatchSource& source, const std::string& root) {
  for (int epoch = 0; epoch < 2; ++epoch) {
    const Lines digest = DigestEpoch(source.NextEpoch(), root);
    lines.insert(lines.end(), digest.begin(), digest.end());
  }
  return lines;
}

Lines RecordGraph(const FrozenGraph& graph, const std::string& root) {
  Loader loader = OpenGraph(graph, kRecordedSeed, 1);
  if (loader.steps(1) < 2) throw std::runtime_error("it has under two steps");
  for (const absl::StatusOr<Batch>& batch : loader.NextEpoch()) Unwrap(batch);
  Epoch epoch = loader.NextEpoch();
  for (int64_t step = 0; step < (loader.steps(1) + 2) / 3; ++step) {
    Unwrap(epoch.Next().value_or(absl::OutOfRangeError("too few batches")));
  }
  return AddTwoEpochs({std::string(kStateLabel) + loader.state().Serialize()},
                      loader, root);
}

// The state's line is passed on as it is, since its format may change.
Lines ReplayGraph(const FrozenGraph& graph, const std::string& state_line,
                  const std::string& root) {
  Loader loader = OpenGraph(graph, 5, 3);
  const absl::Status resumed = loader.Resume(
      Unwrap(LoaderState::Parse(state_line.substr(kStateLabel.size()))));
  if (!resumed.ok()) throw std::runtime_error(resumed.ToString());
  return AddTwoEpochs({state_line}, loader, root);
}

Lines RunStream(const Stream& stream, int threads, const std::string& root) {
  StreamLoader loader =
      Unwrap(stream.Open({.seed = kRecordedSeed, .threads = threads}));
  return AddTwoEpochs({}, loader, root);
}

void ExpectLines(const Lines& stored, const Lines& found) {
  EXPECT_TRUE(std::ranges::equal(stored, found, DigestLinesMatch))
      << "Stored:\n"
      << absl::StrJoin(stored, "\n") << "\nFound:\n"
      << absl::StrJoin(found, "\n");
}

// Every graph and stream, on a corpus in a new folder.
class FrozenCases {
 public:
  FrozenCases() {
    WriteCorpus(corpus_);
    const std::string& root = corpus_.path();
    for (const FrozenGraph& graph : FrozenGraphs(root)) {
      Add("graph " + graph.name, {[=] { return RecordGraph(graph, root); },
                                  [=](const Lines& stored) {
                                    return ReplayGraph(graph, stored.at(0),
                                                       root);
                                  }});
    }
    for (const FrozenStream& frozen : FrozenStreams()) {
      Add("stream " + frozen.name,
          {[=] { return RunStream(frozen.stream, 1, root); },
           [=](const Lines&) { return RunStream(frozen.stream, 3, root); }});
    }
  }

  // Appends the records that the file lacks, and so rewrites none.
  void Store(const std::string& path) const {
    const StoredRecords present = ReadRecords(path);
    std::ofstream file(path, std::ios::app);
    for (const auto& [title, frozen] : cases_) {
      if (present.contains(title)) continue;
      try {
        const Lines lines = frozen.record();
        file << title << '\n' << absl::StrJoin(lines, "\n") << "\n\n";
      } catch (const std::exception& error) {
        ADD_FAILURE() << title << ": " << error.what();
      }
    }
    EXPECT_TRUE(file.flush()) << "cannot write " << path;
  }

  void Check(const std::vector<std::string>& paths) const {
    std::set<std::string> recorded;
    for (const std::string& path : paths) {
      for (const auto& [title, stored] : ReadRecords(path)) {
        SCOPED_TRACE(::testing::Message() << title << " in " << path);
        recorded.insert(title);
        try {
          if (!cases_.contains(title)) throw std::runtime_error("it is gone");
          ExpectLines(stored, cases_.at(title).replay(stored));
        } catch (const std::exception& error) {
          ADD_FAILURE() << error.what();
        }
      }
    }
    for (const auto& [title, frozen] : cases_) {
      EXPECT_TRUE(recorded.contains(title))
          << title << " has no record; docs/formats.md says how to store one";
    }
  }

 private:
  struct Case {
    std::function<Lines()> record;
    std::function<Lines(const Lines& stored)> replay;
  };

  void Add(const std::string& title, const Case& frozen) {
    EXPECT_TRUE(cases_.emplace(title, frozen).second) << title << " twice";
  }

  TempFolder corpus_;
  std::map<std::string, Case> cases_;
};

void ExpectTrusted(const std::string& index) {
  SCOPED_TRACE(index);
  const TempFolder corpus;
  WriteCorpus(corpus);
  const auto open = [](const std::string& root, const std::string& trusted) {
    FrozenGraph graph = IndexedGraph(root);
    graph.options.trusted_index = trusted;
    return OpenGraph(graph, kRecordedSeed, 2);
  };
  Loader measured = open(corpus.path(), "");

  // With no files to read, all must come from the index.
  const Loader blind = open(corpus / "nowhere", index);
  EXPECT_EQ(blind.state(), measured.state());
  EXPECT_EQ(blind.report().skipped.size(), 1);
  ASSERT_EQ(blind.steps(), measured.steps());
  for (int64_t step = 0; step < blind.steps(); ++step) {
    const BatchLayout found = Unwrap(blind.Plan(0, step));
    const BatchLayout wanted = Unwrap(measured.Plan(0, step));
    EXPECT_EQ(found.keys(), wanted.keys());
    EXPECT_EQ(found.lengths("audio"), wanted.lengths("audio"));
    EXPECT_EQ(found.lengths("loud"), wanted.lengths("loud"));
  }

  Loader trusting = open(corpus.path(), index);
  ExpectLines(AddTwoEpochs({}, measured, corpus.path()),
              AddTwoEpochs({}, trusting, corpus.path()));
}

TEST(Store, Graphs) {
  const TempFolder folder;
  const std::string path = StoreIn(folder) + "/graphs.txt";
  FrozenCases().Store(path);
  FrozenCases().Check({path});
}

TEST(Store, IndexOfSeveralStages) {
  const TempFolder folder;
  const std::string path = StoreIn(folder) + "/graph.index";
  if (!std::filesystem::exists(path)) {
    WriteCorpus(folder);
    ASSERT_THAT(OpenGraph(IndexedGraph(folder.path()), 0, 1).SaveIndex(path),
                IsOk());
  }
  ExpectTrusted(path);
}

TEST(Stored, GraphsResumeWithTheSameBatches) {
  FrozenCases().Check(StoredPaths("graphs.txt"));
}

TEST(Stored, IndexesAreTrusted) {
  for (const std::string& path : StoredPaths("graph.index"))
    ExpectTrusted(path);
}

TEST(Digest, AllowsRoundingButNoShift) {
  const auto line = [](int shift, float gain) {
    std::vector<float> values(20000);
    for (int i = 0; i < std::ssize(values); ++i) {
      values[i] = gain * static_cast<float>((i + shift) % 100);
    }
    Loader loader =
        Unwrap(FromVector(std::vector<std::vector<float>>{values}).Open());
    return DigestEpoch(loader.NextEpoch(), "no folder").back();
  };
  EXPECT_TRUE(DigestLinesMatch(line(0, 1), line(0, 1.000002F)));
  EXPECT_FALSE(DigestLinesMatch(line(0, 1), line(0, 1.0001F)));
  EXPECT_FALSE(DigestLinesMatch(line(0, 1), line(1, 1)));
}

}  // namespace
}  // namespace shapeline::testing
