// Arrow tables and token files.
#include "tests/io/arrow_tables.h"
#include "tests/io/token_files.h"
#include "tests/stored/graphs/graphs.h"
#include "tests/stored/graphs/inputs.h"

namespace shapeline::testing {
namespace {

// Eight rows in three chunks. Row 2 has no size, and row 5 is ragged.
Dataset FrozenTable(const FromArrowOptions& options) {
  using Arrow = TestArray;
  const auto numbers = [](int count, uint32_t seed) {
    return Arrow::Numbers("i", Integers(count, seed, 50));
  };
  const std::vector<std::string> names = {
      "a.wav", "b.wav", "c.wav", "a longer name.wav",
      "e.wav", "f.wav", "g.wav", "h.wav"};
  const Arrow table = Arrow::Struct(
      {Arrow::Struct({Arrow::Texts("z", names).Named("bytes"),
                      Arrow::Views("vu", names).Named("path")})
           .Named("audio"),
       Arrow::List({0, 3, 3, 90, 94, 95, 97, 99, 200}, numbers(200, 1))
           .Named("ids"),
       Arrow::List(
           {0, 1, 2, 3, 4, 5, 7, 8, 9},
           Arrow::List({0, 2, 4, 6, 8, 10, 12, 13, 15, 17}, numbers(17, 2)))
           .Named("pairs"),
       Arrow::Numbers<double>("g", {0.5, 1, 2, 3, 4, 5, 6, 7})
           .Valid({true, true, false, true, true, true, true, true})
           .Named("size"),
       numbers(8, 3).Named("label")});
  ArrowArrayStream stream =
      StreamOf({table.Slice(0, 3), table.Slice(3, 0), table.Slice(3, 5)});
  return FromArrow(&stream, options).Shuffle().Batch(2);
}

}  // namespace

void WriteTokenCorpus(const TempFolder& folder) {
  std::vector<std::vector<int32_t>> sequences(9);
  for (int i = 0; i < 9; ++i) sequences[i] = Integers(i * 5 % 11, i, 300);
  WriteTokens(folder, "megatron/a", 4, sequences, {0, 2, 3, 6, 7, 9});
  WriteTokens<uint16_t>(folder, "megatron/b", 8, {{1, 2, 3}, {299}, {5, 6}});
}

std::vector<FrozenGraph> TableGraphs(const std::string& root) {
  const std::string tokens = root + "/megatron";
  return {
      {"arrow", FrozenTable({.columns = {{"audio"}, {"ids"}, {"label"}}})},
      {"arrow/options",
       FrozenTable(
           {.columns = {{.name = "audio.path", .field = "file", .path = true},
                        {.name = "pairs", .shape = Shape{kAny, 2}, .pad = true},
                        {.name = "size",
                         .dtype = DType::kF32,
                         .nulls = NullPolicy::kFill},
                        {.name = "ids", .range = ValueRange{0, 50}, .rate = 8}},
            .key = "audio.path",
            .root = root,
            .version = "1"})},
      {"arrow/drop_nulls",
       FrozenTable({.columns = {{.name = "size", .dtype = DType::kF32}},
                    .nulls = NullPolicy::kDrop})},
      {"tokens", ReadTokens(tokens).Shuffle().Batch(2)},
      {"tokens/options", ReadTokens(tokens, {.field = "text",
                                             .record = TokenRecord::kSequence,
                                             .dtype = DType::kI64,
                                             .range = ValueRange{0, 300}})
                             .Shuffle()
                             .Batch(3)}};
}

}  // namespace shapeline::testing
