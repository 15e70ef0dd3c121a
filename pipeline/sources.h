// Datasets that come from memory or from a function. A record's key is its
// index, unless keys are given.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shapeline/pipeline/dataset.h"

namespace shapeline {

struct RangeOptions {
  std::string field = "index";
};

// i64[] in [0, count): 0, 1, 2 and so on.
Dataset Range(int64_t count, const RangeOptions& options = {},
              Where where = Where::current());

struct FromVectorOptions {
  std::string field = "value";
  // One for each record, to Zip or Join with files.
  std::vector<std::string> keys = {};
  // Of integers; by default from the least value to the greatest.
  std::optional<ValueRange> range = {};
  // Of audio.
  int rate = 0;
};

// From `Shape(int64_t index)`, or for several fields from
// `void(int64_t index, absl::Span<Shape> fields)`.
using RecordExtents = BasicExtentsRule<int64_t>;

struct FromFunctionOptions {
  // One name for each of the function's outputs.
  Fields fields = "value";
  // Needed if an output has a kAny, or else Open loads every record to see.
  RecordExtents extents = {};
  // As in FunctionOptions. The version must cover the data too.
  std::string version = {};
  std::optional<ValueRange> range = {};
  int rate = 0;
};

namespace detail {

Dataset FromTensorRefs(const TensorType& type, int64_t count,
                       const std::function<TensorRef(int64_t)>& record,
                       const FromVectorOptions& options, Where where);

Dataset FromErasedFunction(int64_t count, Signature signature, RunFunction load,
                           const FromFunctionOptions& options, Where where);

template <Element T>
TensorRef RefTo(const T* data, const Shape& shape) {
  return {kDTypeOf<T>, reinterpret_cast<const std::byte*>(data), shape};
}

}  // namespace detail

// One record for each number or string. All FromVector overloads copy.
template <Element T>
Dataset FromVector(const std::vector<T>& values,
                   const FromVectorOptions& options = {},
                   Where where = Where::current()) {
  return detail::FromTensorRefs(
      {kDTypeOf<T>, {}}, std::ssize(values),
      [&](int64_t i) { return detail::RefTo(&values[i], {}); }, options, where);
}

// T[length], one record for each sequence.
template <Element T>
Dataset FromVector(const std::vector<std::vector<T>>& sequences,
                   const FromVectorOptions& options = {},
                   Where where = Where::current()) {
  return detail::FromTensorRefs(
      {kDTypeOf<T>, {kAny}}, std::ssize(sequences),
      [&](int64_t i) {
        return detail::RefTo(sequences[i].data(), {std::ssize(sequences[i])});
      },
      options, where);
}

// One record for each array. Each kAny becomes a variable.
template <Element T, int64_t... Extents>
Dataset FromVector(const std::vector<Array<T, Extents...>>& arrays,
                   const FromVectorOptions& options = {},
                   Where where = Where::current()) {
  return detail::FromTensorRefs(
      {kDTypeOf<T>, {Extents...}}, std::ssize(arrays),
      [&](int64_t i) { return arrays[i].tensor().ref(); }, options, where);
}

// The first two overloads for std::vector<bool>, whose bits have no address.
inline Dataset FromVector(const std::vector<bool>& values,
                          const FromVectorOptions& options = {},
                          Where where = Where::current()) {
  static constexpr bool kValues[] = {false, true};
  return detail::FromTensorRefs(
      {DType::kBool, {}}, std::ssize(values),
      [&](int64_t i) { return detail::RefTo(&kValues[values[i] ? 1 : 0], {}); },
      options, where);
}

inline Dataset FromVector(const std::vector<std::vector<bool>>& sequences,
                          const FromVectorOptions& options = {},
                          Where where = Where::current()) {
  std::vector<Array<bool, kAny>> arrays;
  arrays.reserve(sequences.size());
  for (const std::vector<bool>& bits : sequences) {
    std::copy(bits.begin(), bits.end(),
              arrays.emplace_back(Shape{std::ssize(bits)}).view().begin());
  }
  return FromVector(arrays, options, where);
}

// `count` records, loaded on demand by a function as for Map whose one input is
// the record's `int64_t` index:
//
//   FromFunction(
//       n, [&](int64_t i, View<float, kAny, 80> mel) { Read(i, mel); },
//       {.fields = "mel",
//        .extents = [&](int64_t i) { return Shape{frames[i], 80}; }});
template <detail::UserFunction Function>
Dataset FromFunction(int64_t count, Function load,
                     const FromFunctionOptions& options = {},
                     Where where = Where::current()) {
  return detail::FromErasedFunction(
      count, detail::CallerOf<Function>::Describe(),
      detail::Erase(std::move(load)), options, where);
}

// The same for a function whose types are known only at run time. Its one input
// is the index, as i64[], and it must declare its `outputs`.
Dataset FromFunction(int64_t count, DynamicFunction load,
                     const FromFunctionOptions& options = {},
                     Where where = Where::current());

}  // namespace shapeline
