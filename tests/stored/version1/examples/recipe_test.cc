// Unit tests of a data recipe, on a corpus that they make.
#include <shapeline/shapeline.h>
#include <shapeline/testing/testing.h>

namespace {

namespace sl = shapeline;
namespace slt = shapeline::testing;
using ::testing::ElementsAre;

// The recipe under test: noisy recordings and their clean partners.
sl::Dataset Pairs(const std::string& root) {
  const auto track = [&](const std::string& name) {
    return sl::ListFiles(root + "/" + name, {.field = name})
        .Map(name, sl::DecodeAudio({.rate = 16000}));
  };
  return sl::Join({track("noisy"), track("clean")})
      .DeclareEqual({.field = "noisy", .other_field = "clean"});
}

class PairsTest : public ::testing::Test {
 protected:
  PairsTest() {
    corpus_.WriteWav("noisy/a.wav", {0.5, 0.25});
    corpus_.WriteWav("clean/a.wav", {0.5, 0});
    corpus_.WriteWav("noisy/b.wav", slt::Tone(440, 800));
    corpus_.WriteWav("clean/b.wav", slt::Tone(440, 800));
  }

  slt::TempFolder corpus_;
};

TEST(PairsSpecTest, NeedsNoFiles) {
  EXPECT_THAT(Pairs("nowhere").Batch(4),
              (slt::HasField<float, 4, sl::kAny>("clean")));
}

TEST_F(PairsTest, PadsToTheLongest) {
  const sl::Batch batch = slt::FirstBatch(Pairs(corpus_.path()).Batch(4));
  EXPECT_THAT(batch, slt::HasKeys(ElementsAre("a", "b")));
  EXPECT_THAT(batch, slt::HasShape("noisy", {4, 800}));
  EXPECT_THAT(batch, slt::HasLengths("noisy", ElementsAre(2, 800)));
  EXPECT_THAT(batch,
              slt::HasRows("clean", ElementsAre(ElementsAre(0.5, 0),
                                                ::testing::SizeIs(800))));
}

TEST_F(PairsTest, NamesAPartnerThatIsTooShort) {
  corpus_.WriteWav("clean/b.wav", slt::Tone(440, 799));
  EXPECT_THAT(Pairs(corpus_.path()).Open(), slt::FailsWith("b.wav", "799"));
}

TEST_F(PairsTest, HoldsForAnyThreadsRanksAndResuming) {
  EXPECT_TRUE(slt::CheckDataset(
      Pairs(corpus_.path()).Map("noisy", sl::AddNoise()).Shuffle().Batch(1)));
}

}  // namespace
