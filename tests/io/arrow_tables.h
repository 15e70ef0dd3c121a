// A small producer of Arrow streams, which counts what is not yet released. The
// frozen graphs use it too, so what it makes must not change.
#pragma once

#include <cerrno>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "shapeline/io/arrow_interface.h"
#include "shapeline/testing/files.h"

namespace shapeline::testing {

// An array together with its type.
struct TestArray {
  template <typename T>
  static TestArray Numbers(const std::string& format,
                           const std::vector<T>& values) {
    return {format,
            std::ssize(values),
            {"", values.empty() ? "" : BytesOf(values)}};
  }

  static TestArray Bools(const std::vector<bool>& values) {
    return {"b", std::ssize(values), {"", Bits(values)}};
  }

  template <typename Offset = int32_t>
  static TestArray Texts(const std::string& format,
                         const std::vector<std::string>& texts) {
    std::vector<Offset> offsets = {0};
    std::string all;
    for (const std::string& text : texts) {
      offsets.push_back(static_cast<Offset>((all += text).size()));
    }
    return {format, std::ssize(texts), {"", BytesOf(offsets), all}};
  }

  // Each long text gets a buffer of its own.
  static TestArray Views(const std::string& format,
                         const std::vector<std::string>& texts) {
    TestArray array = {format, std::ssize(texts), {"", ""}};
    std::string sizes;
    for (const std::string& text : texts) {
      std::string view = BytesOf<int32_t>({static_cast<int32_t>(text.size())});
      if (text.size() <= 12) {
        view += text + std::string(12 - text.size(), '\0');
      } else {
        const auto buffer = static_cast<int32_t>(array.buffers.size() - 2);
        view += text.substr(0, 4) + BytesOf<int32_t>({buffer, 1});
        array.buffers.push_back('?' + text);
        sizes += BytesOf<int64_t>({std::ssize(text) + 1});
      }
      array.buffers[1] += view;
    }
    array.buffers.push_back(sizes);
    return array;
  }

  template <typename Offset = int32_t>
  static TestArray List(const std::vector<Offset>& offsets,
                        const TestArray& items) {
    return {sizeof(Offset) == 4 ? "+l" : "+L",
            std::ssize(offsets) - 1,
            {"", BytesOf(offsets)},
            {items}};
  }

  static TestArray FixedList(int64_t size, const TestArray& items) {
    return {"+w:" + std::to_string(size), items.length / size, {""}, {items}};
  }

  static TestArray Struct(const std::vector<TestArray>& members) {
    return {"+s", members.front().length, {""}, members};
  }

  TestArray Named(std::string new_name) const {
    TestArray array = *this;
    array.name = std::move(new_name);
    return array;
  }

  TestArray Valid(const std::vector<bool>& valid) const {
    TestArray array = *this;
    array.buffers[0] = Bits(valid);
    return array;
  }

  TestArray Slice(int64_t first, int64_t count) const {
    TestArray array = *this;
    array.offset += first;
    array.length = count;
    return array;
  }

  // These are the indices.
  TestArray Into(const TestArray& values) const {
    TestArray array = *this;
    array.dictionary = {values};
    return array;
  }

  static std::string Bits(const std::vector<bool>& flags) {
    std::string bytes((flags.size() + 7) / 8, '\0');
    for (size_t i = 0; i < flags.size(); ++i) {
      bytes[i / 8] =
          static_cast<char>(bytes[i / 8] | (flags[i] ? 1 << i % 8 : 0));
    }
    return bytes;
  }

  std::string format = {};
  int64_t length = 0;
  std::vector<std::string> buffers = {};  // An empty one is exported as null.
  std::vector<TestArray> children = {};
  std::vector<TestArray> dictionary = {};  // One or none.
  std::string name = {};
  int64_t offset = 0;
};

struct StreamLog {
  int streams = 0;  // These three count what is not yet released.
  int schemas = 0;
  int arrays = 0;
  int next_calls = 0;
  // Faults to inject.
  bool fail_schema = false;
  int fail_at_chunk = -1;
  // The last buffer of the last array without children that was exported.
  const void* last_buffer = nullptr;
};

namespace arrow_export {

// What an exported schema or array owns.
template <typename T>
struct Holder {
  TestArray source;
  std::shared_ptr<StreamLog> log;
  std::vector<T> nested = {};  // The children, and then the dictionary.
  std::vector<T*> children = {};
  std::vector<std::vector<char>> memory = {};
  std::vector<const void*> buffers = {};
};

template <typename T>
T Export(const TestArray& source, const std::shared_ptr<StreamLog>& log) {
  static constexpr bool kIsArray = std::is_same_v<T, ArrowArray>;
  auto* held = new Holder<T>{source, log};
  for (const auto* list : {&source.children, &source.dictionary}) {
    for (const TestArray& one : *list)
      held->nested.push_back(Export<T>(one, log));
  }
  for (size_t i = 0; i < source.children.size(); ++i) {
    held->children.push_back(&held->nested[i]);
  }
  T out = {};
  out.n_children = std::ssize(held->children);
  out.children = held->children.data();
  out.dictionary = source.dictionary.empty() ? nullptr : &held->nested.back();
  out.private_data = held;
  out.release = [](T* self) {
    const std::unique_ptr<Holder<T>> own(
        static_cast<Holder<T>*>(self->private_data));
    for (T& one : own->nested) one.release(&one);
    --(kIsArray ? own->log->arrays : own->log->schemas);
    self->release = nullptr;
  };
  ++(kIsArray ? log->arrays : log->schemas);
  if constexpr (kIsArray) {
    for (const std::string& bytes : source.buffers) {
      const auto& exact = held->memory.emplace_back(bytes.begin(), bytes.end());
      held->buffers.push_back(exact.data());
      if (source.children.empty()) log->last_buffer = exact.data();
    }
    out.length = source.length;
    out.offset = source.offset;
    out.null_count = -1;
    out.n_buffers = std::ssize(held->buffers);
    out.buffers = held->buffers.data();
  } else {
    out.format = held->source.format.c_str();
    out.name = held->source.name.c_str();
  }
  return out;
}

}  // namespace arrow_export

// The first chunk gives the schema.
inline ArrowArrayStream StreamOf(
    const std::vector<TestArray>& chunks,
    const std::shared_ptr<StreamLog>& log = std::make_shared<StreamLog>()) {
  struct State {
    std::vector<TestArray> chunks;
    std::shared_ptr<StreamLog> log;
  };
  static constexpr auto kStateOf = [](ArrowArrayStream* self) {
    return static_cast<State*>(self->private_data);
  };
  ++log->streams;
  return {[](ArrowArrayStream* self, ArrowSchema* out) {
            const State& state = *kStateOf(self);
            if (state.log->fail_schema) return EINVAL;
            *out =
                arrow_export::Export<ArrowSchema>(state.chunks[0], state.log);
            return 0;
          },
          [](ArrowArrayStream* self, ArrowArray* out) {
            const State& state = *kStateOf(self);
            const int chunk = state.log->next_calls++;
            if (chunk == state.log->fail_at_chunk) return EIO;
            *out = chunk < std::ssize(state.chunks)
                       ? arrow_export::Export<ArrowArray>(state.chunks[chunk],
                                                          state.log)
                       : ArrowArray();
            return 0;
          },
          [](ArrowArrayStream*) { return "the producer broke"; },
          [](ArrowArrayStream* self) {
            const std::unique_ptr<State> state(kStateOf(self));
            --state->log->streams;
            self->release = nullptr;
          },
          new State{chunks, log}};
}

}  // namespace shapeline::testing
