#include "shapeline/storage/internal/requests/client.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <random>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "shapeline/base/errors.h"
#include "shapeline/base/hash.h"
#include "shapeline/base/url.h"
#include "shapeline/storage/http.h"
#include "shapeline/storage/internal/requests/scope.h"
#include "shapeline/storage/s3.h"

namespace shapeline::internal {
namespace {

bool IsRemote(std::string_view path) { return !SchemeOf(path).empty(); }

// The built-in ones are shared by all loaders, and so are their connections.
absl::StatusOr<FileSystem*> FileSystemFor(const StorageOptions& options,
                                          const std::string& path) {
  const std::string scheme = absl::AsciiStrToLower(std::string(SchemeOf(path)));
  const auto own = options.file_systems.find(scheme);
  if (own != options.file_systems.end() && own->second != nullptr) {
    return own->second.get();
  }
  static const auto* const local = new auto(LocalFileSystem());
  if (scheme.empty()) return local->get();
  static const auto* const http = new auto(HttpFileSystem());
  if (scheme == "http" || scheme == "https") return http->get();
  static const auto* const s3 = new auto(S3FileSystem());
  if (scheme == "s3") return s3->get();
  return Invalid("there is no file system for ", scheme,
                 ":// paths; use http, https or s3, or mount it as a folder, "
                 "or give one in `storage.file_systems`");
}

// Random, so that the threads and ranks which failed together part. Returns
// false if it was stopped.
bool BackOff(int failures, const std::stop_token& stop) {
  const int64_t most = std::min(20 << std::min(failures, 10), 10'000);
  std::random_device device;
  const std::chrono::milliseconds wait(
      std::uniform_int_distribution(most / 2, most)(device));
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, wait,
                                         [] { return false; });
  return !stop.stop_requested();
}

}  // namespace

StorageScope*& StorageScope::Innermost() {
  thread_local StorageScope* scope = nullptr;
  return scope;
}

Client::Client(StorageOptions options)
    : options_(std::move(options)), catalog_(Catalog::For(options_)) {
  if (!options_.disk_cache.empty()) {
    disk_cache_.emplace(options_.disk_cache, options_.disk_cache_bytes);
  }
}

absl::StatusOr<int64_t> Client::Request(Call call, const std::string& path,
                                        Attempt attempt) {
  using Clock = std::chrono::steady_clock;
  const absl::StatusOr<FileSystem*> system = FileSystemFor(options_, path);
  if (!system.ok()) return NoteFailure(MarkFatal(system.status()));
  if (path.find('\0') != std::string::npos) {
    return absl::NotFoundError("the path has a zero byte");
  }
  const bool remote = IsRemote(path);
  const std::string url = remote ? catalog_->WithSecrets(path) : "";
  const StorageScope* const scope = StorageScope::Current();
  static const std::stop_token never;
  const std::stop_token& stop = scope != nullptr ? scope->stop() : never;
  const bool waits = scope == nullptr || !scope->background;
  Tally& tally = OwnTally();
  for (int failures = 0;; ++failures) {
    const Clock::time_point start = Clock::now();
    const absl::StatusOr<int64_t> got =
        Guard([&] { return attempt(**system, remote ? url : path, stop); });
    const Clock::duration took = Clock::now() - start;
    const int64_t bytes = got.value_or(0);
    ++tally.requests;
    tally.bytes += bytes;
    if (scope != nullptr) ++scope->requests;
    if (waits) AddWait(took);
    // Even from memory, a byte takes up to a nanosecond.
    if (remote || call != Call::kList) {
      NoteLatency(took - std::chrono::nanoseconds(bytes), remote);
    }
    if (got.ok()) return bytes;

    const absl::Status& error = got.status();
    if (!absl::IsUnavailable(error) && !absl::IsDeadlineExceeded(error)) {
      // A local file that cannot be read is bad in every run. A server that
      // refuses us says nothing about the file.
      const bool fatal =
          ExceptionOf(error) || (remote && !absl::IsNotFound(error));
      return NoteFailure(fatal ? MarkFatal(error) : error);
    }
    if (failures >= options_.retries) {
      return NoteFailure(
          CausedBy({error.code(), Cat(error.message(), "; gave up after ",
                                      CountOf(failures + 1, "try", "tries"))},
                   error));
    }
    ++tally.retries;
    const bool go_on = BackOff(failures, stop);
    if (waits) AddWait(Clock::now() - start - took);
    if (!go_on) return NoteFailure(absl::CancelledError("it was stopped"));
  }
}

void Client::NoteLatency(std::chrono::nanoseconds latency, bool remote) {
  constexpr auto kRelaxed = std::memory_order_relaxed;
  const bool slow = remote || latency > std::chrono::microseconds(400);
  // A share ignores the odd call during which the thread lost its CPU.
  const int64_t share = slow_share_.load(kRelaxed);
  if (!slow && share == 0) return;
  slow_share_.store(remote ? 1000 : (7 * share + (slow ? 1000 : 0)) / 8,
                    kRelaxed);
  if (!slow) return;
  const int64_t mean = slow_latency_.load(kRelaxed);
  slow_latency_.store(
      mean == 0 ? latency.count() : (7 * mean + latency.count()) / 8, kRelaxed);
}

bool Client::slow() const {
  return slow_share_.load(std::memory_order_relaxed) > 300;
}

int Client::concurrency() const {
  // By Little's law, enough for 40,000 requests a second.
  return static_cast<int>(
      std::clamp<int64_t>(slow_latency_ / 25'000, 8, kMostRequests));
}

StorageCounts Client::counts() const {
  StorageCounts sum;
  for (const Tally& tally : tallies_) {
    sum.requests += tally.requests;
    sum.bytes += tally.bytes;
    sum.retries += tally.retries;
    sum.waited_seconds += static_cast<double>(tally.waited) * 1e-9;
  }
  return sum;
}

Client::Tally& Client::OwnTally() {
  static std::atomic<size_t> threads = 0;
  thread_local const size_t thread = threads++;
  return tallies_[thread % tallies_.size()];
}

bool Client::Remembers(const std::string& path) const {
  return options_.listing_cache || IsRemote(path);
}

absl::StatusOr<FileState> Client::Stat(const std::string& path) {
  const bool remembers = Remembers(path);
  if (const auto known = remembers ? catalog_->FindState(path) : std::nullopt) {
    return *known;
  }
  FileInfo info;
  const auto ask = [&](FileSystem& system, const std::string& url,
                       const std::stop_token& stop) -> absl::StatusOr<int64_t> {
    SL_ASSIGN_OR_RETURN(info, system.Stat(url, stop));
    if (info.type != FileType::kFile || info.size >= 0) return 0;
    return Invalid("its file system did not give its size");
  };
  SL_RETURN_IF_ERROR(Request(Call::kStat, path, ask).status());
  const FileState state = FileState::Of(info);
  return remembers ? catalog_->AddState(path, state) : state;
}

absl::StatusOr<Catalog::ListingPtr> Client::List(const std::string& folder) {
  if (Catalog::ListingPtr known = catalog_->FindListing(folder)) return known;
  auto listing = std::make_shared<FolderListing>();
  const auto ask = [&](FileSystem& system, const std::string& url,
                       const std::stop_token& stop) -> absl::StatusOr<int64_t> {
    SL_ASSIGN_OR_RETURN(*listing, system.List(url, stop));
    return 0;
  };
  SL_RETURN_IF_ERROR(Request(Call::kList, folder, ask).status());
  if (options_.listing_cache) catalog_->AddListing(folder, listing);
  if (!Remembers(folder)) return listing;
  for (const auto& [name, info] : listing->entries) {
    if (info.type == FileType::kFile && info.size >= 0 &&
        !info.version.empty()) {
      catalog_->AddState(folder + name, FileState::Of(info));
    }
  }
  return listing;
}

absl::StatusOr<int64_t> Client::Read(File& file, int64_t offset,
                                     absl::Span<std::byte> out) {
  if (!disk_cache_ || !IsRemote(file.path)) return Fetch(file, offset, out);
  SL_ASSIGN_OR_RETURN(const FileState state, Stat(file.path));
  if (state.type != FileType::kFile || state.version == 0) {
    return Fetch(file, offset, out);
  }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): checked above.
  return FetchThroughCache(*disk_cache_, file, state, offset, out);
}

absl::StatusOr<int64_t> Client::Fetch(File& file, int64_t offset,
                                      absl::Span<std::byte> out) {
  int64_t done = 0;
  while (done < std::ssize(out) &&
         (file.size < 0 || offset + done < file.size)) {
    const absl::Span<std::byte> rest = out.subspan(
        done, file.size < 0 ? out.size() : file.size - offset - done);
    ReadResult result;
    const auto ask =
        [&](FileSystem& system, const std::string& url,
            const std::stop_token& stop) -> absl::StatusOr<int64_t> {
      std::unique_ptr<RandomAccessFile> handle = std::move(file.handle);
      if (handle == nullptr) {
        SL_ASSIGN_OR_RETURN(handle, system.Open(url));
      }
      SL_ASSIGN_OR_RETURN(result, handle->Read(offset + done, rest, stop));
      if (result.bytes < 0 || result.bytes > std::ssize(rest)) {
        return Invalid("its file system gave a wrong number of bytes");
      }
      file.handle = std::move(handle);
      return result.bytes;
    };
    SL_RETURN_IF_ERROR(Request(Call::kRead, file.path, ask).status());
    SL_RETURN_IF_ERROR(NoteInfo(file, result.info));
    if (result.bytes == 0) break;
    done += result.bytes;
  }
  return done;
}

absl::Status Client::NoteInfo(File& file, const std::optional<FileInfo>& info) {
  if (!info || info->size < 0) {
    if (file.size >= 0) return absl::OkStatus();
    SL_ASSIGN_OR_RETURN(const FileState state, Stat(file.path));
    file.size = std::max<int64_t>(state.size, 0);
    return absl::OkStatus();
  }
  if (file.size < 0) file.size = info->size;
  if (!IsRemote(file.path)) return absl::OkStatus();
  const FileState now = FileState::Of(*info);
  const FileState first = catalog_->AddState(file.path, now);
  if (now.size == first.size && (now.version == first.version ||
                                 now.version == 0 || first.version == 0)) {
    return absl::OkStatus();
  }
  return NoteFailure(MarkFatal(absl::FailedPreconditionError(
      Cat(Quote(file.path),
          " has changed since this run first saw it; start the run again"))));
}

absl::StatusOr<int64_t> Client::FetchThroughCache(DiskCache& cache, File& file,
                                                  const FileState& state,
                                                  int64_t offset,
                                                  absl::Span<std::byte> out) {
  constexpr int64_t kBlock = DiskCache::kBlockBytes;
  file.size = state.size;
  const int64_t end = std::min(offset + std::ssize(out), state.size);
  if (offset >= end) return 0;
  const int64_t first = offset / kBlock * kBlock;
  std::vector<std::byte> bytes(
      std::min((end + kBlock - 1) / kBlock * kBlock, state.size) - first);
  const absl::Span<std::byte> blocks = absl::MakeSpan(bytes);
  const auto key = [&](int64_t at) {
    return HashOf(file.path, state.size, state.version, first + at);
  };
  // One request takes all from the first missing block to the last.
  int64_t missing = std::ssize(bytes);
  int64_t missing_end = 0;
  for (int64_t at = 0; at < std::ssize(bytes); at += kBlock) {
    if (cache.Read(key(at), blocks.subspan(at, kBlock))) continue;
    missing = std::min(missing, at);
    missing_end = std::min(at + kBlock, std::ssize(bytes));
  }
  if (missing < missing_end) {
    SL_ASSIGN_OR_RETURN(const int64_t got,
                        Fetch(file, first + missing,
                              blocks.subspan(missing, missing_end - missing)));
    if (got < missing_end - missing) {
      return NoteFailure(
          MarkFatal(BadData("it is shorter than its file system says")));
    }
  }
  for (int64_t at = missing; at < missing_end; at += kBlock) {
    cache.Write(key(at), blocks.subspan(at, kBlock));
  }
  std::copy_n(bytes.begin() + (offset - first), end - offset, out.begin());
  return end - offset;
}

}  // namespace shapeline::internal
