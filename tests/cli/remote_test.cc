// The command on archives and URLs.
#include <cstdlib>
#include <filesystem>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "tests/cli/command_fixture.h"
#include "tests/io/sample_files.h"
#include "tests/recipes/corpora.h"
#include "tests/storage/test_server.h"

namespace shapeline::testing {
namespace {

class RemoteCommandTest : public CommandFixture {
 protected:
  RemoteCommandTest() {
    for (int i = 0; i < 12; ++i) {
      folder_.WriteWav(
          absl::StrCat("www/clips/", i % 2 ? "high/" : "low/", i, ".wav"),
          Tone(i % 2 ? 3000 : 300, 800 + 100 * i));
    }
    Shell("tar -C www/clips -cf www/clips.tar .");
  }

  void Shell(const std::string& line) const {
    ASSERT_EQ(std::system(("cd '" + folder_.path() + "' && " + line).c_str()),
              0);
  }

  Outcome Run(const std::string& arguments) {
    const S3Credentials keys = server_.IssueCredentials();
    return Shapeline(
        arguments,
        absl::StrCat(
            "env AWS_ENDPOINT_URL_S3=", server_.origin(),
            " AWS_REGION=us-east-1 AWS_ACCESS_KEY_ID=", keys.access_key_id,
            " AWS_SECRET_ACCESS_KEY=", keys.secret_access_key,
            " AWS_SESSION_TOKEN=", keys.session_token));
  }

  Json Succeed(const std::string& arguments) {
    const Outcome run = Run(arguments + " --json");
    EXPECT_EQ(run.status, 0) << arguments << '\n' << run.err;
    return run.LastLine();
  }

  // Two shards, each with three clips and a file of this extension for each.
  void WriteShards(const std::string& extension,
                   const std::vector<std::string>& texts) const {
    Shell("rm -rf samples www/shards && mkdir www/shards");
    for (int i = 0; i < 6; ++i) {
      const std::string stem = absl::StrCat("samples/", i / 3, "/", i % 3);
      folder_.WriteWav(stem + ".wav", Tone(300, 1600));
      folder_.Write(absl::StrCat(stem, ".", extension),
                    texts[i % texts.size()]);
    }
    Shell(
        "for i in 0 1; do tar -C samples/$i -cf www/shards/part-00$i.tar .; "
        "done");
  }

  static std::string Classes(const Json& result) {
    std::string text;
    for (const Json& each : result["corpus"]["classes"]) {
      absl::StrAppend(
          &text, each["name"].get<std::string>(), ":",
          each["train_records"].get<int>() + each["test_records"].get<int>(),
          " ");
    }
    return text;
  }

  TestServer server_{folder_ / "www"};
};

TEST_F(RemoteCommandTest, ACorpusTrainsAlikeWhereverItLies) {
  NamedBytes members;
  for (int i = 0; i < 12; ++i) {
    const std::string name = absl::StrCat(i % 2 ? "high/" : "low/", i, ".wav");
    members.emplace_back(name, folder_.Read("www/clips/" + name));
  }
  folder_.Write("www/clips.zip", ZipBytes(members, /*deflate=*/true));
  Shell("gzip -c www/clips.tar > www/clips.tar.gz");
  const std::string train = "train classify --steps 3 --device cpu --data ";
  const Json loose = Succeed(train + "www/clips");
  const Json scanned = Succeed("scan --deep www/clips");
  for (const std::string& data :
       {std::string("www/clips.tar"), std::string("www/clips.zip/"),
        std::string("www/clips.tar.gz"), server_.Url("clips.tar"),
        TestServer::S3Path("clips"), TestServer::S3Path("clips.zip")}) {
    const Json run = Succeed(train + data);
    EXPECT_EQ(run["train_loss"], loose["train_loss"]) << data;
    EXPECT_EQ(run["metrics"], loose["metrics"]) << data;
    EXPECT_EQ(
        Succeed("scan --deep " + data)["kinds"]["audio"]["seconds"]["median"],
        scanned["kinds"]["audio"]["seconds"]["median"])
        << data;
  }
}

TEST_F(RemoteCommandTest, ARunResumesOnTheUploadedCopy) {
  const std::string train = "train classify --device cpu --out run --data ";
  Succeed(train + "www/clips.tar --steps 2");
  EXPECT_EQ(Succeed(train + server_.Url("clips.tar") + " --steps 3")["steps"],
            3);
}

TEST_F(RemoteCommandTest, ShardsHaveLabelsAndTextsBesideTheirClips) {
  const std::string shards =
      "'" + server_.Url("shards/part-") + "{000..001}.tar'";
  WriteShards("cls", {"0", "1\n", "\uFEFF1\r\n"});
  for (const std::string& data :
       {shards, std::string("www/shards"), std::string("'www/shards/*.tar'")}) {
    EXPECT_EQ(Classes(Succeed("explain classify --data " + data)), "0:2 1:4 ");
  }
  EXPECT_EQ(Succeed("scan " + shards)["kinds"]["audio"]["files"], 6);

  WriteShards("json",
              {R"({"label": 7, "text": "a b", "by": [{"name": "ann"}]})",
               "{\n \"label\": \"x\",\n \"text\": \"c\", \"by\": [{\"name\": "
               "\"bob\"}]}"});
  EXPECT_EQ(Classes(Succeed("explain classify --data " + shards)), "7:3 x:3 ");
  EXPECT_EQ(Classes(Succeed(
                "explain classify --label-column by.0.name --data " + shards)),
            "ann:3 bob:3 ");
  EXPECT_EQ(Succeed("explain tts --data " + shards + " --test " +
                    shards)["corpus"]["test"]["example"]["text"],
            "a b");

  WriteShards("txt", {"one", "two"});
  EXPECT_EQ(
      Succeed("explain tts --data " + shards)["corpus"]["train"]["layout"],
      "pairs");
}

TEST_F(RemoteCommandTest, ABadLabelFileIsABadRecord) {
  WriteShards("cls", {"0", "1", "0", "1", "a\nb", ""});
  const std::string job =
      "explain classify --data www/shards --test www/shards";
  EXPECT_THAT(Run(job).err,
              AllOf(HasSubstr("part-001.tar/1.cls\": it has several lines"),
                    HasSubstr("part-001.tar/2.cls\": the label is empty"),
                    HasSubstr("use --skip-bad 2 ")));
  Succeed(job + " --skip-bad 2");
}

TEST_F(RemoteCommandTest, ShardsAreNeverTakenForClasses) {
  WriteShards("note", {""});
  const Outcome unlabelled = Run("explain classify --data www/shards");
  EXPECT_EQ(unlabelled.status, 1);
  EXPECT_THAT(unlabelled.err, HasSubstr("has a .cls of the same name"));

  Shell(
      "mkdir by_class numbered by_split && for c in low high; do tar -C "
      "www/clips/$c -cf by_class/$c.tar .; done");
  EXPECT_EQ(Classes(Succeed("explain classify --data by_class")),
            "high:6 low:6 ");
  Shell("cp www/clips.tar numbered/0.tar && cp www/clips.tar numbered/1.tar");
  EXPECT_EQ(Classes(Succeed("explain classify --data numbered")),
            "high:12 low:12 ");
  Shell(
      "cp www/clips.tar by_split/train-0.tar && cp www/clips.tar "
      "by_split/test.tar");
  const Json split = Succeed("explain classify --data by_split");
  EXPECT_EQ(split["corpus"]["split"], "corpus");
  EXPECT_EQ(Classes(split), "high:12 low:12 ");
}

TEST_F(RemoteCommandTest, AnArchiveBesideItsFilesIsLeftOut) {
  EXPECT_EQ(Succeed("explain classify --data www")["corpus"]["left_out"][0]
                                                  ["examples"][0],
            "www/clips.tar");
  EXPECT_EQ(Succeed("scan www")["files"], 13);
}

TEST_F(RemoteCommandTest, ACompressedCopyOfAShardIsLeftOut) {
  WriteShards("cls", {"0", "1"});
  Shell("cd www/shards && gzip -k part-000.tar && echo x > part-001.tar.xz");
  const std::string job = "explain classify --data www/shards";
  const Json result = Succeed(job);
  EXPECT_EQ(Classes(result), "0:3 1:3 ");
  EXPECT_THAT(
      result["corpus"]["left_out"].dump(),
      AllOf(HasSubstr("beside a .tar of the same name"),
            HasSubstr("part-000.tar.gz"), HasSubstr("part-001.tar.xz")));
  EXPECT_EQ(Classes(Succeed(job + " --test www/shards/part-000.tar.gz")),
            "0:3 1:3 ");
  EXPECT_EQ(Succeed("scan www/shards")["kinds"]["audio"]["files"], 6);

  folder_.Write("www/shards/part-000.zip", "");
  EXPECT_THAT(Run(job).err,
              HasSubstr("part-000.tar\" and \"www/shards/part-000.zip\" are "
                        "archives of one name"));
}

TEST_F(RemoteCommandTest, ShardsBesideOtherLooseFilesHaveTwoReadings) {
  WriteShards("cls", {"0", "1"});
  Shell(
      "mkdir www/shards/examples && cp -r www/clips/*/ www/shards/examples && "
      "rm www/shards/examples/*/[012].wav");
  const std::string job = "explain classify --data ";
  EXPECT_THAT(Run(job + "www/shards").err,
              AllOf(HasSubstr("--data 'www/shards/*.tar' "),
                    HasSubstr("--data www/shards/examples/ ")));
  EXPECT_EQ(Classes(Succeed(job + "'www/shards/*.tar'")), "0:3 1:3 ");

  Shell("cp www/clips/low/0.wav www/shards/sample.wav");
  EXPECT_THAT(Run(job + "www/shards").err,
              HasSubstr("--data 'www/shards/**/*.wav' "));
}

TEST_F(RemoteCommandTest, ADownloadOfAnotherNameRepeatsItsFiles) {
  Shell("mv www/clips.tar www/v2.tar && rm www/clips/low/0.wav");
  const Json result = Succeed("explain classify --data www");
  EXPECT_EQ(Classes(result), "high:6 low:5 ");
  EXPECT_THAT(result["corpus"]["left_out"].dump(), HasSubstr("lie unpacked"));
}

TEST_F(RemoteCommandTest, AnArchiveOfOneFolderIsSplitLikeThatFolder) {
  Shell("tar -C www -cf wrapped.tar clips");
  const std::string train = "train classify --steps 3 --device cpu --data ";
  const Json loose = Succeed(train + "www/clips");
  for (const char* data : {"wrapped.tar", "wrapped.tar/"}) {
    const Json run = Succeed(train + data);
    EXPECT_EQ(run["train_loss"], loose["train_loss"]) << data;
    EXPECT_EQ(run["metrics"], loose["metrics"]) << data;
  }
}

TEST_F(RemoteCommandTest, TheTestSetMayBeAnArchiveWithinTheData) {
  Shell(
      "mkdir -p part/held && cp -r www/clips part/train && cp www/clips.tar "
      "part/held/test.tar");
  const std::string job = "explain classify --data part";
  EXPECT_THAT(Run(job).err, HasSubstr("--test part/held/test.tar "));
  for (const char* test : {"part/held/test.tar", "./part/held/test.tar",
                           "part/held", "'part/held/*.tar'"}) {
    const Json corpus = Succeed(job + " --test " + test)["corpus"];
    EXPECT_EQ(corpus["train"]["records"], 12) << test;
    EXPECT_EQ(corpus["test"]["records"], 12) << test;
    EXPECT_THAT(corpus["left_out"].dump(), Not(HasSubstr("test.tar"))) << test;
  }
}

TEST_F(RemoteCommandTest, AnArchiveThatIsNotEnteredHasARemedy) {
  folder_.Write("download", ZipBytes({{"a.wav", "x"}}, /*deflate=*/true));
  Shell("cp www/clips.tar www/get && tar -C www -cf nest.tar clips.tar");
  const std::string job = "explain classify --data ";
  EXPECT_THAT(Run(job + "download").err,
              HasSubstr("rename it to \"download.zip\""));
  EXPECT_THAT(Run(job + server_.Url("get")).err,
              HasSubstr("download it as \"get.tar\""));
  EXPECT_THAT(
      Run(job + "nest.tar").err,
      AllOf(HasSubstr("\"nest.tar\" holds archives, such as \"clips.tar\""),
            HasSubstr("unpack")));
}

TEST_F(RemoteCommandTest, PathsOfAnotherMachineHaveARemedyOverHttp) {
  std::string rows = "audio,label\n";
  for (int i = 0; i < 12; ++i) {
    absl::StrAppend(&rows, "/elsewhere/", i % 2 ? "high/" : "low/", i, ".wav,",
                    i % 2 ? "a" : "b", "\n");
  }
  folder_.Write("www/list.csv", rows);
  folder_.Write("www/page", "<html>The files of a folder</html>");
  const std::string job = "explain classify --data ";
  const std::string manifest = " --manifest " + server_.Url("list.csv");
  for (const std::string& data :
       {server_.Url("list.csv"), server_.Url("page") + manifest}) {
    EXPECT_THAT(Run(job + data).err,
                AllOf(HasSubstr("an archive or a local folder"),
                      Not(HasSubstr("give their folder"))));
  }
  for (const std::string& data :
       {server_.Url("clips.tar") + manifest, "www/clips" + manifest}) {
    EXPECT_EQ(Classes(Succeed(job + data)), "a:6 b:6 ");
  }
}

TEST_F(RemoteCommandTest, ADamagedArchiveIsNamed) {
  WriteShards("cls", {"0", "1"});
  Shell("truncate -s 3000 www/shards/part-001.tar");
  const Outcome scan = Run("scan www/shards --json");
  EXPECT_EQ(scan.status, 1);
  EXPECT_EQ(scan.LastLine()["bad"][0]["path"], "www/shards/part-001.tar");
  EXPECT_EQ(scan.LastLine()["kinds"]["audio"]["files"], 3);
  EXPECT_THAT(Run("explain classify --data www/shards").err,
              HasSubstr("part-001.tar"));
}

TEST_F(RemoteCommandTest, AManifestLeadsToFilesOnAServer) {
  WriteUtterances(folder_, "www/said");
  const Json corpus =
      Succeed("explain tts --data " + server_.Url("said/list.csv"))["corpus"];
  EXPECT_EQ(corpus["train"]["records"], 1);
  EXPECT_EQ(corpus["test"]["records"], 1);
  EXPECT_THAT(Run("explain tts --data " + server_.Url("said/")).err,
              HasSubstr("list"));
}

TEST_F(RemoteCommandTest, ListsOnceAndShowsWhatStorageWasAsked) {
  std::mutex mutex;
  std::map<std::string, int> listings;
  int64_t heads = 0;
  server_.SetSchedule([&](const ServerRequest& request) {
    const std::lock_guard lock(mutex);
    heads += request.method == "HEAD" && request.path.ends_with(".wav") ? 1 : 0;
    if (request.Parameter("prefix").find("/low/") != std::string::npos)
      ++listings[request.Parameter("prefix")];
    return Fault::kNone;
  });
  const Json run = Succeed("train classify --steps 2 --out run --data " +
                           TestServer::S3Path("clips"));
  server_.SetSchedule([](const ServerRequest&) { return Fault::kNone; });
  EXPECT_EQ(listings["clips/low/"], 1);
  EXPECT_EQ(heads, 0);
  EXPECT_GT(run["storage"]["listing"]["requests"], 2);
  EXPECT_GT(run["storage"]["train"]["bytes"], 10000);
  EXPECT_THAT(folder_.Read("out"), HasSubstr("Storage\n  Listing "));
  EXPECT_THAT(folder_.Read("run/report.html"), HasSubstr("<h2>Storage</h2>"));
}

TEST_F(RemoteCommandTest, TheDiskCacheServesASecondRun) {
  const std::string train =
      "train classify --steps 2 --disk-cache kept --data " +
      server_.Url("clips.tar");
  const Json first = Succeed(train);
  const int64_t sent = server_.counts().bytes;
  EXPECT_EQ(Succeed(train + " --disk-cache-size 1GiB")["metrics"],
            first["metrics"]);
  EXPECT_LT(server_.counts().bytes - sent, 1000);
}

TEST_F(RemoteCommandTest, SecretsAreSentButNeverShownOrSaved) {
  WriteShards("cls", {"0", "1"});
  server_.SetHandler([](const ServerRequest& request) {
    return request.Parameter("sig") == "SECRET"
               ? std::nullopt
               : std::optional(ServerReply{403});
  });
  const auto url = [&](const std::string& name,
                       const std::string& value = "SECRET") {
    return absl::StrCat("http://ann:SECRET@", server_.Url(name).substr(7),
                        "?sig=", value);
  };
  const auto word = [&](const std::string& name) {
    return " '" + url(name) + "'";
  };
  std::string rows = "audio,label\n";
  for (const char* name : {"low/0", "high/1", "low/2", "high/3"})
    absl::StrAppend(&rows, url(absl::StrCat("clips/", name, ".wav")), ",",
                    name[0] == 'l' ? "a" : "b", "\n");
  folder_.Write("www/signed.csv", rows);
  folder_.Write("www/bad.csv", rows + url("clips/low/4.wav") + ",a,b\n" +
                                   url("gone.wav") + ",a\n");
  folder_.Write(
      "www/plain.csv",
      "audio,label\nlow/0.wav,a\nhigh/1.wav,b\nlow/2.wav,a\nhigh/3.wav,b\n");
  const std::string kept = " --disk-cache saved/blocks";
  const std::pair<std::string, int> runs[] = {
      {"train classify --steps 1 --out saved/run --data" + word("clips.tar") +
           " --test" + word("clips.tar") + kept,
       0},
      {"explain classify --html saved/shards.html --data" +
           word("shards/part-{000..001}.tar"),
       0},
      {"train classify --steps 1 --out saved/rows --data" + word("signed.csv"),
       0},
      {"explain classify --html saved/rows.html --skip-bad 2 --data" +
           word("bad.csv") + " --test" + word("signed.csv"),
       0},
      {"explain classify --data www/clips --manifest" + word("plain.csv"), 0},
      {"scan --deep" + word("clips.tar") + kept, 0},
      {"predict classify --from saved/run" + word("clips/low/0.wav") +
           word("clips/low/2.wav"),
       0},
      {"decode" + word("clips/low/0.wav") + " saved/0.npy", 0},
      {"explain classify --data" + word("bad.csv"), 1},
      {"explain classify --data" + word("gone.tar"), 1},
      {"explain autoencode --data" + word("clips.tar"), 1},
      {"scan '" + url("clips.tar", "SECRET2") + "'", 1},
      {"decode" + word("plain.csv") + " saved/0.npy", 1},
      {"explain classify --data www" + word("clips.tar"), 2},
      {"train classify --data www --out" + word("run"), 2}};
  for (const auto& [arguments, status] : runs) {
    const Outcome run =
        Shapeline(arguments + " --json", "env SHAPELINE_CACHE=saved/index");
    EXPECT_EQ(run.status, status) << arguments << '\n' << run.err;
    EXPECT_THAT(run.out + run.err, Not(HasSubstr("SECRET"))) << arguments;
  }
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(folder_ / "saved")) {
    if (!entry.is_regular_file()) continue;
    const std::string name =
        entry.path().string().substr(folder_.path().size() + 1);
    EXPECT_EQ((name + folder_.Read(name)).find("SECRET"), std::string::npos)
        << name;
  }
}

}  // namespace
}  // namespace shapeline::testing
