#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "shapeline/io/internal/arrow/arrow_arrays.h"
#include "shapeline/pipeline/internal/interface/sources.h"

namespace shapeline::internal::arrow {

// Releases a schema, an array or a stream exactly once.
template <typename T>
class Owned {
 public:
  Owned() = default;
  // Moves it, as the interface prescribes.
  explicit Owned(T& from) : value_(from) { from.release = nullptr; }
  Owned(Owned&& other) noexcept : Owned(other.value_) {}
  Owned& operator=(Owned&&) = delete;
  ~Owned() { Release(); }

  void Release() {
    if (value_.release != nullptr) value_.release(&value_);
    value_.release = nullptr;
  }

  T* get() { return &value_; }
  const T* get() const { return &value_; }

 private:
  T value_ = {};
};

// A stream's chunks, without the empty ones.
class Table {
 public:
  void Add(Owned<ArrowArray> chunk);

  int64_t rows() const { return rows_.total(); }
  absl::Status Check(const Leaf& leaf) const;

  // The element that a leaf's way starts from.
  Run Row(const Leaf& leaf, int64_t row) const {
    const auto [chunk, within] = rows_.Find(row);
    return {leaf.levels.data(), chunks_[chunk].get(), within, 1};
  }

 private:
  std::vector<Owned<ArrowArray>> chunks_;
  Offsets rows_;
};

// A stream can be read only once, so this keeps what it gave for every Open.
class SharedStream {
 public:
  explicit SharedStream(Owned<ArrowArrayStream> stream)
      : stream_(std::move(stream)) {}

  // Call it before ReadAll.
  absl::StatusOr<std::vector<Leaf>> ReadSchema();

  // Thread-safe. If `progress` throws, the next call goes on from there.
  absl::StatusOr<std::shared_ptr<const Table>> ReadAll(
      absl::FunctionRef<void(int64_t rows)> progress);

 private:
  absl::Status ErrorOf(int code);

  std::mutex mutex_;
  std::shared_ptr<Table> table_ = std::make_shared<Table>();
  Owned<ArrowArrayStream> stream_;  // Released at its end, or an error.
  absl::Status error_;
};

}  // namespace shapeline::internal::arrow
