#include "shapeline/storage/internal/requests/fetcher.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <tuple>

#include "shapeline/base/errors.h"

namespace shapeline::internal {
namespace {

// Of a file whose size is unknown. The answer shows how much more there is.
constexpr int64_t kFirstRequestBytes = 256 << 10;
constexpr int64_t kMostRequestBytes = 16 << 20;

absl::StatusOr<Chunk> FetchChunk(Client& client, const std::string& path,
                                 int64_t offset, int64_t size) {
  Client::File file = {path};
  Chunk chunk = {std::shared_ptr<std::byte[]>(new std::byte[size]), offset};
  SL_ASSIGN_OR_RETURN(
      chunk.size,
      client.Read(file, offset, absl::MakeSpan(chunk.bytes.get(), size)));
  chunk.file_size = file.size;
  if (chunk.size < size) {
    const std::shared_ptr<std::byte[]> tight(new std::byte[chunk.size]);
    std::copy_n(chunk.bytes.get(), chunk.size, tight.get());
    chunk.bytes = tight;
  }
  return chunk;
}

}  // namespace

struct Fetcher::Block {
  enum State : uint8_t { kQueued, kRunning, kDone };

  std::string path;
  int64_t offset;
  int64_t size;
  std::pair<int64_t, int64_t> turn;  // Its key in the queue.
  int64_t until;
  State state = kQueued;
  bool whole_file = false;  // Whether the rest of the file must follow.
  bool released = false;
  int64_t counted = 0;  // Its part of `bytes_`.
  absl::StatusOr<Chunk> chunk = Chunk();
};

Fetcher::Fetcher(std::shared_ptr<Storage> storage, Client& client)
    : storage_(std::move(storage)),
      client_(client),
      limit_(client.options().read_ahead_bytes) {}

Fetcher::~Fetcher() { Stop(); }

int64_t Fetcher::Add(std::vector<FileRange> ranges, const Need& need) {
  std::ranges::sort(ranges, [](const FileRange& a, const FileRange& b) {
    return std::tie(a.path, a.offset) < std::tie(b.path, b.offset);
  });
  int64_t bytes = 0;
  const Lock lock(mutex_);
  for (auto range = ranges.begin(); range != ranges.end();) {
    const FileRange& first = *range++;
    if (first.size == FileRange::kWholeFile) {
      Cover(first.path, 0, kFirstRequestBytes, need);
      Block& head = *BlockAt(first.path, 0);
      head.whole_file = true;
      CoverRestOfFile(head);
      continue;
    }
    int64_t end = first.offset + first.size;
    for (; range != ranges.end() && range->path == first.path &&
           range->size != FileRange::kWholeFile &&
           range->offset <= end + need.gap;
         ++range) {
      end = std::max(end, range->offset + range->size);
    }
    Cover(first.path, first.offset, end, need);
    bytes += end - first.offset;
  }
  StartSome();
  return bytes;
}

void Fetcher::Cover(const std::string& path, int64_t begin, int64_t end,
                    const Need& need) {
  while (begin < end) {
    BlockPtr block = BlockAt(path, begin);
    if (block == nullptr) {
      std::map<int64_t, BlockPtr>& blocks = files_[path];
      const auto next = blocks.upper_bound(begin);
      const int64_t hole =
          std::min(next != blocks.end() ? next->first : end, end) - begin;
      const int64_t requests = (hole - 1) / kMostRequestBytes + 1;
      block = std::make_shared<Block>(Block{path,
                                            begin,
                                            (hole - 1) / requests + 1,
                                            {need.from, added_++},
                                            need.until});
      blocks.emplace(begin, block);
      queue_.emplace(block->turn, block);
      expiring_.emplace(need.until, block);
      holds_blocks_ = true;
    }
    block->until = std::max(block->until, need.until);
    begin = block->offset + block->size;
  }
}

void Fetcher::CoverRestOfFile(const Block& first) {
  if (first.state != Block::kDone || !first.chunk.ok()) return;
  Cover(first.path, first.size, first.chunk->file_size,
        {first.turn.first, first.until});
}

Fetcher::BlockPtr Fetcher::BlockAt(const std::string& path,
                                   int64_t offset) const {
  const auto file = files_.find(path);
  if (file == files_.end()) return nullptr;
  const auto after = file->second.upper_bound(offset);
  if (after == file->second.begin()) return nullptr;
  const BlockPtr& block = std::prev(after)->second;
  return offset < block->offset + block->size ? block : nullptr;
}

void Fetcher::Release(int64_t time) {
  const Lock lock(mutex_);
  while (!expiring_.empty() && expiring_.begin()->first < time) {
    auto entry = expiring_.extract(expiring_.begin());
    Block& block = *entry.mapped();
    if (block.until >= time) {
      entry.key() = block.until;
      expiring_.insert(std::move(entry));
      continue;
    }
    block.released = true;
    bytes_ -= block.counted;
    queue_.erase(block.turn);
    const auto file = files_.find(block.path);
    file->second.erase(block.offset);
    if (file->second.empty()) files_.erase(file);
  }
  holds_blocks_ = !expiring_.empty();
  StartSome();
}

void Fetcher::RaiseLimit(int64_t bytes) {
  const Lock lock(mutex_);
  limit_ = std::max(limit_, bytes);
  StartSome();
}

void Fetcher::StartSome() {
  while (!queue_.empty() && running_ < client_.concurrency()) {
    const BlockPtr block = queue_.begin()->second;
    if (bytes_ + block->size > limit_ || !Start(block)) return;
  }
}

bool Fetcher::Start(const BlockPtr& block) {
  if (stop_.stop_requested()) return false;
  const absl::Status submitted = Guard([&] {
    pool_.Submit([this, block] { Run(*block); });
    return absl::OkStatus();
  });
  if (!submitted.ok()) return false;
  block->state = Block::kRunning;
  bytes_ += block->counted = block->size;
  ++running_;
  queue_.erase(block->turn);
  return true;
}

void Fetcher::Run(Block& block) {
  StorageScope scope(storage_, stop_.get_token());
  scope.background = true;
  absl::StatusOr<Chunk> chunk = Guard([&] {
    return FetchChunk(client_, block.path, block.offset, block.size);
  });
  const Lock lock(mutex_);
  block.chunk = std::move(chunk);
  block.state = Block::kDone;
  --running_;
  done_.notify_all();
  // What is not added for want of memory is read when it is needed.
  Guard([&] {
    if (!block.released) {
      bytes_ -= block.counted;
      bytes_ += block.counted = block.chunk.ok() ? block.chunk->size : 0;
      if (block.whole_file) CoverRestOfFile(block);
    }
    StartSome();
    return absl::OkStatus();
  }).IgnoreError();
}

absl::StatusOr<Chunk> Fetcher::Find(const std::string& path, int64_t offset,
                                    const std::stop_token& stop) {
  if (!holds_blocks_) return Chunk();
  Lock lock(mutex_);
  const BlockPtr block = BlockAt(path, offset);
  // What is needed now starts whatever the limits.
  if (block == nullptr || (block->state == Block::kQueued && !Start(block))) {
    return Chunk();
  }
  if (block->state == Block::kRunning) {
    const auto start = std::chrono::steady_clock::now();
    const bool done =
        done_.wait(lock, stop, [&] { return block->state == Block::kDone; });
    client_.AddWait(std::chrono::steady_clock::now() - start);
    if (!done) return absl::CancelledError("it was stopped");
  }
  return block->chunk;
}

}  // namespace shapeline::internal
