#include "shapeline/io/shard_index.h"

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <utility>

#include "shapeline/base/cpu_count.h"
#include "shapeline/base/url.h"
#include "shapeline/io/internal/facts/read_facts.h"
#include "shapeline/io/internal/file_errors.h"
#include "shapeline/storage/internal/archive/sidecar.h"
#include "shapeline/storage/internal/glob.h"
#include "shapeline/storage/internal/parallel.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline {
namespace internal {
namespace {

constexpr int kMostIndexingThreads = 32;

class ShardIndexer {
 public:
  explicit ShardIndexer(const WriteShardIndexOptions& options)
      : options_(options),
        pool_(options.threads > 0 ? options.threads : AvailableCpus()) {}

  absl::Status Write(ShardIndexReport& index) {
    SL_ASSIGN_OR_RETURN(const Catalog::ArchivePtr archive,
                        Storage::Current().OpenArchive(index.shard));
    if (archive == nullptr)
      return Invalid(Quote(index.shard), " is not a file");
    if (archive->in_memory()) {
      return BadData(
          "the archive ", Quote(index.shard),
          " is compressed, so it is read whole, and a sidecar would "
          "save nothing; unpack it with `gzip -d`, and index the tar file");
    }
    std::vector<Member> members;
    for (MemberTable::Cursor cursor(archive->members()); cursor.Next();) {
      members.push_back(cursor.member());
    }
    SL_RETURN_IF_ERROR(AddAllFacts(members, index));
    SL_ASSIGN_OR_RETURN(const MemberTable table,
                        MemberTable::Of(std::move(members)));
    std::error_code ignored;  // Writing will say what is wrong.
    std::filesystem::create_directories(
        std::filesystem::path(index.sidecar).parent_path(), ignored);
    return WriteSidecar(index.sidecar, table, archive->state().size);
  }

 private:
  absl::Status AddAllFacts(std::vector<Member>& members,
                           ShardIndexReport& index) {
    std::ranges::sort(members, {}, &Member::offset);
    std::vector<absl::Status> errors(members.size());
    const auto add = [&](int, int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        errors[i] = Guard([&] { return AddFacts(members[i], index); });
        if (!errors[i].ok()) return false;
      }
      return true;
    };
    ForEachRunOnStorage(pool_, options_.threads == 1 ? 1 : kMostIndexingThreads,
                        std::ssize(members), add);
    const auto error = std::ranges::find(errors, false, &absl::Status::ok);
    return error != errors.end() ? *error : absl::OkStatus();
  }

  absl::Status AddFacts(Member& member, ShardIndexReport& index) {
    if (member.kind == Member::kSpecial) return absl::OkStatus();
    // The facts of "a.txt.gz" are those of the "a.txt" that it serves as.
    std::string path = Cat(index.shard, '/', member.name);
    if (path.ends_with(".gz")) path.resize(path.size() - 3);
    absl::StatusOr<std::optional<HeaderFacts>> read =
        NamingFile(path, [&] { return ReadFacts(path); });
    if (IsFatal(read.status())) return read.status();
    HeaderFacts facts;
    if (auto found = std::move(read).value_or(std::nullopt)) {
      facts = *std::move(found);
      auto* kept = std::get_if<TextFacts>(&facts.content);
      if (kept != nullptr && kept->text &&
          (options_.text_bytes == 0 ||
           std::ssize(*kept->text) > options_.text_bytes)) {
        kept->text.reset();
      }
      member.facts = EncodeFacts(facts, member.size);
    }
    Count(member.name, facts, index);
    return absl::OkStatus();
  }

  void Count(const std::string& name, const HeaderFacts& facts,
             ShardIndexReport& index) {
    const std::lock_guard lock(counting_);
    if (std::holds_alternative<AudioFacts>(facts.content)) {
      ++index.audio;
    } else if (std::holds_alternative<ImageHeader>(facts.content)) {
      ++index.images;
    } else if (std::holds_alternative<ArrayFacts>(facts.content)) {
      ++index.arrays;
    } else if (const auto* kept = std::get_if<TextFacts>(&facts.content)) {
      ++index.texts;
      index.kept_texts += kept->text ? 1 : 0;
    } else if (index.others++ == 0 || name < index.first_other) {
      index.first_other = name;
    }
  }

  const WriteShardIndexOptions& options_;
  ThreadPool pool_;
  std::mutex counting_;
};

// `name` is the shard's path below the pattern's fixed folders.
absl::StatusOr<std::string> SidecarPath(const std::string& shard,
                                        const std::string& name,
                                        const std::string& out) {
  if (out.empty() && SchemeOf(shard).empty())
    return Cat(shard, kSidecarExtension);
  if (out.empty()) {
    return Invalid("a sidecar cannot be written beside ", Quote(shard),
                   "; give a local folder as `out`, and upload what it gets");
  }
  // A server's listing chooses the names.
  const std::filesystem::path below = Cat(name, kSidecarExtension);
  if (below.is_absolute() || std::ranges::count(below, "..") > 0) {
    return Invalid("the sidecar of ", Quote(shard), " would lie outside ",
                   Quote(out));
  }
  return (out / below).string();
}

absl::StatusOr<std::vector<ShardIndexReport>> IndexShards(
    const std::string& pattern, const WriteShardIndexOptions& options) {
  if (pattern.empty()) return Invalid("the pattern is empty");
  if (options.text_bytes < 0 || options.text_bytes > kMostKeptTextBytes) {
    return Invalid("`text_bytes` must be from 0 to ", kMostKeptTextBytes);
  }
  if (options.threads < 0) return Invalid("`threads` cannot be negative");
  if (!SchemeOf(options.out).empty())
    return Invalid("`out` must be a local folder");
  // A shared listing could be older than the archives.
  StorageOptions storage = options.storage;
  storage.listing_cache.reset();
  const auto new_storage = [&] {
    auto made = std::make_shared<Storage>(storage);
    made->IgnoreSidecars();
    return made;
  };
  const StorageScope listing_scope(new_storage());
  SL_ASSIGN_OR_RETURN(const Listing listing,
                      Glob(pattern, ArchiveExtensions()));
  ShardIndexer indexer(options);
  std::vector<ShardIndexReport> written;
  for (const std::string& name : listing.paths) {
    // So that one archive's directory is in memory at a time.
    const StorageScope scope(new_storage());
    scope.storage()->HideSecrets(pattern);
    ShardIndexReport& index = written.emplace_back();
    index.shard = listing.prefix + name;
    SL_ASSIGN_OR_RETURN(index.sidecar,
                        SidecarPath(index.shard, name, options.out));
    SL_RETURN_IF_ERROR(indexer.Write(index));
    if (options.progress) options.progress(index);
  }
  return written;
}

}  // namespace
}  // namespace internal

absl::StatusOr<std::vector<ShardIndexReport>> WriteShardIndex(
    const std::string& pattern, const WriteShardIndexOptions& options) {
  return internal::Guard(
      [&] { return internal::IndexShards(pattern, options); });
}

}  // namespace shapeline
