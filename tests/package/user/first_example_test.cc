// A user's program, which sees nothing but the installed package.
#include <gtest/gtest.h>
#include <shapeline/shapeline.h>

#include <array>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>

namespace {

namespace fs = std::filesystem;
namespace sl = shapeline;

sl::Dataset Track(const std::string& name) {
  return sl::ListFiles("corpus/" + name + "/*.wav", {.field = name})
      .Map(name, sl::DecodeAudio({.rate = 16000}))  // f32[samples]
      .Map(name, sl::Frame({.length = 10000}))      // f32[frames, 10000]
      .Unbatch();                                   // f32[10000]
}

constexpr std::array<const char*, 3> kTracks = {"mic1", "mic2", "clean"};
constexpr std::array<int, 3> kSamples = {95000, 9999, 120000};

int16_t Sample(int track, int take, int index) {
  return static_cast<int16_t>((index * 7 + take * 1009 + track * 331) % 60001 -
                              30000);
}

// By hand, so that the files owe nothing to the library that reads them.
void WriteTake(int track, int take) {
  const fs::path folder = fs::path("corpus") / kTracks[track];
  fs::create_directories(folder);
  std::ofstream file(folder / (std::to_string(take) + ".wav"),
                     std::ios::binary);
  const auto put = [&](auto... values) {
    (file.write(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
  };
  file << "RIFF";
  put(36 + 2 * kSamples[take]);
  file << "WAVEfmt ";
  put(16, int16_t{1}, int16_t{1}, 16000, 32000, int16_t{2}, int16_t{16});
  file << "data";
  put(2 * kSamples[take]);
  for (int i = 0; i < kSamples[take]; ++i) put(Sample(track, take, i));
}

TEST(FirstExample, KnowsItsShapesBeforeAnyFileAndMatchesTheFiles) {
  fs::remove_all("corpus");
  sl::Dataset frames = sl::Zip({Track("mic1"), Track("mic2"), Track("clean")})
                           .Shuffle()
                           .Batch(16);
  EXPECT_EQ(frames.spec().ToString(),
            "mic1: f32[16, 10000] at 16000 Hz\n"
            "mic2: f32[16, 10000] at 16000 Hz\n"
            "clean: f32[16, 10000] at 16000 Hz");

  for (int i = 0; i < 9; ++i) WriteTake(i / 3, i % 3);
  absl::StatusOr<sl::Loader> loader = frames.Open({.seed = 7});
  ASSERT_TRUE(loader.ok()) << loader.status();
  EXPECT_EQ(loader->steps(0), 2);
  std::multiset<std::string> seen;
  for (const absl::StatusOr<sl::Batch>& batch : loader->NextEpoch()) {
    ASSERT_TRUE(batch.ok()) << batch.status();
    for (int row = 0; row < 16; ++row) {
      const std::string key = batch->keys()[row];  // "take#frame"
      if (batch->weights()[row] > 0) seen.insert(key);
      const int take = std::stoi(key);
      const int first = 10000 * std::stoi(key.substr(2));
      for (int track = 0; track < 3; ++track) {
        const auto values =
            (*batch)[*loader->Bind<float, 16, 10000>(kTracks[track])];
        for (int i = 0; i < 10000; ++i) {
          ASSERT_EQ(values(row, i) * 32768, Sample(track, take, first + i));
        }
      }
    }
  }
  EXPECT_EQ(seen.size(), 9 + 0 + 12);
  EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), seen.size());
}

}  // namespace
