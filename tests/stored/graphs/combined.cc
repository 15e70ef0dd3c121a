// Stages with several inputs, and how draws pass through them.
#include <algorithm>

#include "tests/stored/graphs/graphs.h"
#include "tests/stored/graphs/inputs.h"

namespace shapeline::testing {

std::vector<FrozenGraph> CombinedGraphs(const std::string& root) {
  const Dataset a = Floats(7, 100);
  const Dataset b = Floats(5, 200);
  const Dataset c = Floats(9, 300);
  const Dataset noisy = Noisy(a);
  const Dataset shuffled = c.Shuffle();
  const Dataset near = Audio(root + "/near");
  const Dataset images = Images(root + "/images");
  const Dataset large = Images(root + "/large", {}, "large");
  const auto digit = [](std::string_view key) {
    return std::string(key.substr(key.find_first_of("0123456789"), 1));
  };
  const auto y = [](const Dataset& x) { return x.Rename("x", "y"); };
  return {
      {"concat", Concat({a, b, c}).Batch(4)},
      {"concat/one_random_value_twice", Concat({noisy, noisy}).Batch(4)},
      {"concat/equal_random_maps", Concat({Noisy(a), Noisy(a)}).Batch(4)},
      {"concat/equal_random_maps_of_equal_sources",
       Concat({Noisy(Floats(7)), Noisy(Floats(7))}).Shuffle().Batch(4)},
      {"concat/equal_shuffles", Concat({c.Shuffle(), c.Shuffle()}).Batch(4)},
      {"concat/nested",
       Noisy(Concat({Noisy(Concat({noisy.Shuffle(), b})).Shuffle(),
                     Noisy(shuffled).Repeat(2)}))
           .Shuffle()
           .Batch(4)},
      {"concat/frames", Concat({near, Audio(root + "/clips")})
                            .Map("audio", Frame({.length = 250}))
                            .Unbatch()
                            .Shuffle({.sources = 3})
                            .Batch(8)},
      {"mix",
       Mix({a, b, c}, {.weights = {1.0 / 3, 2, 0.7}, .size = 17}).Batch(4)},
      {"mix/equal_random_maps",
       Mix({Noisy(a), Noisy(a)}, {.weights = {1, 1}, .size = 10}).Batch(4)},
      {"mix/nested", Noisy(Mix({Noisy(Mix({noisy.Shuffle(), b.Shuffle()},
                                          {.weights = {2, 1}, .size = 11}))
                                    .Shuffle(),
                                Concat({Noisy(b), shuffled})},
                               {.weights = {0.6, 0.4}, .size = 23}))
                         .Shuffle()
                         .Batch(4)},
      {"mix/in_concat",
       Concat({Mix({noisy, shuffled}, {.weights = {1, 3}, .size = 9}), b})
           .Repeat(2)
           .BucketByLength({.field = "x", .budget = 80})},
      {"zip/one_random_value_twice", Zip({noisy, y(noisy)}).Shuffle().Batch(3)},
      {"zip/random_value_and_its_map",
       Zip({noisy, y(Noisy(noisy))}).Repeat(2).Batch(3)},
      {"zip/different_random_maps",
       Zip({noisy, y(a.Map("x", AddNoise({.min_snr = 0})))}).Batch(3)},
      {"zip/one_shuffle_twice", Zip({shuffled, y(Noisy(shuffled))}).Batch(3)},
      {"zip/bad_partner",
       Zip({near, Audio(root + "/damaged", "other")}).Shuffle().Batch(2),
       {.skip_bad = 1}},
      {"join/one_random_value_twice", Join({noisy, y(noisy)}).Batch(3)},
      {"join/strip",
       Join({images.Shuffle(), large}, {.strip_prefixes = {"small_", "big_"},
                                        .strip_suffixes = {"_x2", "_x4"}})
           .Batch(2)},
      {"join/key",
       Join({large, near, images}, {.key = digit}).Shuffle().Batch(2)},
      {"join/drop_unmatched",
       Join({shuffled, y(Noisy(b))}, {.drop_unmatched = true}).Batch(2)},
      {"join/unmatched_are_bad", Join({a, y(b)}).Batch(2), {.skip_bad = 2}},
      {"draw", a.Draw(y(c)).Shuffle().Batch(3)},
      {"draw/twice", a.Draw(y(c)).Draw(c.Rename("x", "z")).Repeat(2).Batch(3)},
      {"draw/one_random_value_twice", noisy.Draw(y(noisy)).Batch(3)},
      {"draw/equal_random_maps", Noisy(a).Draw(y(Noisy(a))).Batch(3)},
      {"draw/from_mix",
       a.Draw(y(Mix({Noisy(b), shuffled}, {.weights = {1, 2}, .size = 6})))
           .BucketByLength({.field = "y", .budget = 60})},
      {"skip_bad/in_open",
       Audio(root + "/damaged").Map("audio", AddNoise()).Shuffle().Batch(2),
       {.skip_bad = 1}},
      {"skip_bad/in_open_after_shuffle",
       ListFiles(root + "/damaged")
           .Shuffle()
           .Map("path", DecodeAudio({.rate = 16000}))
           .Batch(2),
       {.skip_bad = 1}},
      {"skip_bad/on_load",
       Audio(root + "/nan").Shuffle().Batch(2),
       {.skip_bad = 10}},
  };
}

// The two branches have equal stages, and differ in their folders alone.
FrozenGraph IndexedGraph(const std::string& root) {
  const auto branch = [](const std::string& folder) {
    return Audio(folder + "/*.wav")
        .Filter("audio", [](View<const float, kAny> x) { return x(0) < 0.25F; },
                {.version = "1"});
  };
  const auto loud = [](View<const float, kAny> x) {
    Array<float, kAny> kept(
        {std::ranges::count_if(x, [](float v) { return v > 0.3F; })});
    std::ranges::copy_if(x, kept.view().begin(),
                         [](float v) { return v > 0.3F; });
    return kept;
  };
  return {"indexed",
          Concat({branch(root + "/near"), branch(root + "/far")})
              .Map("audio", loud, {.into = "loud", .version = "2"})
              .Shuffle()
              .Batch(3),
          {.skip_bad = 1}};
}

}  // namespace shapeline::testing
