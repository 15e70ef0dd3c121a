#include "shapeline/pipeline/internal/cache/value_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <random>
#include <system_error>
#include <utility>

#include "absl/strings/str_format.h"
#include "shapeline/base/hash.h"
#include "shapeline/base/text.h"

namespace shapeline::internal {
namespace {

constexpr uint64_t kFormatVersion = 1;
constexpr uint64_t kKeysMagic = 0x45484341434c5300;  // "\0SLCACHE"
constexpr int64_t kChecksumBytes = sizeof(uint64_t);

struct KeysHeader {
  uint64_t magic = kKeysMagic;
  uint64_t version = kFormatVersion;
};

struct KeyRow {
  uint64_t slot;
  int64_t offset;
  int64_t bytes;
};

template <typename T>
std::string_view BytesOfObject(const T& object) {
  return {reinterpret_cast<const char*>(&object), sizeof(object)};
}

// With the key in it, a row that points to another value is found out too.
uint64_t ChecksumOf(const Hash128& key, std::string_view value) {
  return HashOf(key.low, key.high, value);
}

}  // namespace

// Where a call fails, errno says why.
class ValueStore::File {
 public:
  // Null if it cannot be opened.
  static FilePtr Open(const std::string& path, int flags) {
    const int descriptor =
        open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666);
    return descriptor < 0 ? nullptr : std::make_shared<File>(descriptor);
  }

  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(descriptor_); }

  // Returns how many bytes it read.
  int64_t Read(int64_t offset, void* out, int64_t bytes) const {
    int64_t done = 0;
    while (done < bytes) {
      const ssize_t got = pread(descriptor_, static_cast<char*>(out) + done,
                                bytes - done, offset + done);
      if (got == 0 || (got < 0 && errno != EINTR)) break;
      done += std::max<ssize_t>(got, 0);
    }
    return done;
  }

  bool Write(int64_t offset, std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t put =
          pwrite(descriptor_, bytes.data(), bytes.size(), offset);
      if (put < 0 && errno == EINTR) continue;
      if (put <= 0) return false;
      bytes.remove_prefix(put);
      offset += put;
    }
    return true;
  }

 private:
  int descriptor_;
};

ValueStore::ValueStore(std::filesystem::path folder)
    : folder_(std::move(folder)) {
  Refresh();
}

std::optional<std::string_view> ValueStore::Get(const Hash128& key,
                                                Tensor& buffer) {
  if (!Contains(key)) return std::nullopt;
  for (uint64_t slot = key.low; const auto place = Find(slot); ++slot) {
    const FilePtr file = ValuesOf(place->segment);
    const int64_t bytes = place->bytes;
    buffer.Reset(DType::kU8, {bytes});
    char* const data = reinterpret_cast<char*>(buffer.ref().data);
    if (file && file->Read(place->offset, data, bytes) == bytes) {
      const std::string_view value(data, bytes - kChecksumBytes);
      const uint64_t checksum = ChecksumOf(key, value);
      if (std::memcmp(data + value.size(), &checksum, kChecksumBytes) == 0) {
        return value;
      }
    }
    const std::lock_guard lock(mutex_);
    places_[slot].bytes = 0;
  }
  ++damaged_;
  return std::nullopt;
}

bool ValueStore::Contains(const Hash128& key) {
  uint64_t slot = key.low;
  if (Find(slot)) return true;
  RefreshIfDue();
  return Find(slot).has_value();
}

void ValueStore::Put(const Hash128& key, std::string value) {
  if (failed_ || std::ssize(value) > kMostValueBytes) return CountNotStored();
  const uint64_t checksum = ChecksumOf(key, value);
  value += BytesOfObject(checksum);
  if (Append(key.low, value)) {
    ++stored_;
    return;
  }
  const int error = errno;
  CountNotStored();
  if (failed_.exchange(true)) return;
  Warn(Cat("cannot write to ", Quote(folder_.string()), ": ",
           std::generic_category().message(error),
           "; what it lacks is computed each time"));
}

void ValueStore::Refresh() {
  const std::lock_guard lock(refreshing_);
  ReadFolder();
}

void ValueStore::AddTo(Report& report, const std::string& stage) const {
  const auto count = [&](const char* what, int64_t total) {
    if (total > 0) report.counts.push_back({stage, what, total});
  };
  count("values stored in the cache folder", stored_);
  count("values not stored in the cache folder", not_stored_);
  count("damaged values in the cache folder", damaged_);
  const std::shared_lock lock(mutex_);
  for (const std::string& warning : warnings_) {
    report.warnings.push_back(Cat(stage, ": ", warning));
  }
}

// Moves `slot` past those that were found damaged.
std::optional<ValueStore::Place> ValueStore::Find(uint64_t& slot) const {
  const std::shared_lock lock(mutex_);
  for (;; ++slot) {
    const auto found = places_.find(slot);
    if (found == places_.end()) return std::nullopt;
    if (found->second.bytes > 0) return found->second;
  }
}

// Requires `mutex_`.
void ValueStore::Insert(uint64_t slot, const Place& place) {
  while (!places_.try_emplace(slot, place).second) ++slot;
}

uint32_t ValueStore::AddSegment(std::string stem) {
  const std::lock_guard lock(mutex_);
  segments_.push_back({std::move(stem)});
  return segments_.size() - 1;
}

ValueStore::FilePtr ValueStore::ValuesOf(uint32_t segment) {
  // Many ranks and runs leave more segments than a process may have open.
  constexpr size_t kMostOpen = 128;
  std::shared_lock reading(mutex_);
  if (segments_[segment].values) return segments_[segment].values;
  const std::string path = segments_[segment].stem + ".values";
  reading.unlock();
  FilePtr file = File::Open(path, O_RDONLY);
  const std::lock_guard lock(mutex_);
  if (!file || segments_[segment].values) return file;
  if (open_segments_.size() == kMostOpen) {
    segments_[open_segments_.front()].values = nullptr;
    open_segments_.pop_front();
  }
  open_segments_.push_back(segment);
  return segments_[segment].values = std::move(file);
}

void ValueStore::Warn(const std::string& warning) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(warning);
}

void ValueStore::RefreshIfDue() {
  if (Clock::now() < next_refresh_.load()) return;
  const std::unique_lock lock(refreshing_, std::try_to_lock);
  if (lock) ReadFolder();
}

// Requires `refreshing_`.
void ValueStore::ReadFolder() {
  const Clock::time_point start = Clock::now();
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder_, error);
       !error && entry != end(entry); entry.increment(error)) {
    const std::filesystem::path& path = entry->path();
    if (path.extension() != ".keys") continue;
    const auto [known, added] =
        progress_.try_emplace((folder_ / path.stem()).string());
    if (added) known->second.segment = AddSegment(known->first);
    if (known->second.bytes_read >= 0) ReadKeys(path, known->second);
  }
  // So looking takes a small share of one thread, however slow the folder is.
  constexpr int kPause = 10;
  constexpr Clock::duration kLongestPause = std::chrono::seconds(5);
  const Clock::time_point now = Clock::now();
  next_refresh_ = now + std::min(kPause * (now - start), kLongestPause);
}

void ValueStore::ReadKeys(const std::filesystem::path& path,
                          Progress& progress) {
  // Only opening it anew shows what another host of an NFS folder has added.
  const FilePtr file = File::Open(path, O_RDONLY);
  if (!file) return;
  if (progress.bytes_read == 0) {
    KeysHeader header;
    if (file->Read(0, &header, sizeof(header)) != sizeof(header) ||
        header.magic != kKeysMagic) {
      return;
    }
    if (header.version != kFormatVersion) {
      progress.bytes_read = -1;
      return Warn(Cat(Quote(folder_.string()), " has files of format version ",
                      header.version, ", which this release does not use"));
    }
    progress.bytes_read = sizeof(header);
  }
  constexpr int64_t kRowBytes = sizeof(KeyRow);
  constexpr int64_t kRowsAtOnce = 1024;
  std::vector<KeyRow> rows;
  do {
    rows.resize(kRowsAtOnce);
    // A row that is still being written is read next time.
    rows.resize(
        file->Read(progress.bytes_read, rows.data(), kRowsAtOnce * kRowBytes) /
        kRowBytes);
    progress.bytes_read += std::ssize(rows) * kRowBytes;
    const std::lock_guard lock(mutex_);
    for (const auto& [slot, offset, bytes] : rows) {
      if (bytes < kChecksumBytes || bytes > kMostValueBytes + kChecksumBytes) {
        continue;
      }
      Insert(slot, {offset, static_cast<uint32_t>(bytes), progress.segment});
    }
  } while (std::ssize(rows) == kRowsAtOnce);
}

// Requires `writing_`.
bool ValueStore::StartSegment() {
  std::random_device random;
  const std::string stem =
      folder_ / absl::StrFormat("%08x%08x", random(), random());
  {
    const std::lock_guard lock(refreshing_);
    writer_.segment = AddSegment(stem);
    progress_[stem] = {writer_.segment, -1};
  }
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  errno = error.value();
  if (error) return false;
  constexpr int kCreate = O_WRONLY | O_CREAT | O_EXCL;
  writer_.values = File::Open(stem + ".values", kCreate);
  if (!writer_.values) return false;
  FilePtr keys = File::Open(stem + ".keys", kCreate);
  if (!keys || !keys->Write(0, BytesOfObject(KeysHeader()))) return false;
  writer_.keys = std::move(keys);
  writer_.keys_end = sizeof(KeysHeader);
  return true;
}

bool ValueStore::Append(uint64_t slot, std::string_view entry) {
  const std::lock_guard lock(writing_);
  // The child of a fork() leaves its parent's segment to its parent.
  if (writer_.process.forked()) writer_ = {};
  if (!writer_.keys && !StartSegment()) return false;
  const KeyRow row = {slot, writer_.values_end, std::ssize(entry)};
  // The value goes first, so a killed process leaves no row without one.
  if (!writer_.values->Write(row.offset, entry) ||
      !writer_.keys->Write(writer_.keys_end, BytesOfObject(row))) {
    return false;
  }
  writer_.values_end += row.bytes;
  writer_.keys_end += sizeof(row);
  const std::lock_guard inserting(mutex_);
  Insert(slot, {row.offset, static_cast<uint32_t>(row.bytes), writer_.segment});
  return true;
}

}  // namespace shapeline::internal
