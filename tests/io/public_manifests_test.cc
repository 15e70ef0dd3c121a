// Lhotse's own manifests, against what it does: gunzip, and parse each line.
#include <zlib.h>

#include <nlohmann/json.hpp>

#include "shapeline/io/read_manifest.h"
#include "tests/data_test_util.h"
#include "tests/public_data.h"

namespace shapeline::testing {
namespace {

PlainField FieldOfJson(const nlohmann::json& value, ColumnType type) {
  if (type == ColumnType::kText) return {.strings = {value.get<std::string>()}};
  if (type == ColumnType::kIntegerList)
    return PlainField::Sequence(value.get<std::vector<double>>());
  return PlainField::Scalar(type == ColumnType::kNumber ? value.get<float>()
                                                        : value.get<double>());
}

void ExpectAsParsedWhole(const std::string& path,
                         const std::vector<ManifestColumn>& columns) {
  Records expected;
  gzFile file = gzopen(path.c_str(), "rb");
  ASSERT_NE(file, nullptr) << path;
  for (std::vector<char> line(1 << 20);
       gzgets(file, line.data(), std::ssize(line)) != nullptr;) {
    const nlohmann::json row = nlohmann::json::parse(line.data());
    PlainRecord& record =
        expected.emplace_back(PlainRecord{row["id"].get<std::string>()});
    for (const ManifestColumn& column : columns) {
      std::string pointer = '/' + column.name;
      std::ranges::replace(pointer, '.', '/');
      const nlohmann::json::json_pointer place(pointer);
      record.fields.push_back(row.contains(place)
                                  ? FieldOfJson(row[place], column.type)
                                  : PlainField{.strings = {"none"}});
    }
  }
  gzclose(file);
  EXPECT_GT(expected.size(), 1);
  EXPECT_EQ(ReadRows(ReadManifest(path, {.columns = columns, .key = "id"})),
            expected)
      << path;
}

TEST(PublicManifests, AreReadAsLhotseReadsThem) {
  using enum ColumnType;
  SL_PUBLIC_DATA_OR_SKIP(folder, "containers/manifests");
  ExpectAsParsedWhole(folder / "lhotse_cuts.jsonl.gz",
                      {{"id"},
                       {"duration", kNumber},
                       {"supervisions.0.text"},
                       {.name = "supervisions.6.text", .default_value = "none"},
                       {"supervisions.0.alignment.word.1.2", kNumber},
                       {"features.num_frames", kInteger},
                       {"custom.source_feat_offsets", kIntegerList}});
  ExpectAsParsedWhole(folder / "lhotse_recordings.jsonl.gz",
                      {{"id"},
                       {"sources.0.source"},
                       {"sources.0.channels", kIntegerList},
                       {"num_samples", kInteger}});
  ExpectAsParsedWhole(folder / "lhotse_supervisions.jsonl.gz",
                      {{"id"},
                       {"recording_id"},
                       {"start", kNumber},
                       {"duration", kNumber},
                       {"text"}});
}

}  // namespace
}  // namespace shapeline::testing
