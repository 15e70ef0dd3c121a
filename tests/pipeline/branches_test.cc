// Branches that part and meet again: what they share, and what the spec claims.
#include "shapeline/ops/crop.h"
#include "shapeline/ops/random_speed.h"
#include "shapeline/ops/shift_targets.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {
namespace {

OpPtr Crop() { return PairedRandomCrop({.length = 2}); }

// In how many rows two fields have equal values.
int64_t EqualRows(const Dataset& data, int a = 0, int b = 1) {
  return std::ranges::count_if(ReadRows(data), [&](const PlainRecord& row) {
    return row.fields[a] == row.fields[b];
  });
}

bool ClaimsOneDraw(const Dataset& data) {
  return data.spec().fields.at(0).draw == data.spec().fields.at(1).draw;
}

bool ClaimsOneLength(const Dataset& data) {
  const std::vector<FieldSpec>& fields = data.spec().fields;
  return fields.at(0).axes[0].SameAs(fields.at(1).axes[0]);
}

Dataset Long() { return Sequences(std::vector<int>(8, 90)); }

TEST(Branches, DrawSeparatelyForRandomMapsThatWereAddedSeparately) {
  const auto view = [data = Long()](const char* name) {
    return data.Map("x", Crop()).Rename("x", name);
  };
  const std::vector<Dataset> views = {view("a"), view("b"), view("c")};
  for (const Dataset& all :
       {Zip(views), Join(views), Zip({Zip({views[0], views[1]}), views[2]})}) {
    EXPECT_FALSE(ClaimsOneDraw(all));
    EXPECT_LE(
        EqualRows(all, 0, 1) + EqualRows(all, 0, 2) + EqualRows(all, 1, 2), 1);
    // The first keeps the draws that it has alone.
    EXPECT_EQ(ReadRows(all.Select("a")), ReadRows(views[0]));
    EXPECT_TRUE(CheckDataset(all.Shuffle().Batch(3)));
  }
}

TEST(Branches, ShareTheDrawsOfAValueThatIsUsedTwice) {
  const Dataset cropped = Long().Map("x", Crop());
  const Dataset either =
      Concat({cropped.Take(4), Long().Map("x", Crop()).Skip(4)});
  for (const Dataset& data : {cropped, either}) {
    const Dataset both = Zip({data, data.Rename("x", "y")});
    EXPECT_TRUE(ClaimsOneDraw(both));
    EXPECT_EQ(EqualRows(both), 8);
    EXPECT_EQ(ReadRows(both.Select("y")), ReadRows(data));
  }
}

TEST(Branches, KeepTheDrawsOfAMapWhoseTwinWasDropped) {
  const auto make = [] { return Zip({Long(), Range(8)}).Map("x", Crop()); };
  EXPECT_EQ(
      ReadRows(Zip({make().Select("index"), make().Select("x")}).Select("x")),
      ReadRows(make().Select("x")));
}

TEST(Branches, RefuseAStateThatSharedWhatIsNowDrawnSeparately) {
  const Dataset cropped = Long().Map("x", Crop());
  const Loader shared = Unwrap(Zip({cropped, cropped.Rename("x", "y")}).Open());
  EXPECT_THAT(
      Unwrap(Zip({cropped, Long().Map("x", Crop()).Rename("x", "y")}).Open())
          .Resume(shared.state()),
      FailsWith("the graph has changed"));
}

Dataset Takes(const std::vector<int>& lengths) {
  return FromVector(Ramps(lengths),
                    {.field = "x", .keys = {"a_clean", "a_mic"}});
}

Dataset JoinSides(const Dataset& takes) {
  const auto side = [&](const std::string& name) {
    return takes
        .Filter([name](std::string_view key) { return key.ends_with(name); })
        .Rename("x", name);
  };
  return Join({side("clean"), side("mic")},
              {.strip_suffixes = {"_clean", "_mic"}});
}

TEST(Branches, OfDifferentRecordsShareNoLength) {
  const EqualAxes equal = {.field = "mic", .other_field = "clean"};
  const Dataset unequal = JoinSides(Takes({100, 90}));
  EXPECT_FALSE(ClaimsOneLength(unequal));
  EXPECT_TRUE(CheckDataset(unequal.Batch(1)));
  EXPECT_THAT(unequal.DeclareEqual(equal).Open(),
              FailsWith("should be 100", "[90]"));
  // Nor do the lengths that later stages derive from them.
  EXPECT_FALSE(ClaimsOneLength(
      unequal.Map("clean", ShiftTargets(), {.into = {"clean", "a"}})
          .Map("mic", ShiftTargets(), {.into = {"mic", "b"}})));

  const Dataset declared = JoinSides(Takes({90, 90})).DeclareEqual(equal);
  EXPECT_TRUE(ClaimsOneLength(declared));
  EXPECT_THAT(declared.Open(), IsOk());
}

TEST(Branches, OfDifferentRecordsShareNoDraw) {
  EXPECT_FALSE(ClaimsOneDraw(JoinSides(Takes({900, 900}).Map("x", Crop()))));
  EXPECT_TRUE(ClaimsOneDraw(
      JoinSides(Takes({900, 900})).Map({"clean", "mic"}, Crop())));
}

TEST(Branches, KeepWhatEachKnewOfItsOwnFields) {
  const Dataset shifted =
      Takes({9, 7}).Map("x", ShiftTargets(), {.into = {"in", "out"}});
  const auto side = [&](char last) {
    return shifted.Filter(
        [last](std::string_view key) { return key.back() == last; });
  };
  const Dataset joined =
      Join({side('n').Select("x").Rename("x", "clean"), side('c')},
           {.strip_suffixes = {"_clean", "_mic"}})
          .Map("x", ShiftTargets(), {.into = {"again", "next"}});
  EXPECT_TRUE(ClaimsOneLength(joined.Select({"in", "out"})));
  EXPECT_TRUE(ClaimsOneLength(joined.Select({"in", "again"})));
}

TEST(Branches, OfOneRecordShareItsLengthAndDrawsWhateverWasFiltered) {
  const Dataset data = Sequences({30, 40, 50}).Map("x", RandomSpeed());
  const auto some = [](std::string_view key) { return key != "1"; };
  for (const Dataset& both :
       {Zip({data.Filter(some), data.Filter(some).Rename("x", "y")}),
        Join({data.Filter(some), data.Rename("x", "y")},
             {.drop_unmatched = true})}) {
    EXPECT_TRUE(ClaimsOneLength(both) && ClaimsOneDraw(both));
    EXPECT_EQ(EqualRows(both), 2);
  }
}

TEST(Branches, UnderARepeatedKeyShareNoDrawAndHaveTheirLengthsChecked) {
  const auto both = [](const Dataset& data) {
    return Zip({data.Take(1), data.Skip(1).Rename("x", "y")});
  };
  const Dataset data =
      FromVector(Ramps({5, 7}), {.field = "x", .keys = {"a", "a"}});
  EXPECT_THAT(both(data).Open(), FailsWith("[5]", "[7]", "under one key"));
  EXPECT_FALSE(ClaimsOneDraw(both(data.Map("x", Crop()))));
}

TEST(Branches, ShareLengthsAndDrawsWhereOneHoldsTheOther) {
  const auto with_first = [](const Dataset& data) {
    return Join({data.Take(1), data.Rename("x", "y")},
                {.strip_suffixes = {"_clean"}, .drop_unmatched = true});
  };
  const Dataset cropped = with_first(Takes({30, 40}).Map("x", Crop()));
  EXPECT_TRUE(ClaimsOneDraw(cropped));
  EXPECT_EQ(EqualRows(cropped), 1);
  EXPECT_TRUE(ClaimsOneLength(with_first(Concat({Long(), Long().Take(0)}))));
}

TEST(Branches, InOtherPassesShareNoDraw) {
  const Dataset data = Long().Map("x", RandomSpeed());
  const Dataset other = data.Rename("x", "y");
  for (const Dataset& both :
       {Zip({data, other.Repeat(2).Take(8)}),
        Zip({data, other.Cache({.freeze_random = true})}), data.Draw(other)}) {
    EXPECT_FALSE(ClaimsOneDraw(both) || ClaimsOneLength(both))
        << both.Explain();
    EXPECT_TRUE(CheckDataset(both.Batch(3)));
  }
}

TEST(Join, NamesTheFirstOfManyMissingPartnersAndCountsAll) {
  const Dataset other = Range(12000, {.field = "y"}).Skip(6000);
  const Dataset joined = Join({Range(6000), other});
  EXPECT_THAT(joined.Open(),
              FailsWith("12000 bad records:", "the key \"0\"", "and 2000 more",
                        "(--skip-bad) to 12000"));
  const Dataset most = Join({Range(6001), other});
  EXPECT_EQ(Unwrap(most.Open({.skip_bad = 11999})).report().skipped.size(),
            11999);
}

}  // namespace
}  // namespace shapeline::testing
