// Reads what serve.py has uploaded to a real S3 server.
#include <filesystem>
#include <fstream>
#include <sstream>

#include "shapeline/io/list_files.h"
#include "shapeline/io/read_text.h"
#include "tests/storage/remote_test_util.h"

namespace shapeline::testing {
namespace {

std::string Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

class RealServerTest : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(Variable("AWS_ENDPOINT_URL").starts_with("http://127.0.0.1:") &&
                Variable("AWS_ENDPOINT_URL_S3").empty())
        << "Run it by scripts/s3-check.";
  }
};

// Of a long listing it reads a sample. Returns how many files it read.
int ExpectSameFolder(FileSystem& files, const std::string& remote,
                     const std::filesystem::path& local) {
  Strings expected;
  for (const auto& entry : std::filesystem::directory_iterator(local)) {
    expected.push_back(entry.path().filename());
  }
  Strings names;
  int count = 0;
  const FolderListing listing = Unwrap(files.List(remote, {}));
  for (const auto& [name, info] : listing.entries) {
    SCOPED_TRACE(name);
    names.push_back(name);
    if (names.size() > 100 && names.size() % 50 != 0) continue;
    const FileInfo stat = Unwrap(files.Stat(remote + name, {}));
    EXPECT_EQ(stat.type, info.type);
    if (info.type == FileType::kFolder) {
      count += ExpectSameFolder(files, remote + name + '/', local / name);
      continue;
    }
    ++count;
    std::ostringstream bytes;
    bytes << std::ifstream(local / name).rdbuf();
    EXPECT_EQ(info.size, std::ssize(bytes.str()));
    EXPECT_EQ(stat.size, info.size);
    EXPECT_NE(info.version, "");
    EXPECT_EQ(stat.version, info.version);
    for (const int64_t offset : {int64_t{0}, info.size / 3, info.size}) {
      EXPECT_TRUE(Unwrap(Fetch(files, remote + name, offset, info.size + 1)) ==
                  bytes.str().substr(offset));
    }
  }
  std::ranges::sort(names);
  std::ranges::sort(expected);
  EXPECT_EQ(names, expected);
  return count;
}

TEST_F(RealServerTest, ListsAndReadsTheCorpus) {
  EXPECT_GT(ExpectSameFolder(*S3FileSystem(), "s3://corpus/",
                             Variable("S3_CHECK_FOLDER")),
            150);
}

TEST_F(RealServerTest, GivesALoaderTheBatchesOfTheLocalCopy) {
  for (const std::string pattern : {"/**/*.txt", "/odd.tar/"}) {
    const auto read = [&](const std::string& root) {
      return ReadRows(ListFiles(root + pattern)
                          .Map("path", ReadText())
                          .Shuffle()
                          .Batch(32));
    };
    EXPECT_TRUE(read("s3://corpus") == read(Variable("S3_CHECK_FOLDER")))
        << pattern;
  }
}

TEST_F(RealServerTest, ReadsAPresignedUrl) {
  const auto files = HttpFileSystem();
  EXPECT_EQ(Unwrap(files->Stat(Variable("S3_CHECK_URL"), {})).size, 5);
  EXPECT_EQ(Unwrap(Fetch(*files, Variable("S3_CHECK_URL"), 1)), "=b&c");
}

TEST_F(RealServerTest, ReadsOnlyThePublicBucketAnonymously) {
  const auto files = S3FileSystem({.anonymous = true});
  EXPECT_EQ(Unwrap(Fetch(*files, "s3://open/a")), "for all");
  EXPECT_THAT(files->Stat("s3://open/b", {}),
              HasCode(absl::StatusCode::kNotFound));
  EXPECT_THAT(Fetch(*files, "s3://corpus/large"), FailsWith("AccessDenied"));
}

TEST_F(RealServerTest, NamesWhatIsWrong) {
  EXPECT_THAT(S3FileSystem()->Stat("s3://corpus/none", {}),
              FailsWith("NoSuchKey"));
  EXPECT_THAT(S3FileSystem()->List("s3://none/", {}),
              FailsWith("NoSuchBucket"));
  const auto files =
      S3FileSystem({.credentials = S3Credentials{"checker", "wrong"}});
  EXPECT_THAT(Fetch(*files, "s3://corpus/large"),
              FailsWith("SignatureDoesNotMatch"));
}

}  // namespace
}  // namespace shapeline::testing
