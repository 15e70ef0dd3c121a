#pragma once

#include <any>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <utility>

#include "absl/status/status.h"
#include "shapeline/base/errors.h"

namespace shapeline::internal {

class Client;
class Fetcher;
class Storage;

// Gives this thread a loader's storage, for as long as it lives. Files are
// opened deep within codecs' callbacks and users' functions, where no argument
// could carry it.
class StorageScope {
 public:
  // With a `fetcher`, reads take what that has fetched ahead.
  explicit StorageScope(std::shared_ptr<Storage> storage,
                        std::stop_token stop = {}, Fetcher* fetcher = nullptr)
      : storage_(std::move(storage)),
        stop_(std::move(stop)),
        fetcher_(fetcher),
        outer_(std::exchange(Innermost(), this)) {}
  StorageScope(const StorageScope&) = delete;
  StorageScope& operator=(const StorageScope&) = delete;
  ~StorageScope() { Innermost() = outer_; }

  // Null outside a loader.
  static StorageScope* Current() { return Innermost(); }

  const std::shared_ptr<Storage>& storage() const { return storage_; }
  const std::stop_token& stop() const { return stop_; }
  Fetcher* fetcher() const { return fetcher_; }

  // What this thread has done here. They change behind a const scope's back.
  mutable int64_t opens = 0;
  mutable int64_t requests = 0;
  // The last failure of storage itself, which a codec might take for the end of
  // its file or for damage.
  mutable absl::Status failure;
  // For Storage: its client, and where this thread last looked in an archive.
  mutable std::shared_ptr<Client> client;
  mutable std::any bookmark;
  // Whether nobody waits for this thread's requests yet.
  bool background = false;

 private:
  static StorageScope*& Innermost();

  std::shared_ptr<Storage> storage_;
  std::stop_token stop_;
  Fetcher* fetcher_;
  StorageScope* outer_;
};

// Returns `error`, which the current scope remembers if it is fatal.
inline absl::Status NoteFailure(absl::Status error) {
  const StorageScope* const scope = StorageScope::Current();
  if (scope != nullptr && IsFatal(error)) scope->failure = error;
  return error;
}

// Returns `read()`, unless storage itself failed meanwhile.
template <typename Read>
auto OrStorageFailure(const Read& read) -> decltype(read()) {
  const StorageScope* const scope = StorageScope::Current();
  if (scope == nullptr) return read();
  scope->failure = absl::OkStatus();
  auto result = read();
  if (scope->failure.ok()) return result;
  return scope->failure;
}

}  // namespace shapeline::internal
