#include "shapeline/io/internal/array/npz_archive.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

#include "shapeline/io/internal/file_errors.h"

namespace shapeline::internal {
namespace {

constexpr std::string_view kNpyExtension = ".npy";

// An archive that is open in libzip and, once one is chosen, a member's bytes.
class NpzSource final : public ByteSource {
 public:
  explicit NpzSource(std::unique_ptr<ByteSource> archive)
      : archive_(std::move(archive)) {
    zip_error_init(&error_);
  }
  NpzSource(const NpzSource&) = delete;
  NpzSource& operator=(const NpzSource&) = delete;
  ~NpzSource() override {
    member_.reset();
    if (zip_ != nullptr) zip_discard(zip_);
    zip_error_fini(&error_);
  }

  absl::Status Open() {
    zip_source_t* source = zip_source_function_create(
        [](void* self, void* data, zip_uint64_t size,
           zip_source_cmd_t command) {
          return static_cast<NpzSource*>(self)->Serve(command, data, size);
        },
        this, &error_);
    if (source == nullptr) return Damaged(&error_);
    zip_ = zip_open_from_source(source, ZIP_RDONLY, &error_);
    if (zip_ != nullptr) return absl::OkStatus();
    zip_source_free(source);
    return Damaged(&error_);
  }

  std::vector<std::string> Names() const {
    std::vector<std::string> names;
    for (int64_t i = 0; i < zip_get_num_entries(zip_, 0); ++i) {
      const char* entry = zip_get_name(zip_, i, 0);
      const std::string_view name = entry != nullptr ? entry : "";
      if (!name.ends_with(kNpyExtension)) continue;
      names.emplace_back(name.substr(0, name.size() - kNpyExtension.size()));
    }
    return names;
  }

  absl::Status Choose(const std::string& name) {
    if (zip_stat(zip_, Cat(name, kNpyExtension).c_str(), 0, &entry_) != 0) {
      return Damaged(zip_get_error(zip_));
    }
    if (compressed() && entry_.comp_method != ZIP_CM_DEFLATE) {
      return BadData("it is compressed in a way that NumPy does not use");
    }
    if (std::cmp_greater(entry_.comp_size, archive_->size()) ||
        entry_.size > entry_.comp_size * (compressed() ? kMostInflation : 1)) {
      return BadData("it is damaged: the file cannot hold the ", entry_.size,
                     " bytes that it promises for ", Quote(name));
    }
    return absl::OkStatus();
  }

  bool compressed() const { return entry_.comp_method != ZIP_CM_STORE; }

  int64_t size() const override { return static_cast<int64_t>(entry_.size); }

  absl::StatusOr<int64_t> Read(int64_t offset,
                               absl::Span<std::byte> out) override {
    if (offset < 0 || offset >= size()) return 0;
    SL_RETURN_IF_ERROR(Seek(offset));
    SL_ASSIGN_OR_RETURN(
        const int64_t got,
        ReadOn(out.first(std::min<int64_t>(out.size(), size() - offset))));
    if (position_ < size()) return got;
    // libzip compares the checksum once it finds that nothing is left.
    std::array<std::byte, 1> beyond = {};
    SL_ASSIGN_OR_RETURN(const int64_t more, ReadOn(absl::MakeSpan(beyond)));
    member_.reset();
    if (more > 0) return BadData("it is damaged: a member is too long");
    return got;
  }

 private:
  absl::Status Damaged(zip_error_t* error) const {
    SL_RETURN_IF_ERROR(read_error_);
    return BadData("it is a truncated or damaged .npz file: ",
                   zip_error_strerror(error));
  }

  absl::Status Seek(int64_t offset) {
    if (member_ == nullptr || (compressed() && offset < position_)) {
      member_.reset(zip_fopen_index(zip_, entry_.index, 0));
      position_ = 0;
      if (member_ == nullptr) return Damaged(zip_get_error(zip_));
    }
    if (!compressed() && offset != position_) {
      if (zip_fseek(member_.get(), offset, SEEK_SET) != 0) return Abandon();
      position_ = offset;
    }
    while (position_ < offset) {
      std::array<std::byte, 512> skipped = {};
      const int64_t count =
          std::min<int64_t>(skipped.size(), offset - position_);
      SL_ASSIGN_OR_RETURN(const int64_t got,
                          ReadOn(absl::MakeSpan(skipped.data(), count)));
      if (got == 0) return BadData("it is damaged: a member is too short");
    }
    return absl::OkStatus();
  }

  absl::StatusOr<int64_t> ReadOn(absl::Span<std::byte> out) {
    int64_t done = 0;
    while (done < std::ssize(out)) {
      const int64_t got =
          zip_fread(member_.get(), out.data() + done, out.size() - done);
      if (got < 0) return Abandon();
      if (got == 0) break;
      done += got;
    }
    position_ += done;
    return done;
  }

  absl::Status Abandon() {
    absl::Status error = Damaged(zip_file_get_error(member_.get()));
    member_.reset();
    return error;
  }

  // libzip's view of the archive.
  zip_int64_t Serve(zip_source_cmd_t command, void* data, zip_uint64_t size) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_OPEN:
        return archive_offset_ = 0;
      case ZIP_SOURCE_TELL:
        return archive_offset_;
      case ZIP_SOURCE_SEEK: {
        const int64_t offset = zip_source_seek_compute_offset(
            archive_offset_, archive_->size(), data, size, &error_);
        if (offset >= 0) archive_offset_ = offset;
        return offset >= 0 ? 0 : -1;
      }
      case ZIP_SOURCE_READ: {
        const absl::StatusOr<int64_t> got =
            archive_->Read(archive_offset_,
                           absl::MakeSpan(static_cast<std::byte*>(data), size));
        read_error_.Update(got.status());
        archive_offset_ += got.value_or(0);
        return got.value_or(-1);
      }
      case ZIP_SOURCE_STAT: {
        auto* stat = static_cast<zip_stat_t*>(data);
        stat->size = archive_->size();
        stat->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      }
      case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&error_, data, size);
      default:
        return 0;
    }
  }

  std::unique_ptr<ByteSource> archive_;
  int64_t archive_offset_ = 0;
  absl::Status read_error_;
  zip_error_t error_ = {};
  zip_t* zip_ = nullptr;
  zip_stat_t entry_ = {};
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member_{nullptr,
                                                            zip_fclose};
  int64_t position_ = 0;  // In the member.
};

absl::Status RefuseNoArrays() {
  return BadData(
      "it is a ZIP archive without .npy files; save arrays with numpy.savez");
}

}  // namespace

absl::StatusOr<bool> IsZip(ByteSource& bytes) {
  SL_ASSIGN_OR_RETURN(const std::string& start, bytes.Peek(0, 4));
  return start == "PK\3\4" || start == "PK\5\6";
}

absl::StatusOr<std::vector<std::string>> ListNpz(
    std::unique_ptr<ByteSource> archive) {
  NpzSource source(std::move(archive));
  SL_RETURN_IF_ERROR(source.Open());
  std::vector<std::string> names = source.Names();
  if (names.empty()) return RefuseNoArrays();
  return names;
}

absl::StatusOr<NpzMember> OpenNpzMember(std::unique_ptr<ByteSource> archive,
                                        const std::string& name) {
  auto source = std::make_unique<NpzSource>(std::move(archive));
  SL_RETURN_IF_ERROR(source->Open());
  const std::vector<std::string> names = source->Names();
  if (names.empty()) return RefuseNoArrays();
  const std::string& chosen =
      name.empty() && names.size() == 1 ? names[0] : name;
  if (std::ranges::find(names, chosen) == names.end()) {
    return BadData(
        name.empty() ? "it holds several arrays" : "it has no " + Quote(name),
        "; set `member` to one of ", Join(names, ", ", Quote));
  }
  SL_RETURN_IF_ERROR(source->Choose(chosen));
  const bool compressed = source->compressed();
  return NpzMember{std::move(source), compressed};
}

}  // namespace shapeline::internal
