// Arrays of numbers, from NumPy's files and from raw ones. Numbers are
// converted by value: to f32, f16 and bf16 they are rounded, and one that the
// declared type cannot hold makes a bad record as it loads. A bool holds only 0
// and 1. Files of another type than the declared one are counted.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/io/read_limits.h"
#include "shapeline/pipeline/op.h"

namespace shapeline {

struct DecodeArrayOptions {
  DType dtype = DType::kF32;
  // With kAny for each axis that differs from file to file. Complex numbers
  // have a last axis of 2, for the real and the imaginary part.
  Shape shape = {kAny};
  // Which array of an .npz file, if it holds several.
  std::string member = {};
  // Of integers: the values that can occur, checked as they load.
  std::optional<ValueRange> range = {};
  ReadLimits limits = {};
};

// A path as string[], or a file as u8[bytes] -> dtype[shape]. It reads .npy and
// .npz of every numeric type, byte order and memory order, and detects them by
// content. It never unpickles.
OpPtr DecodeArray(const DecodeArrayOptions& options = {});

struct DecodeRawOptions {
  // Required: the type of the numbers in the file. As kBool, every byte but 0
  // is true.
  std::optional<DType> stored = {};
  // The field's type, if that is another.
  std::optional<DType> dtype = {};
  // Only the first axis may be kAny; the file's size then gives it.
  Shape shape = {kAny};
  bool big_endian = false;
  // The size of a header, which is not read.
  int64_t skip_bytes = 0;
  // Of integers: the values that can occur, checked as they load.
  std::optional<ValueRange> range = {};
};

// A path or u8[bytes] -> dtype[shape], from a file of bare numbers. Frames of
// it are read on their own, so it may be far larger than memory:
//
//   ListFiles("train.bin", {.field = "ids"})
//       .Map("ids", DecodeRaw({.stored = DType::kU16, .dtype = DType::kI32}))
//       .Map("ids", Frame({.length = 1025, .hop = 1024}))
//       .Unbatch()
OpPtr DecodeRaw(const DecodeRawOptions& options);

struct ArrayInfo {
  // The nearest to the file's: kF32 for all that is not whole, kU8 for bool.
  DType dtype = DType::kF32;
  Shape shape = {};
  // NumPy's name for the file's type, as "float64".
  std::string stored = {};
};

struct ReadArrayInfoOptions {
  // As in DecodeArrayOptions.
  std::string member = {};
  ReadLimits limits = {};
};

// What DecodeArray would find in one file, without reading its values. The
// error for strings, times and structured arrays is kUnimplemented.
absl::StatusOr<ArrayInfo> ReadArrayInfo(
    const std::string& path, const ReadArrayInfoOptions& options = {});

// The members of an .npz file, in its order. An .npy file has one, named "".
absl::StatusOr<std::vector<std::string>> ListArrayMembers(
    const std::string& path);

}  // namespace shapeline
