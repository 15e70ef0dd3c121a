#include "shapeline/io/read_tokens.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "shapeline/base/hash.h"
#include "shapeline/io/internal/array/token_index.h"
#include "shapeline/io/internal/file_errors.h"
#include "shapeline/pipeline/internal/interface/sources.h"
#include "shapeline/storage/internal/byte_source.h"
#include "shapeline/storage/internal/glob.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline {
namespace internal {
namespace {

struct TokenFile {
  std::string bin;
  TokenIndex index;
};

struct TokenFiles final : Provenance {
  struct Place {
    const TokenFile& file;
    int64_t record;  // Within the file.
    Interval tokens;
  };

  Place Find(int64_t id) const {
    const auto [piece, record] = records.Find(id);
    const TokenFile& file = files[piece];
    const std::vector<int64_t>& starts = file.index.starts;
    return {file, record, {starts[record], starts[record + 1]}};
  }

  void ListFiles(Scratch&, const Visit& visit, Interval interval,
                 FileList& list) const override {
    const auto [file, record, tokens] = Find(visit.id);
    list.files.push_back(file.bin);
    if (list.reads == nullptr) return;
    const int64_t width = file.index.type.bytes;
    const int64_t length = tokens.end - tokens.begin;
    const int64_t begin = std::clamp<int64_t>(interval.begin, 0, length);
    const int64_t end = std::clamp(interval.end, begin, length);
    if (end == begin) return;
    list.reads->push_back(
        {file.bin, (tokens.begin + begin) * width, (end - begin) * width});
  }

  std::vector<TokenFile> files;
  Offsets records;
};

// One thread's open .bin files. All token columns share it, so that a Mix of
// many corpora holds no more descriptors than one does.
class TokenReader {
 public:
  static TokenReader& Of(Scratch& scratch) {
    return scratch.State<TokenReader>(&kMostOpen);
  }

  absl::Status Read(const TokenFile& file, int64_t first, int64_t count,
                    std::byte* out) {
    SL_RETURN_IF_ERROR(MoveToFront(file));
    const int64_t width = file.index.type.bytes;
    absl::Status read =
        open_.front().bytes->ReadExactly(first * width, out, count * width);
    if (!read.ok()) open_.erase(open_.begin());
    return read;
  }

  std::vector<std::byte> unconverted;

 private:
  static constexpr size_t kMostOpen = 4;

  struct Entry {
    const TokenFile* file;
    std::unique_ptr<ByteSource> bytes;
  };

  absl::Status MoveToFront(const TokenFile& file) {
    const auto found = std::ranges::find(open_, &file, &Entry::file);
    if (found != open_.end()) {
      std::rotate(open_.begin(), found, found + 1);
      return absl::OkStatus();
    }
    if (open_.size() == kMostOpen) open_.pop_back();
    SL_ASSIGN_OR_RETURN(std::unique_ptr<ByteSource> bytes, OpenFile(file.bin));
    if (bytes->size() != file.index.bin_bytes()) {
      return BadData("the file has changed since it was indexed: expected ",
                     file.index.bin_bytes(), " bytes, but found ",
                     bytes->size());
    }
    open_.insert(open_.begin(), {&file, std::move(bytes)});
    return absl::OkStatus();
  }

  std::vector<Entry> open_;  // The last one used comes first.
};

class TokenColumn final : public Column {
 public:
  TokenColumn(const std::shared_ptr<const TokenFiles>& files, FieldSpec field,
              TokenRecord record)
      : Column(field.dtype, files),
        files_(*files),
        field_(std::move(field)),
        stored_as_is_(StoredType::Of(field_.dtype)),
        record_(record) {}

  absl::StatusOr<Shape> Extents(Scratch&, const Visit& visit) const override {
    const Interval tokens = files_.Find(visit.id).tokens;
    return Shape{tokens.end - tokens.begin};
  }

  absl::Status Fill(Scratch& scratch, const Visit& visit, const Window& window,
                    const MutableTensorRef& out) const override {
    if (window.extents[0] == 0) return absl::OkStatus();
    const TokenFiles::Place place = files_.Find(visit.id);
    if (scratch.file_log() != nullptr) scratch.file_log()->Add(place.file.bin);
    const MutableTensorRef tokens = {dtype(), out.data, window.extents};
    absl::Status read =
        Read(TokenReader::Of(scratch), place, window.origin[0], tokens);
    if (read.ok()) read = CheckRange(field_, tokens);
    if (read.ok()) return read;
    return WithContext(
        Cat(record_ == TokenRecord::kDocument ? "document " : "sequence ",
            place.record, " of ", Quote(place.file.bin)),
        read);
  }

 private:
  absl::Status Read(TokenReader& reader, const TokenFiles::Place& place,
                    int64_t origin, const MutableTensorRef& out) const {
    const StoredType& type = place.file.index.type;
    const int64_t first = place.tokens.begin + origin;
    if (type == stored_as_is_) {
      return reader.Read(place.file, first, out.shape[0], out.data);
    }
    constexpr int64_t kBlock = 1 << 18;
    for (int64_t done = 0; done < out.shape[0]; done += kBlock) {
      const int64_t count = std::min(kBlock, out.shape[0] - done);
      std::vector<std::byte>& block = reader.unconverted;
      block.resize(std::max<size_t>(block.size(), count * type.bytes));
      SL_RETURN_IF_ERROR(
          reader.Read(place.file, first + done, count, block.data()));
      SL_RETURN_IF_ERROR(ConvertNumbers(type, block.data(), count,
                                        origin + done, dtype(),
                                        out.row(done).data));
    }
    return absl::OkStatus();
  }

  const TokenFiles& files_;  // Its provenance.
  FieldSpec field_;
  StoredType stored_as_is_;
  TokenRecord record_;
};

// The matching files, without their extension.
absl::StatusOr<std::vector<std::string>> GlobPrefixes(
    const std::string& pattern, const std::string& extension) {
  SL_ASSIGN_OR_RETURN(const Listing listing, Glob(pattern, {extension}));
  std::vector<std::string> prefixes;
  prefixes.reserve(listing.paths.size());
  for (const std::string& path : listing.paths) {
    prefixes.push_back(listing.prefix + std::string(WithoutExtension(path)));
  }
  return prefixes;
}

absl::StatusOr<std::vector<std::string>> FindTokenPrefixes(
    OpenContext& context, const std::string& pattern) {
  for (const std::string extension : {".idx", ".bin"}) {
    if (pattern.ends_with(extension)) return GlobPrefixes(pattern, extension);
  }
  // Where it is a prefix as well as a folder, it is the prefix.
  bool is_folder = pattern.ends_with('/') || pattern.ends_with("**");
  const auto glob = [&](const std::string& extension) {
    return GlobPrefixes(is_folder ? pattern : pattern + extension, extension);
  };
  absl::StatusOr<std::vector<std::string>> prefixes = glob(".idx");
  if (absl::IsNotFound(prefixes.status()) && !is_folder &&
      Storage::Current().Stat(pattern + '/').value_or(FileState()).type ==
          FileType::kFolder) {
    is_folder = true;
    prefixes = glob(".idx");
  }
  SL_RETURN_IF_ERROR(prefixes.status());

  // Preprocessing writes the .idx last, so one that was stopped leaves these.
  absl::StatusOr<std::vector<std::string>> lone = glob(".bin");
  if (absl::IsNotFound(lone.status())) return prefixes;
  SL_RETURN_IF_ERROR(lone.status());
  const absl::flat_hash_set<std::string> indexed(prefixes->begin(),
                                                 prefixes->end());
  std::erase_if(*lone,
                [&](const std::string& bin) { return indexed.contains(bin); });
  context.Count(".bin files without an .idx left out", std::ssize(*lone));
  if (!lone->empty()) {
    context.Warn(Cat("it left out .bin files that have no .idx, such as ",
                     Quote(lone->front() + ".bin")));
  }
  return prefixes;
}

absl::StatusOr<TokenFile> OpenTokenFile(const std::string& prefix,
                                        TokenRecord record) {
  const std::string bin = prefix + ".bin";
  const std::string idx = prefix + ".idx";
  SL_ASSIGN_OR_RETURN(const std::unique_ptr<ByteSource> tokens,
                      NamingFile(bin, [&] { return OpenFile(bin); }));
  return NamingFile(idx, [&]() -> absl::StatusOr<TokenFile> {
    SL_ASSIGN_OR_RETURN(const std::unique_ptr<ByteSource> bytes, OpenFile(idx));
    absl::StatusOr<TokenIndex> index =
        ReadTokenIndex(*bytes, tokens->size(), record);
    if (index.ok()) return TokenFile{bin, *std::move(index)};
    // Only the .bin may be large enough for Git LFS to have replaced it.
    if (tokens->Peek(0, 23).value_or("") == "version https://git-lfs") {
      return BadData("its .bin file is a Git LFS pointer; run `git lfs pull`");
    }
    return index.status();
  });
}

absl::StatusOr<Records> OpenTokens(OpenContext& context,
                                   const std::string& given,
                                   const ReadTokensOptions& options) {
  const std::string pattern = Storage::Current().HideSecrets(given);
  context.index().NarrowCache(AbsolutePath(pattern));
  SL_ASSIGN_OR_RETURN(const std::vector<std::string> prefixes,
                      FindTokenPrefixes(context, pattern));
  std::vector<absl::StatusOr<TokenFile>> opened(prefixes.size());
  context.ForEachRun(
      std::ssize(prefixes), context.threads(), [&](int, Interval run) {
        for (int64_t i = run.begin; i < run.end; ++i) {
          opened[i] =
              Guard([&] { return OpenTokenFile(prefixes[i], options.record); });
        }
        return true;
      });

  const auto files = std::make_shared<TokenFiles>();
  uint64_t fingerprint = 0;
  int64_t converted = 0;
  for (absl::StatusOr<TokenFile>& file : opened) {
    SL_RETURN_IF_ERROR(file.status());
    const std::vector<int64_t>& starts = file->index.starts;
    fingerprint =
        HashOf(fingerprint,
               std::string_view(reinterpret_cast<const char*>(starts.data()),
                                starts.size() * sizeof(int64_t)));
    converted += file->index.type == StoredType::Of(options.dtype) ? 0 : 1;
    files->records.Add(file->index.records());
    files->files.push_back(*std::move(file));
  }
  context.Count("token files converted to the declared type", converted);
  const int64_t count = files->records.total();
  return Records{.count = count,
                 .columns = {std::make_shared<TokenColumn>(
                     files, context.node().spec.fields[0], options.record)},
                 .order = IdentityOrder(count),
                 .fingerprint = fingerprint};
}

// Part of the loader state's format. The pattern is left out, so that a corpus
// can move.
StageIdentity IdentifyTokens(const ReadTokensOptions& options) {
  const auto& [field, record, dtype, range] = options;
  std::string text = Cat(static_cast<int>(record), ' ', dtype);
  if (range) text += Cat(" range ", range->begin, ' ', range->end);
  return {stage_name::Of("ReadTokens", field), text};
}

}  // namespace
}  // namespace internal

Dataset ReadTokens(const std::string& pattern, const ReadTokensOptions& options,
                   Where where) {
  using internal::Invalid;
  const internal::StageInfo info = {
      .display = internal::Cat("ReadTokens(", options.field, ": ",
                               WithoutSecrets(pattern), ')'),
      .identity = internal::IdentifyTokens(options)};
  return internal::AddStage(info, where, {}, [&](internal::Node& node) {
    if (pattern.empty()) return Invalid("the pattern is empty");
    if (options.dtype == DType::kString) {
      return Invalid("the `dtype` must be a type of numbers");
    }
    if (options.range && (!IsInteger(options.dtype) ||
                          options.range->begin >= options.range->end)) {
      return Invalid("a `range` needs an integer `dtype`, and is not empty");
    }
    node.spec.fields = {{.name = options.field,
                         .dtype = options.dtype,
                         .axes = {Axis::Variable("tokens")},
                         .range = options.range}};
    node.open = [pattern, options](internal::OpenContext& context) {
      return internal::OpenTokens(context, pattern, options);
    };
    return absl::OkStatus();
  });
}

}  // namespace shapeline
