// A small corpus, and file systems that show what a loader asks of them.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "shapeline/io/decode_audio.h"
#include "shapeline/io/list_files.h"
#include "shapeline/io/read_shards.h"
#include "shapeline/io/read_text.h"
#include "shapeline/storage/file_system.h"
#include "tests/data_test_util.h"

namespace shapeline::testing {

using Members = std::vector<std::pair<std::string, std::string>>;

// A WAV of `samples` to twice that, and its transcript, for each number.
inline Members Utterances(int first, int count, int samples = 200) {
  const TempFolder folder;
  Members members;
  for (int i = first; i < first + count; ++i) {
    const std::string stem = std::to_string(100000 + i).substr(1);
    folder.WriteWav("a.wav", Tone(100 + i, samples + i * 7919 % samples));
    members.emplace_back(stem + ".txt", "utterance " + stem);
    members.emplace_back(stem + ".wav", folder.Read("a.wav"));
  }
  return members;
}

inline void WriteLoose(const TempFolder& folder, const std::string& prefix,
                       const Members& members) {
  for (const auto& [name, bytes] : members) folder.Write(prefix + name, bytes);
}

// They are named train-0.tar and so on. Returns their size.
inline int64_t WriteShards(const TempFolder& folder, int shards, int each,
                           int samples = 200) {
  int64_t size = 0;
  for (int i = 0; i < shards; ++i) {
    const std::string bytes = TarBytes(Utterances(i * each, each, samples));
    folder.Write("train-" + std::to_string(i) + ".tar", bytes);
    size += std::ssize(bytes);
  }
  return size;
}

inline Dataset Clips(const std::string& pattern) {
  return ListFiles(pattern, {.field = "audio"})
      .Map("audio", DecodeAudio({.rate = 16000}));
}

inline Dataset Speech(const std::string& shards) {
  return ReadShards(shards,
                    {.fields = {{"audio", {"flac", "wav"}}, {"text", {"txt"}}}})
      .Map("audio", DecodeAudio({.rate = 16000}))
      .Map("text", ReadText());
}

// Local files, through a hook that sees every call and may fail or delay it.
class WatchedFiles final : public FileSystem {
 public:
  enum class Kind : uint8_t { kStat, kList, kRead };
  struct Call {
    Kind kind;
    std::string path;
    int64_t offset = 0;
    int64_t bytes = 0;  // That a read gave.
  };
  using Hook = std::function<absl::Status(const Call&)>;

  // "far:///a/b" is the local "/a/b".
  static std::string Far(const std::string& path) { return "far://" + path; }

  explicit WatchedFiles(Hook hook = {}) : hook_(std::move(hook)) {}

  // Those since it was last asked.
  std::vector<Call> TakeCalls(Kind kind) {
    const std::lock_guard lock(mutex_);
    std::vector<Call> calls = std::exchange(calls_, {});
    std::erase_if(calls, [&](const Call& call) { return call.kind != kind; });
    return calls;
  }
  int most_at_once() const { return most_at_once_; }

  absl::StatusOr<std::unique_ptr<RandomAccessFile>> Open(
      const std::string& path) override {
    auto file = local_->Open(Local(path));
    if (!file.ok()) return file;
    return std::make_unique<File>(*this, path, *std::move(file));
  }
  absl::StatusOr<FileInfo> Stat(const std::string& path,
                                const std::stop_token& stop) override {
    if (absl::Status s = Watch({Kind::kStat, path}); !s.ok()) return s;
    return local_->Stat(Local(path), stop);
  }
  absl::StatusOr<FolderListing> List(const std::string& folder,
                                     const std::stop_token& stop) override {
    if (absl::Status s = Watch({Kind::kList, folder}); !s.ok()) return s;
    return local_->List(Local(folder), stop);
  }

 private:
  struct File final : RandomAccessFile {
    File(WatchedFiles& owner, std::string path,
         std::unique_ptr<RandomAccessFile> file)
        : owner(owner), path(std::move(path)), file(std::move(file)) {}

    absl::StatusOr<ReadResult> Read(int64_t offset, absl::Span<std::byte> out,
                                    const std::stop_token& stop) override {
      auto result = file->Read(offset, out, stop);
      absl::Status status = owner.Watch(
          {Kind::kRead, path, offset, result.ok() ? result->bytes : 0});
      if (!status.ok()) return status;
      return result;
    }

    WatchedFiles& owner;
    std::string path;
    std::unique_ptr<RandomAccessFile> file;
  };

  static std::string Local(const std::string& path) {
    return path.starts_with("far://") ? path.substr(6) : path;
  }

  absl::Status Watch(const Call& call) {
    std::unique_lock lock(mutex_);
    calls_.push_back(call);
    most_at_once_ = std::max<int>(most_at_once_, ++at_once_);
    lock.unlock();
    absl::Status status = hook_ ? hook_(call) : absl::OkStatus();
    lock.lock();
    --at_once_;
    return status;
  }

  std::shared_ptr<FileSystem> local_ = LocalFileSystem();
  Hook hook_;
  std::mutex mutex_;
  std::vector<Call> calls_;
  int at_once_ = 0;
  std::atomic<int> most_at_once_ = 0;
};

inline WatchedFiles::Hook Delay(int milliseconds) {
  return [milliseconds](const WatchedFiles::Call&) {
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
    return absl::OkStatus();
  };
}

// For local and "far" paths alike.
inline LoaderOptions Through(const std::shared_ptr<WatchedFiles>& files,
                             LoaderOptions options = {}) {
  options.storage.file_systems = {{"", files}, {"far", files}};
  return options;
}

inline int64_t BytesRead(const std::vector<WatchedFiles::Call>& calls) {
  int64_t bytes = 0;
  for (const WatchedFiles::Call& call : calls) bytes += call.bytes;
  return bytes;
}

}  // namespace shapeline::testing
