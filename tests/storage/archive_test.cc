#include <cstdlib>
#include <filesystem>

#include "shapeline/io/read_manifest.h"
#include "shapeline/storage/byte_source.h"
#include "tests/io/sample_files.h"
#include "tests/storage/corpus_test_util.h"

namespace shapeline::testing {
namespace {

void RunIn(const TempFolder& folder, const std::string& command) {
  ASSERT_EQ(std::system(("cd " + folder.path() + " && " + command).c_str()), 0)
      << command;
}

Dataset Texts(const std::string& pattern) {
  return ListFiles(pattern).Map("path", ReadText());
}

absl::StatusOr<std::string> Contents(const std::string& path) {
  const auto file = OpenFile(path);
  if (!file.ok()) return file.status();
  return (*file)->Peek(0, (*file)->size());
}

void Resum(std::string& tar, size_t header) {
  tar.replace(header + 148, 8, 8, ' ');
  int sum = 0;
  for (size_t i = 0; i < 512; ++i) sum += static_cast<uint8_t>(tar[header + i]);
  std::snprintf(&tar[header + 148], 8, "%06o", sum);
}

TEST(Archives, GiveWhatTheirFolderGives) {
  const TempFolder folder;
  const Members members = Utterances(0, 12);
  WriteLoose(folder, "loose/a/", members);
  RunIn(folder, "tar cf c.tar -C loose . && tar czf c.tar.gz -C loose a");
  Members below;
  for (const auto& [name, bytes] : members)
    below.emplace_back("a/" + name, bytes);
  folder.Write("stored.zip", ZipBytes(below, false));
  folder.Write("deflated.ZIP", ZipBytes(below, true));
  const Records loose = ReadRows(Clips(folder / "loose/**/*.wav"));
  ASSERT_EQ(loose.size(), 12);
  for (const std::string name :
       {"c.tar", "c.tar.gz", "stored.zip", "deflated.ZIP"}) {
    EXPECT_TRUE(CheckDataset(Clips(folder / name + "/**/*.wav").Batch(5),
                             {.records = loose}))
        << name;
  }
}

TEST(Archives, HoldLongAndOddNamesInEveryTarFormat) {
  const TempFolder folder;
  const std::string deep = std::string(90, 'd') + '/' + std::string(80, 'f');
  folder.Write("loose/" + deep + ".txt", "in the ustar prefix");
  folder.Write("loose/caf\xc3\xa9 = 100%?.txt", "odd");
  folder.Write("loose/empty.txt", "");
  folder.Write("loose/block.txt", std::string(512, 'b'));
  std::filesystem::create_hard_link(folder / "loose/block.txt",
                                    folder / "loose/linked.txt");
  for (const std::string format : {"ustar", "gnu", "oldgnu", "pax"}) {
    if (format == "gnu") folder.Write("loose/" + std::string(200, 'n'), "long");
    RunIn(folder, "tar cf c.tar -C loose --format " + format + " .");
    EXPECT_EQ(ReadRows(Texts(folder / "c.tar/")),
              ReadRows(Texts(folder / "loose")))
        << format;
  }
}

TEST(Archives, ReadSizesInBase256) {
  const TempFolder folder;
  std::string tar = TarBytes({{"a.txt", "hello"}});
  tar.replace(124, 12, '\x80' + std::string(10, '\0') + '\5');
  Resum(tar, 0);
  EXPECT_EQ(Unwrap(Contents(folder.Write("c.tar", tar) + "/a.txt")), "hello");
}

TEST(Archives, ReadATarThatWasAppendedToAnother) {
  const TempFolder folder;
  folder.Write("c.tar",
               TarBytes({{"a.txt", "1"}}) + TarBytes({{"b.txt", "2"}}));
  EXPECT_THAT(ReadKeys(Texts(folder / "c.tar/")), ElementsAre("a", "b"));
}

TEST(Archives, AreNotEnteredByAWildcardForFolders) {
  const TempFolder folder;
  folder.Write("c.tar", TarBytes({{"inner.txt", "1"}}));
  folder.Write("outer.txt", "2");
  folder.Write("folder.zip/real.txt", "3");
  EXPECT_THAT(ReadKeys(ListFiles(folder / "**/*.txt")),
              ElementsAre("folder.zip/real", "outer"));
  EXPECT_THAT(ReadKeys(ListFiles(folder / "c.tar")), ElementsAre("c"));
  EXPECT_THAT(ReadKeys(ListFiles(folder / "*.tar/*.txt")),
              ElementsAre("c.tar/inner"));
}

TEST(Archives, ServeAsAManifestsRootOrHoldIt) {
  const TempFolder folder;
  Members members = Utterances(0, 2);
  const std::string rows = "audio\n00000.wav\n./00001.wav\n";
  members.emplace_back("rows.csv", rows);
  WriteLoose(folder, "loose/", members);
  folder.Write("audio.zip", ZipBytes(members, true));
  const auto read = [](const std::string& manifest, const std::string& root) {
    return ReadRows(
        ReadManifest(manifest,
                     {.columns = {{"audio", ColumnType::kPath}}, .root = root})
            .Map("audio", DecodeAudio({.rate = 16000})));
  };
  const Records loose = read(folder / "loose/rows.csv", "");
  EXPECT_EQ(read(folder / "loose/rows.csv", folder / "audio.zip"), loose);
  EXPECT_EQ(read(folder / "audio.zip/rows.csv", ""), loose);
}

TEST(Archives, NeverLeadOutOfThemselves) {
  const TempFolder folder;
  folder.Write("outside.txt", "outside");
  std::filesystem::create_directory(folder / "in");
  std::filesystem::create_symlink(folder / "outside.txt",
                                  folder / "in/link.txt");
  RunIn(folder, "tar cf links.tar -C in link.txt");
  EXPECT_THAT(Contents(folder / "links.tar/link.txt"),
              FailsWith("not a regular file"));
  EXPECT_THAT(Contents(folder / "links.tar/../outside.txt"),
              FailsWith("no such member"));
  folder.Write("up.tar", TarBytes({{"../outside.txt", "inside"}}));
  EXPECT_EQ(Unwrap(Contents(folder / "up.tar/../outside.txt")), "inside");
}

TEST(Archives, ThatAreDamagedAreNamedWithTheCause) {
  const TempFolder folder;
  const Members members = {{"a.txt", std::string(2000, 'a')}, {"b.txt", "b"}};
  const std::string tar = TarBytes(members);
  const std::string zip = ZipBytes(members, true);
  std::string flipped = tar;
  flipped[2560 + 3] ^= 1;
  const auto open = [&](const std::string& name, const std::string& bytes) {
    return Texts(folder.Write(name, bytes) + '/').Open({.skip_bad = 100});
  };
  EXPECT_THAT(open("1.tar", tar.substr(0, 1000)),
              FailsWith("1.tar", "truncated", "a.txt"));
  EXPECT_THAT(open("2.tar", tar.substr(0, 2560)),
              FailsWith("2.tar", "truncated", "1 member"));
  EXPECT_THAT(open("3.tar", flipped), FailsWith("3.tar", "damaged", "2560"));
  EXPECT_THAT(open("4.tar", tar.substr(0, 2560) + std::string(5 << 20, '\0')),
              FailsWith("4.tar", "only zeros"));
  EXPECT_THAT(open("5.tar", ""), FailsWith("5.tar", "empty"));
  EXPECT_THAT(open("6.tar", "<html>Not found</html>"),
              FailsWith("6.tar", "not a tar or zip", "<html>"));
  EXPECT_THAT(open("7.zip", zip.substr(0, zip.size() - 30)),
              FailsWith("7.zip", "truncated"));
  EXPECT_THAT(open("8.tar", TarBytes({{"a.txt", "1"}, {"a.txt", "2"}})),
              FailsWith("8.tar", "two members", "a.txt"));
  EXPECT_THAT(open("9.tar", TarBytes({{std::string(5000, 'n'), ""}})),
              FailsWith("9.tar", "limits", "4096"));
}

TEST(Archives, HaveBadRecordsWhereAMemberIsDamaged) {
  const TempFolder folder;
  std::string zip =
      ZipBytes({{"a.txt", std::string(2000, 'a')}, {"b.txt", "b"}}, true);
  zip[30 + 5 + 6] ^= 0x10;
  const Dataset data = Texts(folder.Write("c.zip", zip) + '/');
  EXPECT_THAT(TryBatches(data), FailsWith("c.zip/a.txt"));
  EXPECT_THAT(ReadKeys(data, {.skip_bad = 1}), ElementsAre("b"));
}

TEST(Archives, ThatAllowNoSeekingComeWithACommandThatWorks) {
  const TempFolder folder;
  folder.Write("c", TarBytes({{"a.txt", "hello"}}));
  RunIn(folder, "zstd -q c -o \"it's.tar.zst\"");
  const std::string message(
      Texts(folder / "it's.tar.zst/").Open().status().message());
  const size_t command = message.find("zstd -dc");
  ASSERT_NE(command, std::string::npos) << message;
  RunIn(folder, message.substr(command));
  EXPECT_EQ(Unwrap(Contents(folder / "it's.tar/a.txt")), "hello");
}

TEST(Archives, ThatAreRewrittenInMidRunAreAnError) {
  const TempFolder folder;
  folder.Write("c.tar", TarBytes({{"a.txt", "1"}, {"b.txt", "2"}}));
  Loader loader = Unwrap(Texts(folder / "c.tar/").Open({.skip_bad = 10}));
  folder.Write("c.tar", TarBytes({{"b.txt", "2"}, {"a.txt", "1"}}));
  EXPECT_THAT(ReadEpoch(loader), FailsWith("c.tar", "changed"));
}

TEST(Archives, AreWalkedOnceWithACacheAndAgainWhenTheyChange) {
  const TempFolder folder;
  const auto files = std::make_shared<WatchedFiles>();
  const LoaderOptions options =
      Through(files, {.index_cache = folder / "cache"});
  const Dataset data = Clips(folder / "c.tar/*.wav");
  folder.Write("c.tar", TarBytes(Utterances(0, 5)));
  const Records first = ReadRows(data, options);
  files->TakeCalls(WatchedFiles::Kind::kRead);
  Loader loader = Unwrap(data.Open(options));
  EXPECT_EQ(files->TakeCalls(WatchedFiles::Kind::kRead).size(), 0);
  EXPECT_EQ(RowsOf(NextBatches(loader)), first);

  folder.Write("c.tar", TarBytes(Utterances(0, 5, 300)));
  EXPECT_EQ(ReadRows(data, options), ReadRows(data, {.index_cache = ""}));
}

TEST(Braces, ExpandAsInAShell) {
  const TempFolder folder;
  for (const char* name : {"s-08", "s-09", "s-10", "s-11", "t-9", "{x}"}) {
    folder.Write(std::string(name) + ".txt", "");
  }
  const auto keys = [&](const std::string& pattern) {
    return ReadKeys(ListFiles(folder / pattern));
  };
  EXPECT_THAT(keys("s-{08..10}.txt"), ElementsAre("s-08", "s-09", "s-10"));
  EXPECT_THAT(keys("{s-{11,08},t-*}.txt"), ElementsAre("s-08", "s-11", "t-9"));
  EXPECT_THAT(keys("{x}.*"), ElementsAre("{x}"));
  EXPECT_THAT(ListFiles(folder / "s-{10..12}.txt").Open(),
              FailsWith("s-12.txt"));
  EXPECT_THAT(ListFiles(folder / "{0..9999}{0..9999}").Open(),
              FailsWith("1000000"));
}

}  // namespace
}  // namespace shapeline::testing
