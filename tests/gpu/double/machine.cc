#include "tests/gpu/double/machine.h"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace shapeline::gpu_double {
namespace {

// The pages of a block, without the guard page after them.
Region PagesOf(const std::byte* start, size_t bytes) {
  const size_t slack = reinterpret_cast<uintptr_t>(start) % getpagesize();
  return {start - slack, bytes + slack};
}

}  // namespace

Machine& Machine::Get() {
  static Machine& machine = *new Machine;
  return machine;
}

bool Machine::Is(std::string_view kind) {
  const char* const given = std::getenv("SHAPELINE_DOUBLE_MACHINE");
  return given != nullptr && kind == given;
}

int& Machine::Gpu() {
  thread_local int gpu = 0;
  return gpu;
}

CUstream_st& Machine::StreamOf(cudaStream_t stream) {
  const auto found = streams.find(stream);
  Require(found != streams.end(), "the stream is unknown");
  Require(stream == nullptr || stream->gpu == Gpu(),
          "the stream is not the current GPU's");
  return *found->second;
}

void Machine::Enqueue(cudaStream_t stream, std::function<void()> work) {
  CUstream_st& queue = StreamOf(stream);
  ++queue.queued;
  queue.work.emplace_back([work = std::move(work)] {
    work();
    return true;
  });
}

bool Machine::Run(CUstream_st& stream, int64_t count) {
  if (stream.done() >= count) return true;
  if (running_++ == 0) Protect(PROT_READ | PROT_WRITE);
  while (stream.done() < count) {
    try {
      if (!stream.work.front()()) break;
    } catch (const std::logic_error& broken) {
      if (work_error.empty()) work_error = broken.what();
    }
    stream.work.pop_front();
  }
  if (--running_ == 0) Protect(PROT_NONE);
  return stream.done() >= count;
}

void Machine::Await(CUstream_st& stream, int64_t count) {
  if (stream.done() < count) ++waits;
  while (!Run(stream, count)) usleep(100);
}

void Machine::AwaitAll() {
  for (const auto& [handle, stream] : streams) Await(*stream, stream->queued);
}

void* Machine::Allocate(size_t bytes) {
  const size_t page = getpagesize();
  bytes = (bytes + 255) / 256 * 256;
  const size_t whole = (bytes + page - 1) / page * page;
  void* const pages = mmap(nullptr, whole + page, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Require(pages != MAP_FAILED, "the host is out of memory");
  Poison({pages, whole});
  mprotect(pages, whole + page, PROT_NONE);
  std::byte* const start = static_cast<std::byte*>(pages) + whole - bytes;
  blocks[start] = {bytes, Gpu()};
  return start;
}

void Machine::Free(void* memory) {
  AwaitAll();
  const auto block = blocks.extract(static_cast<std::byte*>(memory));
  Require(!block.empty(), "the memory was not allocated");
  const Region pages = PagesOf(block.key(), block.mapped().bytes);
  munmap(const_cast<void*>(pages.start), pages.bytes + getpagesize());
}

int64_t Machine::FreeBytes() const {
  int64_t free = Is("full") ? int64_t{100} << 20 : capacity;
  for (const auto& [start, block] : blocks)
    free -= static_cast<int64_t>(block.bytes);
  return free;
}

void Machine::RequireMemory(std::initializer_list<Region> written,
                            std::initializer_list<Region> read) const {
  std::vector<Region> all = written;
  all.insert(all.end(), read);
  for (size_t i = 0; i < all.size(); ++i) {
    const auto* const start = static_cast<const std::byte*>(all[i].start);
    if (start == nullptr || all[i].bytes == 0) continue;
    const auto after = blocks.upper_bound(start);
    Require(after != blocks.begin(), "a buffer is not on the device");
    const auto block = std::prev(after);
    Require(start + all[i].bytes <= block->first + block->second.bytes,
            "a buffer is too short, or not on the device");
    Require(block->second.gpu == Gpu(), "a buffer is on another GPU");
    for (size_t j = 0; j < std::min(i, written.size()); ++j) {
      const auto* const other = static_cast<const std::byte*>(all[j].start);
      Require(other == nullptr || all[j].bytes == 0 ||
                  start + all[i].bytes <= other ||
                  other + all[j].bytes <= start,
              "two buffers overlap");
    }
  }
}

void Machine::Protect(int access) const {
  for (const auto& [start, block] : blocks) {
    const Region pages = PagesOf(start, block.bytes);
    mprotect(const_cast<void*>(pages.start), pages.bytes, access);
  }
}

void Poison(Region region) {
  if (region.start != nullptr)
    std::memset(const_cast<void*>(region.start), 0xff, region.bytes);
}

float Tf32(float x) {
  return std::bit_cast<float>(std::bit_cast<uint32_t>(x) & ~0x1fffU);
}

}  // namespace shapeline::gpu_double
