#include "shapeline/io/decode_array.h"
#include "shapeline/testing/files.h"
#include "tests/fuzz/target.h"
#include "tests/io/sample_files.h"

namespace shapeline::fuzz {
namespace {

using testing::NoiseBytes;
using testing::NpyBytes;

void FuzzArray(std::string_view input) {
  const std::string& path = FileOf(input);
  for (const std::string& member : ListArrayMembers(path).value_or(Seeds())) {
    const absl::StatusOr<ArrayInfo> info =
        ReadArrayInfo(path, {member, kSmall});
    if (!info.ok()) continue;
    Shape shape = info->shape;
    for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = kAny;
    const auto dtype = static_cast<DType>(input.size() % 9);
    LoadMedia(path, DecodeArray({dtype, shape, member, {}, kSmall}),
              shape.rank() > 0 && input.size() % 2 == 0);
  }
}

Seeds NpySeeds() {
  Seeds seeds;
  const std::string values = testing::BytesOf(NoiseBytes(48));
  for (const auto& [type, rows] : {std::pair{"|b1", 16},
                                   {"|i1", 16},
                                   {">u2", 8},
                                   {"<f2", 8},
                                   {"<i4", 4},
                                   {">f4", 4},
                                   {"<u8", 2},
                                   {"<f8", 2},
                                   {"<c8", 2},
                                   {"<f16", 1}}) {
    seeds.push_back(NpyBytes(type, {rows, 3}, values,
                             {.fortran_order = seeds.size() % 2 == 0}));
  }
  return seeds;
}

Seeds NpzSeeds() {
  const Seeds npy = NpySeeds();
  return {testing::ZipBytes({{"x.npy", npy[1]}}, false),
          testing::ZipBytes({{"x.npy", npy[3]}, {"y.npy", npy[4]}}, true)};
}

}  // namespace

std::vector<Target> ArrayTargets() {
  return {{"npy", FuzzArray, NpySeeds}, {"npz", FuzzArray, NpzSeeds}};
}

}  // namespace shapeline::fuzz
