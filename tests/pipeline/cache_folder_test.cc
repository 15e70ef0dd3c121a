// Cache with a folder. Each Open stands for another run.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <functional>
#include <numeric>

#include "shapeline/io/decode_audio.h"
#include "shapeline/io/from_arrow.h"
#include "shapeline/io/list_files.h"
#include "shapeline/io/read_manifest.h"
#include "shapeline/io/read_text.h"
#include "shapeline/io/shard_index.h"
#include "shapeline/ops/add_noise.h"
#include "shapeline/ops/crop.h"
#include "shapeline/ops/frame.h"
#include "shapeline/ops/log_mel.h"
#include "shapeline/ops/tokenize.h"
#include "tests/data_test_util.h"
#include "tests/io/arrow_tables.h"

namespace shapeline::testing {
namespace {

using ::testing::IsEmpty;

constexpr std::string_view kStored = "values stored in the cache folder";
constexpr std::string_view kNotStored = "values not stored in the cache folder";
constexpr std::string_view kDamaged = "damaged values in the cache folder";

// Each byte is an id.
class CountingTokenizer final : public Tokenizer {
 public:
  CountingTokenizer(std::atomic<int>& calls, int shift)
      : calls_(calls), shift_(shift) {}

  absl::StatusOr<std::vector<int32_t>> Encode(
      std::string_view text) const override {
    ++calls_;
    std::vector<int32_t> ids(text.begin(), text.end());
    for (int32_t& id : ids) id += shift_;
    return ids;
  }
  absl::StatusOr<std::string> Decode(absl::Span<const int32_t>) const override {
    return "";
  }
  int32_t size() const override { return 200; }
  SpecialIds special_ids() const override { return {.unknown = '?'}; }
  std::string fingerprint() const override { return std::to_string(shift_); }

 private:
  std::atomic<int>& calls_;
  int shift_;
};

// Adds a number that its traits need not show.
class AddConstant final : public Op {
 public:
  AddConstant(float constant, OpTraits traits)
      : constant_(constant), traits_(std::move(traits)) {}

  std::string Describe() const override { return "AddConstant"; }
  OpTraits traits() const override { return traits_; }
  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    return std::vector<FieldSpec>{{.axes = inputs[0].axes}};
  }
  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return Kernel::From([this](KernelCall& call) {
      std::ranges::transform(call.input(0).As<float, kAny>(),
                             call.output(0).As<float, kAny>().data(),
                             [&](float x) { return x + constant_; });
      return absl::OkStatus();
    });
  }

 private:
  float constant_;
  OpTraits traits_;
};

// Files at tagged://NAME, whose contents and tag a test sets.
class TaggedFiles final : public FileSystem {
 public:
  absl::StatusOr<std::unique_ptr<RandomAccessFile>> Open(
      const std::string&) override {
    return std::make_unique<File>(*this);
  }
  absl::StatusOr<FileInfo> Stat(const std::string&,
                                const std::stop_token&) override {
    return FileInfo{.size = std::ssize(contents), .version = tag};
  }
  absl::StatusOr<FolderListing> List(const std::string&,
                                     const std::stop_token&) override {
    return absl::UnimplementedError("no listings");
  }

  std::string contents;
  std::string tag;
  std::atomic<int> reads = 0;

 private:
  struct File final : RandomAccessFile {
    explicit File(TaggedFiles& files) : files(files) {}
    absl::StatusOr<ReadResult> Read(int64_t offset, absl::Span<std::byte> out,
                                    const std::stop_token&) override {
      ++files.reads;
      return ReadResult{static_cast<int64_t>(files.contents.copy(
          reinterpret_cast<char*>(out.data()), out.size(), offset))};
    }
    TaggedFiles& files;
  };
};

pid_t StartChild(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(200);
    _exit(body() ? 0 : 1);
  }
  return child;
}

int WaitFor(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

// While it lives, a write past `bytes` stops there, and then calls `handler`.
class FileSizeLimit {
 public:
  FileSizeLimit(rlim_t bytes, void (*handler)(int))
      : handler_(std::signal(SIGXFSZ, handler)) {
    getrlimit(RLIMIT_FSIZE, &limit_);
    const rlimit lower = {bytes, limit_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &lower);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &limit_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit limit_ = {};
};

class CacheFolder : public ::testing::Test {
 protected:
  struct Run {
    Records rows;
    Report report;
    int calls = 0;
  };

  Dataset Cached(const Dataset& data) const {
    return data.Cache({.max_bytes = 0, .folder = files / "cache"});
  }

  Dataset Doubled(const Dataset& data, const std::string& version = "1") {
    const auto twice = [this](Floats in, View<float, kAny> out) {
      ++calls;
      for (int64_t i = 0; i < in.size(); ++i) out(i) = 2 * in(i);
    };
    return data.Map("x", twice, {.version = version});
  }

  Dataset Tokenized(const Dataset& data, int shift = 0) {
    return data.Map(
        "x", Tokenize(std::make_shared<CountingTokenizer>(calls, shift)));
  }

  // Ten records, of which each takes 416 bytes of a .values file.
  Dataset Ten() { return Doubled(Sequences(std::vector<int>(10, 100))); }

  Run RunOnce(const Dataset& data) {
    calls = 0;
    Loader loader = Unwrap(data.Open(options));
    Records rows = RowsOf(NextBatches(loader));
    return {std::move(rows), loader.report(), calls};
  }

  // Returns the calls of a run with the cache, whose rows must be right.
  int CallsFor(const Dataset& data) {
    const Run run = RunOnce(Cached(data));
    EXPECT_EQ(run.rows,
              ReadRows(data, {.index_cache = "", .storage = options.storage}));
    return run.calls;
  }

  // Relative to `files`.
  Strings CacheFiles(const std::string& extension) const {
    Strings names;
    for (const auto& file :
         std::filesystem::directory_iterator(files / "cache")) {
      if (file.path().extension() != extension) continue;
      names.push_back("cache" / file.path().filename());
    }
    return names;
  }

  TempFolder files;
  LoaderOptions options = {.threads = 2, .index_cache = ""};
  std::atomic<int> calls = 0;
};

TEST_F(CacheFolder, KeepsEveryPromiseOfADataset) {
  const Dataset data = Doubled(Sequences({5, 9, 4, 12, 7}));
  const Dataset frames = data.Map("x", Frame({.length = 2})).Unbatch();
  EXPECT_TRUE(CheckDataset(Cached(data).Shuffle().Batch(2),
                           {.records = ReadRows(data)}));
  EXPECT_TRUE(CheckDataset(Cached(Doubled(frames)).Shuffle().Batch(8),
                           {.records = ReadRows(Doubled(frames))}));
  EXPECT_TRUE(CheckDataset(
      Cached(data).Map("x", PairedRandomCrop({.length = 3})).Batch(2)));
}

TEST_F(CacheFolder, ChangesNoDrawAndNoState) {
  const auto graph = [&](const std::string& folder) {
    return Ten().Cache({.folder = folder}).Map("x", AddNoise()).Shuffle();
  };
  Loader plain = Unwrap(graph("").Open({.seed = 3}));
  NextBatches(plain);
  const LoaderState state = plain.state();
  const auto expected = NextBatches(plain);
  for (const int expected_calls : {10, 0}) {
    calls = 0;
    Loader loader = Unwrap(graph(files / "cache").Open());
    ASSERT_THAT(loader.Resume(state), IsOk());
    EXPECT_EQ(NextBatches(loader), expected);
    EXPECT_EQ(calls, expected_calls);
  }
}

TEST_F(CacheFolder, TokenizesOnceInAll) {
  const Dataset texts = FromVector(Strings{"a?", "", "bcd"}, {.field = "x"});
  const Run first = RunOnce(Cached(Tokenized(texts)));
  const Run second = RunOnce(Cached(Tokenized(texts)));
  EXPECT_EQ(first.calls, 3);
  EXPECT_EQ(second.calls, 0);
  EXPECT_EQ(first.rows, ReadRows(Tokenized(texts)));
  EXPECT_EQ(second.rows, first.rows);
  EXPECT_EQ(first.report.Total("unknown tokens"), 1);
  EXPECT_EQ(second.report.Total("unknown tokens"), 1);
  EXPECT_EQ(second.report.Total(kStored), 0);
  EXPECT_EQ(CallsFor(Tokenized(texts, 1)), 3);
}

TEST_F(CacheFolder, CallsNoFunctionOfAChainAgainInOpenOrAfter) {
  const auto shout = [&](std::string_view text) {
    ++calls;
    return std::string(text) + '!';
  };
  const auto is_long = [&](View<const int32_t, kAny> ids) {
    ++calls;
    return ids.size() > 3;
  };
  const auto first_half = [&](View<const int32_t, kAny> ids) {
    ++calls;
    Array<int32_t, kAny> half({ids.size() / 2});
    std::copy_n(ids.data(), ids.size() / 2, half.view().data());
    return half;
  };
  const Dataset data =
      Tokenized(FromVector(Strings{"a", "bc", "defg"}, {.field = "x"})
                    .Map("x", shout, {.version = "1"})
                    .Map("x", shout, {.version = "1"}))
          .Filter("x", is_long, {.version = "1"})
          .Map("x", first_half, {.version = "1", .bound = 5});
  EXPECT_EQ(CallsFor(data), 4 * 3 + 2);
  EXPECT_EQ(CallsFor(data), 0);
}

TEST_F(CacheFolder, TellsCleanFromNoisyAndRedoesOnlyTheFileThatChanged) {
  const auto audio = [&](const std::string& folder) {
    return Doubled(ListFiles(files / folder, {.field = "x"})
                       .Map("x", DecodeAudio({.rate = 16000})));
  };
  for (const std::string name : {"b.wav", "c.wav"}) {
    files.WriteWav("clean/" + name, Tone(440, 50));
    files.WriteWav("noisy/" + name, Tone(900, 50));
  }
  EXPECT_EQ(CallsFor(audio("clean")), 2);
  EXPECT_EQ(CallsFor(audio("noisy")), 2);
  EXPECT_EQ(CallsFor(audio("clean")), 0);
  files.WriteWav("clean/b.wav", Tone(700, 50));
  EXPECT_EQ(CallsFor(audio("clean")), 1);
  files.WriteWav("clean/a.wav", Tone(300, 20));
  EXPECT_EQ(CallsFor(audio("clean")), 1);
}

TEST_F(CacheFolder, GoesByTheTagOfARemoteFileAndReadsNoneThatItHas) {
  const auto remote = std::make_shared<TaggedFiles>();
  options.storage.file_systems["tagged"] = remote;
  const Dataset data =
      Tokenized(FromFiles("tagged://host", {"a.txt"}, {.field = "x"})
                    .Map("x", ReadText()));
  remote->contents = "one";
  remote->tag = "1";
  EXPECT_EQ(CallsFor(data), 1);
  remote->reads = 0;
  EXPECT_EQ(RunOnce(Cached(data)).calls, 0);
  EXPECT_EQ(remote->reads, 0);
  remote->contents = "two";
  remote->tag = "2";
  EXPECT_EQ(CallsFor(data), 1);
  remote->tag = "";
  const Report report = RunOnce(Cached(data)).report;
  EXPECT_EQ(report.Total(kStored), 0);
  EXPECT_EQ(report.Total(kNotStored), 1);
}

TEST_F(CacheFolder, LetsALaterMeasurementSeeAChangedFile) {
  options.index_cache = files / "index";
  const Dataset texts = ListFiles(files / "texts", {.field = "x"});
  const Dataset data = Tokenized(Cached(texts.Map("x", ReadText())));
  files.Write("texts/a.txt", "one");
  RunOnce(Cached(texts.Map("x", ReadText())));
  EXPECT_EQ(RunOnce(data).rows.at(0).fields[0].extents, Shape{3});
  files.Write("texts/a.txt", "three");
  EXPECT_EQ(RunOnce(data).rows.at(0).fields[0].extents, Shape{5});
}

TEST_F(CacheFolder, DeliversNothingThatOnlyAStaleSidecarSays) {
  const std::string shard = files.Write("a.tar", TarBytes({{"a.txt", "one"}}));
  ASSERT_THAT(WriteShardIndex(shard, {.text_bytes = 9}), IsOk());
  files.Write("a.tar", TarBytes({{"a.txt", "two"}}));
  const Dataset texts =
      ListFiles(shard + "/*.txt", {.field = "x"}).Map("x", ReadText());
  EXPECT_THAT(TryBatches(Cached(Tokenized(texts)), options),
              FailsWith("sidecar"));
}

TEST_F(CacheFolder, GoesByTheValuesOfManifestsTablesAndVectors) {
  const auto manifest = [&](const std::string& rows) {
    return Tokenized(ReadManifest(files.Write("m.csv", "x\n" + rows),
                                  {.columns = {{.name = "x"}}}));
  };
  EXPECT_EQ(CallsFor(manifest("ab\ncd\n")), 2);
  EXPECT_EQ(CallsFor(manifest("cd\nax\nab\n")), 1);

  // The two differ outside the sample that the fingerprint takes.
  for (const char first : {'a', 'b'}) {
    std::vector<float> values(500, 1);
    values[0] = first;
    ArrowArrayStream stream = StreamOf({TestArray::Struct(
        {TestArray::FixedList(500, TestArray::Numbers("f", values))
             .Named("x")})});
    EXPECT_EQ(CallsFor(Doubled(FromArrow(&stream))), 1);
  }

  EXPECT_EQ(CallsFor(Doubled(Sequences({3, 4}))), 2);
  EXPECT_EQ(CallsFor(Doubled(Sequences({3, 5}))), 1);
}

TEST_F(CacheFolder, GoesByOptionsRevisionsVersionsAndSpecs) {
  const Dataset data = Sequences({500});
  float constant = 0;
  for (const OpTraits& traits :
       {OpTraits{.version = "1"}, OpTraits{.version = "2"},
        OpTraits{.version = "1", .options = "a"},
        OpTraits{.version = "1", .revision = 1}}) {
    const auto op = std::make_shared<AddConstant>(++constant, traits);
    EXPECT_EQ(CallsFor(Doubled(data.Map("x", op))), 1);
  }
  EXPECT_EQ(CallsFor(Doubled(data, "1")), 1);
  EXPECT_EQ(CallsFor(Doubled(data, "2")), 1);
  for (const int rate : {8000, 16000}) {
    CallsFor(FromVector(Ramps({500}), {.field = "x", .rate = rate})
                 .Map("x", LogMel({.bins = 8})));
  }
}

TEST_F(CacheFolder, TellsFunctionsApartByNameOrElseByLine) {
  const auto plus = [&](int64_t step) {
    return [this, step](int64_t index) {
      ++calls;
      return index + step;
    };
  };
  EXPECT_EQ(CallsFor(Range(2).Map("index", plus(1), {.version = "1"})), 2);
  EXPECT_EQ(CallsFor(Range(2).Map("index", plus(2), {.version = "1"})), 2);
  const FunctionOptions named = {.name = "plus3", .version = "1"};
  EXPECT_EQ(CallsFor(Range(2).Map("index", plus(3), named)), 2);
  EXPECT_EQ(CallsFor(Range(2).Map("index", plus(3), named)), 0);
}

TEST_F(CacheFolder, KeepsTheOneDrawThatFreezeRandomGives) {
  // The records are equal, and their draws are not.
  const Dataset noisy = Doubled(
      FromVector(std::vector(2, std::vector<float>(9, 1)), {.field = "x"})
          .Map("x", AddNoise()));
  EXPECT_THAT(Cached(noisy), FailsWith("freeze_random"));
  const Records expected = ReadRows(noisy.Cache({.freeze_random = true}));
  for (const int expected_calls : {2, 0}) {
    ++options.seed;
    const Run run =
        RunOnce(noisy.Cache({.freeze_random = true, .folder = files / "c"}));
    EXPECT_EQ(run.rows, expected);
    EXPECT_EQ(run.calls, expected_calls);
  }
}

TEST_F(CacheFolder, RefusesWhatItCannotKeep) {
  EXPECT_THAT(Cached(Doubled(Sequences({3}), "")),
              FailsWith("Cache", "Map(x: function)", "`version`"));
  EXPECT_THAT(Cached(Ten().Splice()), FailsWith("Cache before the Splice"));
  EXPECT_THAT(Ten().Cache({.folder = "s3://bucket/cache"}),
              FailsWith("local or mounted"));
}

TEST_F(CacheFolder, StoresNoBadRecord) {
  const auto check = [](int64_t index) -> absl::StatusOr<int64_t> {
    if (index == 1) return absl::DataLossError("odd");
    return index;
  };
  const Dataset data = Cached(Range(3).Map("index", check, {.version = "1"}));
  options.skip_bad = 1;
  for (const int stored : {2, 0}) {
    const Report report = RunOnce(data.Batch(3)).report;
    EXPECT_THAT(report.skipped, ElementsAre(HasSubstr("odd")));
    EXPECT_EQ(report.Total(kStored), stored);
  }
}

TEST_F(CacheFolder, PutsManyRecordsInTwoFiles) {
  const Dataset data = Cached(Range(3000).Map(
      "index", [](int64_t index) { return -index; }, {.version = "1"}));
  EXPECT_EQ(RunOnce(data.Batch(500)).report.Total(kStored), 3000);
  EXPECT_EQ(RunOnce(data.Batch(500)).report.Total(kStored), 0);
  EXPECT_EQ(CacheFiles(".keys").size(), 1);
  EXPECT_EQ(CacheFiles(".values").size(), 1);
}

TEST_F(CacheFolder, ReadsMoreFilesThanItKeepsOpen) {
  options.threads = 1;
  Strings texts;
  const auto tokenized = [&](const Strings& some) {
    return Tokenized(FromVector(some, {.field = "x"}));
  };
  for (int run = 0; run < 140; ++run) {
    RunOnce(Cached(tokenized({texts.emplace_back(std::to_string(run))})));
  }
  EXPECT_EQ(CacheFiles(".values").size(), 140);
  options.threads = 4;
  EXPECT_EQ(CallsFor(tokenized(texts)), 0);
}

TEST_F(CacheFolder, ComputesADamagedValueOnceMore) {
  EXPECT_EQ(CallsFor(Ten()), 10);
  const std::string name = CacheFiles(".values").at(0);
  std::string bytes = files.Read(name);
  bytes[500] ^= 1;
  bytes.pop_back();
  files.Write(name, bytes);
  const Run run = RunOnce(Cached(Ten()));
  EXPECT_EQ(run.rows, ReadRows(Ten()));
  EXPECT_EQ(run.calls, 2);
  EXPECT_EQ(run.report.Total(kDamaged), 2);
  EXPECT_EQ(CallsFor(Ten()), 0);
}

TEST_F(CacheFolder, SurvivesDamageToAnyByteOfItsKeys) {
  options.threads = 1;
  const Dataset data = Doubled(Sequences({3, 3}));
  CallsFor(data);
  const std::string keys = CacheFiles(".keys").at(0);
  const std::string values = CacheFiles(".values").at(0);
  const std::string key_bytes = files.Read(keys);
  const std::string value_bytes = files.Read(values);
  for (size_t at = 0; at < key_bytes.size(); ++at) {
    std::filesystem::remove_all(files / "cache");
    std::string damaged = key_bytes;
    damaged[at] ^= '\x84';
    files.Write(keys, damaged);
    files.Write(values, value_bytes);
    EXPECT_EQ(CallsFor(data), at < 16 ? 2 : 1) << at;
  }
}

TEST_F(CacheFolder, WarnsOfALaterFormat) {
  files.Write("cache/a.keys",
              std::string("\0SLCACHE", 8) + BytesOf<int64_t>({2}));
  EXPECT_THAT(RunOnce(Cached(Ten())).report.warnings,
              ElementsAre(HasSubstr("format version 2")));
}

TEST_F(CacheFolder, OutlivesItsFolder) {
  CallsFor(Ten());
  const Records expected = ReadRows(Ten());
  Loader loader = Unwrap(Cached(Ten()).Open(options));
  std::filesystem::remove_all(files / "cache");
  EXPECT_EQ(RowsOf(NextBatches(loader)), expected);
  EXPECT_EQ(CallsFor(Ten()), 0);
}

TEST_F(CacheFolder, KeepsWhatAKilledProcessHadWritten) {
  const int status = WaitFor(StartChild([&] {
    // In the middle of the fourth value.
    const FileSizeLimit limit(3 * 416 + 200, [](int) { raise(SIGKILL); });
    return TryBatches(Cached(Ten()), {.threads = 1}).ok();
  }));
  ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) << status;
  EXPECT_EQ(files.Read(CacheFiles(".values").at(0)).size(), 3 * 416 + 200);
  EXPECT_EQ(CallsFor(Ten()), 7);
  EXPECT_EQ(CallsFor(Ten()), 0);
}

TEST_F(CacheFolder, TakesAFullDiskForNoBadRecord) {
  Run run;
  {
    const FileSizeLimit limit(3 * 416 + 200, SIG_IGN);
    run = RunOnce(Cached(Ten()));
  }
  EXPECT_EQ(run.rows, ReadRows(Ten()));
  EXPECT_THAT(run.report.skipped, IsEmpty());
  EXPECT_EQ(run.report.Total(kStored), 3);
  EXPECT_EQ(run.report.Total(kNotStored), 7);
  EXPECT_THAT(run.report.warnings, ElementsAre(HasSubstr("cannot write to")));
  EXPECT_EQ(CallsFor(Ten()), 7);
}

TEST_F(CacheFolder, WarnsOfAFolderThatCannotBeMade) {
  files.Write("cache", "a file");
  const Run run = RunOnce(Cached(Ten()));
  EXPECT_EQ(run.rows, ReadRows(Ten()));
  EXPECT_THAT(run.report.warnings, ElementsAre(HasSubstr(files / "cache")));
}

TEST_F(CacheFolder, IsFilledByRanksThatRunAtOnce) {
  std::vector<int> lengths(200);
  std::iota(lengths.begin(), lengths.end(), 1);
  const Dataset data = Doubled(Sequences(lengths));
  const auto start = [&](int rank) {
    return StartChild([&] {
      const LoaderOptions own = {.threads = 2, .rank = rank, .ranks = 2};
      const Records rows = ReadRows(Cached(data).Batch(5), own);
      return calls == 100 && rows == ReadRows(data.Batch(5), own);
    });
  };
  for (const pid_t child : {start(0), start(1)}) EXPECT_EQ(WaitFor(child), 0);
  EXPECT_EQ(CallsFor(data), 0);
}

TEST_F(CacheFolder, SeesWhatAnotherRankStoredAfterOpen) {
  const Dataset data = Cached(Ten()).Shuffle();
  Loader first = Unwrap(data.Open({.rank = 0, .ranks = 2}));
  Loader second = Unwrap(data.Open({.rank = 1, .ranks = 2}));
  for (int epoch = 0; epoch < 3; ++epoch) {
    NextBatches(first);
    NextBatches(second);
  }
  EXPECT_EQ(calls, 10);
}

TEST_F(CacheFolder, HasRanksStartApartInOpen) {
  std::vector<int64_t> asked;
  const auto note = [&](int64_t index) {
    asked.push_back(index);
    return index != 1;
  };
  const Dataset data = Cached(Range(6).Filter("index", note, {.version = "1"}));
  EXPECT_THAT(
      ReadKeys(data, {.threads = 1, .rank = 2, .ranks = 3, .index_cache = ""})
          .at(0),
      "3");
  EXPECT_THAT(asked, ElementsAre(4, 5, 0, 1, 2, 3));
}

TEST_F(CacheFolder, GivesAForkedChildFilesOfItsOwn) {
  const auto half = [&](int64_t index) {
    ++calls;
    return index / 2;
  };
  // Open stores the answers, so the parent has begun its files.
  const Dataset data =
      Range(4)
          .Filter("index", [](int64_t) { return true; }, {.version = "1"})
          .Map("index", half, {.version = "1"});
  Loader loader = Unwrap(Cached(data).Open({.threads = 1}));
  EXPECT_EQ(WaitFor(StartChild([&] { return ReadEpoch(loader).ok(); })), 0);
  EXPECT_EQ(CacheFiles(".keys").size(), 2);
  EXPECT_EQ(NextBatches(loader).size(), 4);
  EXPECT_EQ(calls, 0);
}

}  // namespace
}  // namespace shapeline::testing
