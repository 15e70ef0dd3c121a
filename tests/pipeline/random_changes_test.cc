// Seeded random graphs, against the faults that come from a change: of one
// branch, of one option, or of a file.
#include <algorithm>
#include <cmath>
#include <functional>

#include "shapeline/io/decode_array.h"
#include "shapeline/io/list_files.h"
#include "shapeline/io/read_manifest.h"
#include "shapeline/io/read_text.h"
#include "shapeline/ops/add_noise.h"
#include "shapeline/ops/cast.h"
#include "shapeline/ops/crop.h"
#include "shapeline/ops/frame.h"
#include "shapeline/ops/normalize.h"
#include "shapeline/ops/pad.h"
#include "shapeline/ops/random_speed.h"
#include "shapeline/ops/resample.h"
#include "shapeline/ops/slice.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

class RandomChange : public ::testing::TestWithParam<int> {
 protected:
  int Below(int64_t end) { return static_cast<int>(random.Below(end)); }

  Random random{static_cast<uint64_t>(GetParam())};
};

// Equal values mean the same record under the same draws.
void ExpectTrueClaims(const Dataset& both, Loader& loader, int& claims) {
  const std::vector<FieldSpec>& fields = both.spec().fields;
  const bool one_length = fields[0].axes[0].has_lengths() &&
                          fields[0].axes[0].SameAs(fields[1].axes[0]);
  const bool one_draw = fields[0].draw != 0 && fields[0].draw == fields[1].draw;
  claims += one_length || one_draw ? 1 : 0;
  for (int epoch = 0; epoch < 3; ++epoch) {
    for (const PlainRecord& row : RowsOf(NextBatches(loader))) {
      ASSERT_TRUE(!one_length || row.fields[0].extents == row.fields[1].extents)
          << both.Explain();
      ASSERT_TRUE(!one_draw || row.fields[0] == row.fields[1])
          << both.Explain();
    }
  }
}

TEST_P(RandomChange, BranchesThatRejoinClaimOnlyWhatIsTrue) {
  const auto step = [&](const Dataset& data) {
    const char side = "lr"[Below(2)];
    switch (Below(9)) {
      case 0:
        return data.Map("x", PairedRandomCrop({.length = 8}));
      case 1:
        return data.Map("x", RandomSpeed());
      case 2:
        return data.Filter(
            [side](std::string_view key) { return key.back() == side; });
      case 3:
        return data.Repeat(2).Take(6);
      case 4:
        return Concat({data.Take(2), data.Skip(2)});
      case 5:
        return data.Cache({.freeze_random = true});
      case 6:
        return data.Skip(1);
      case 7:
        return Zip({data, data.Rename("x", "z")}).Select("z").Rename("z", "x");
      default:
        return data;
    }
  };
  const auto steps = [&](Dataset data) {
    for (int left = Below(3); left > 0; --left) data = step(data);
    return data;
  };
  int claims = 0;
  for (int i = 0; i < 120; ++i) {
    const Strings keys =
        Below(4) == 0 ? Strings{"a_l", "a_l", "a_l", "a_l", "b_r", "b_r"}
                      : Strings{"a_l", "a_r", "b_l", "b_r", "c_l", "c_r"};
    const Dataset trunk =
        steps(FromVector(Ramps({40, 45, 50, 55, 60, 65}),
                         {.field = "x", .keys = keys, .rate = 16000}));
    const std::vector sides = {steps(trunk), steps(trunk).Rename("x", "y")};
    for (const Dataset& both :
         {Zip(sides), Join(sides, {.drop_unmatched = true}),
          Join(sides, {.strip_suffixes = {"_l", "_r"}, .drop_unmatched = true}),
          sides[0].Draw(sides[1])}) {
      absl::StatusOr<Loader> loader = both.Open({.threads = 1});
      if (loader.ok()) ExpectTrueClaims(both, *loader, claims);
    }
  }
  EXPECT_GT(claims, 20);
}

// Gives the options of a graph, each in one of two values.
class Choices {
 public:
  explicit Choices(int changed) : changed_(changed) {}

  template <typename T>
  T operator()(T usual, T changed) {
    return asked_++ == changed_ ? changed : usual;
  }
  int asked() const { return asked_; }

 private:
  int changed_;
  int asked_ = 0;
};

Dataset StageWithOptions(const Dataset& data, int kind, Choices& pick) {
  const auto near = [&](float value) {
    return pick(value, std::nextafter(value, 9.0F));
  };
  const auto copy = [](Floats in, View<float, kAny> out) {
    std::ranges::copy(in, out.begin());
  };
  const auto head = [](Floats, Random& random) {
    return Array<float, kAny>({random.Below(4) + 20});
  };
  switch (kind) {
    case 0:
      return data.Map("x", Scale({near(0.3F), near(0.7F), near(1.1F)}));
    case 1:
      return data.Map("x",
                      AddNoise({pick(3.0, 3.0000004), pick(9.0, 9.000004)}));
    case 2:
      return data.Map("x", Normalize({.epsilon = pick(900.0F, 900.0004F)}));
    case 3:
      return data.Map("x", Pad({.before = pick(1, 2), .value = near(0.1F)}));
    case 4:
      return data.Map("x", Slice({.begin = pick(1, 2), .end = pick(99, 30)}));
    case 5:
      return data.Map("x", RandomSpeed({{1, pick(1.0004999, 1.0005001)}}));
    case 6:
      return data.Map("x", copy, {.rate = pick(8000, 9000)})
          .Map("x", Resample({10000}));
    case 7:
      return data.Map("x", head, {.bound = pick(25, 60), .rate = 8000});
    case 8:
      return data.Shuffle({.name = pick("a", "b")}).Take(pick(9, 8));
    case 9:
      return data.Repeat(pick(1, 2));
    case 10:
      return data.Split({.fraction = pick(0.2, 0.4), .name = pick("a", "b")})
          .kept;
    case 11:
      return data.Filter([gone = pick('1', '2')](std::string_view key) {
        return key[0] != gone;
      });
    case 12:
      return Mix({data, data.Take(2)},
                 {.weights = {1, pick(1.0, 1.0000001)}, .size = 9});
    case 13:
      return data.Cache({.max_bytes = pick(900, 0), .freeze_random = true});
    default: {
      const auto view = [&] { return data.Map("x", AddNoise()); };
      const Dataset first = view();
      return Zip({first.Rename("x", "y"), pick(true, false) ? first : view()})
          .Select("x");
    }
  }
}

TEST_P(RandomChange, OfOneOptionChangesNoBatchOrIsRefusedByResume) {
  int refused = 0;
  for (int i = 0; i < 12; ++i) {
    const std::vector kinds = {Below(15), Below(15), Below(15)};
    const bool buckets = Below(2) == 0;
    const auto make = [&](Choices& pick) {
      Dataset data = FromVector(Ramps({30, 35, 40, 45, 50, 55, 60, 65}),
                                {.field = "x", .rate = pick(16000, 8000)})
                         .Map("x", Resample({16000}));
      for (const int kind : kinds) data = StageWithOptions(data, kind, pick);
      return buckets ? data.BucketByLength({.field = "x",
                                            .budget = pick(200, 300),
                                            .max_rows = pick(0, 2)})
                     : data.Batch(pick(3, 4),
                                  {pick(Remainder::kFill, Remainder::kShort)});
    };
    Choices usual(-1);
    absl::StatusOr<Loader> loader = make(usual).Open();
    if (!loader.ok()) continue;
    const LoaderState state =
        Unwrap(LoaderState::Parse(loader->state().Serialize()));
    const std::vector<PlainBatch> batches = NextBatches(*loader);
    for (int option = 0; option < usual.asked(); ++option) {
      Choices one(option);
      const Dataset data = make(one);
      absl::StatusOr<Loader> changed = data.Open();
      if (!changed.ok()) continue;
      const bool resumed = changed->Resume(state).ok();
      refused += resumed ? 0 : 1;
      ASSERT_TRUE(!resumed || NextBatches(*changed) == batches)
          << "option " << option << " of\n"
          << data.Explain();
    }
  }
  EXPECT_GT(refused, 20);
}

TEST_P(RandomChange, OfAFileNeverShowsThroughTheIndexCache) {
  const TempFolder folder;
  const auto rewrite = [&](int file) {
    const int length = 2 + Below(2);
    return folder.WriteNpy(
        "data/" + std::to_string(file) + ".npy", {length},
        std::vector<float>(length, static_cast<float>(Below(3))));
  };
  Strings paths;
  std::string lines;
  for (int file = 0; file < 5; ++file)
    lines += paths.emplace_back(rewrite(file)) + '\n';
  const std::string manifest = folder.Write("list.csv", "x\n" + lines);
  const auto path_of = [&](int64_t i) { return paths[i]; };
  const std::vector sources = {
      ListFiles(folder / "data", {.field = "x"}),
      ReadLines(folder.Write("list.txt", lines), {.field = "x"}),
      FromVector(paths, {.field = "x"}),
      ReadManifest(manifest, {.columns = {{"x", ColumnType::kPath}}}),
      ReadManifest(manifest, {.columns = {{"x"}}}),
      FromFunction(5, path_of, {.fields = "x", .version = "1"})};
  // Its length is the high byte of the file's last number.
  const auto read_itself = [&](const std::string& path) {
    return Array<float, kAny>({folder.Read(path).back() % 8 + 1});
  };
  const auto is_not_1 = [](Floats x) { return x(0) != 1; };
  const auto step = [&](const Dataset& data) {
    switch (Below(7)) {
      case 0:
        return data.Cache();
      case 1:
        return data.Filter("x", is_not_1, {.version = "1"});
      case 2:
        return data.Filter("x", [](Floats) { return true; });
      case 3:
        return data.Map("x", Frame({.length = 2, .hop = 1})).Unbatch();
      case 4:
        return data.Map("x", Slice({.end = 2}));
      case 5:
        return data.Rename("x", "y").Draw(data).Select("x").Cache(
            {.freeze_random = true});
      default:
        return Concat({data.Take(2), data.Skip(2)});
    }
  };
  const auto outcome = [](const Dataset& data, const std::string& cache) {
    const auto batches = TryBatches(data.Batch(2), {.index_cache = cache});
    return std::pair(batches.status().ToString(),
                     batches.value_or(std::vector<PlainBatch>()));
  };
  for (const Dataset& source : sources) {
    Dataset data = Below(4) == 0
                       ? source.Map("x", read_itself, {.version = "1"})
                       : source.Map("x", DecodeArray());
    for (int stage = 0; stage < 3; ++stage) data = step(data);
    data = data.Filter("x", is_not_1, {.version = "1"});
    for (int change = 0; change < 6; ++change) {
      ASSERT_EQ(outcome(data, folder / "cache"), outcome(data, ""))
          << data.Explain();
      rewrite(Below(5));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomChange, ::testing::Range(0, 8));

}  // namespace
}  // namespace shapeline::testing
