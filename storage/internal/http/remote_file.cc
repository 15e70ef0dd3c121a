#include "shapeline/storage/internal/http/remote_file.h"

#include <cstring>
#include <limits>

#include "absl/strings/numbers.h"
#include "shapeline/base/errors.h"

namespace shapeline::internal::http {
namespace {

// Where a response's body lies in the file.
struct BodyPlace {
  int64_t start = 0;
  FileInfo info = {};  // With no size, if the server gives none.
  bool whole = false;
};

std::string VersionOf(const Response& response) {
  const std::string etag = VersionOfEtag(response.Header("etag"));
  return etag.empty() ? response.Header("last-modified") : etag;
}

absl::StatusOr<BodyPlace> PlaceOf(const Response& response) {
  const std::string range = response.Header("content-range");
  BodyPlace place;
  place.whole = response.status() == 200 && range.empty();
  place.info.version = VersionOf(response);
  std::string size_text;
  if (!place.whole) {  // "bytes 10-19/100"
    const size_t first = range.find_first_of(" =") + 1;
    if (!absl::SimpleAtoi(range.substr(first, range.find('-') - first),
                          &place.start)) {
      return absl::FailedPreconditionError(
          "the server sent a part of the file with no valid Content-Range");
    }
    size_text = range.substr(range.find('/') + 1);
  } else if (response.Header("transfer-encoding").empty()) {
    size_text = response.Header("content-length");
  }
  if (int64_t size = 0; absl::SimpleAtoi(size_text, &size) && size >= 0) {
    place.info.size = size;
  }
  return place;
}

class RemoteFile final : public RandomAccessFile {
 public:
  explicit RemoteFile(GetFile get) : get_(std::move(get)) {}

  absl::StatusOr<ReadResult> Read(int64_t offset, absl::Span<std::byte> out,
                                  const std::stop_token& stop) override {
    std::unique_ptr<Response> response = std::move(whole_file_);
    if (response == nullptr || response->forked() || offset < next_.start) {
      response = nullptr;
      const std::string range = "bytes=" + std::to_string(offset) + '-' +
                                std::to_string(offset + (out.size() - 1));
      SL_ASSIGN_OR_RETURN(response, get_({{"Range", range}}, stop));
      if (response->status() == 416) {
        // A body that is left unread costs the connection.
        response->Text(64 << 10, stop).IgnoreError();
        return AtEnd(offset, stop);
      }
      SL_ASSIGN_OR_RETURN(next_, PlaceOf(*response));
    }
    if (next_.info.size >= 0 && offset >= next_.info.size) {
      return ReadResult{0, next_.info};
    }

    size_t filled = 0;
    while (filled < out.size() && (filled > 0 || next_.start <= offset)) {
      const bool skipping = next_.start < offset;
      const absl::StatusOr<std::string_view> bytes = response->Next(
          skipping ? offset - next_.start : out.size() - filled, stop);
      if (!bytes.ok()) {
        if (filled == 0 || stop.stop_requested()) return bytes.status();
        return ReadResult{static_cast<int64_t>(filled), next_.info};
      }
      if (bytes->empty()) break;
      next_.start += std::ssize(*bytes);
      if (skipping) continue;
      std::memcpy(out.data() + filled, bytes->data(), bytes->size());
      filled += bytes->size();
    }
    if (next_.whole) {
      whole_file_ = std::move(response);
    } else if (filled == 0) {
      return absl::FailedPreconditionError(
          "the server sent another range than the one requested");
    }
    return ReadResult{static_cast<int64_t>(filled), next_.info};
  }

 private:
  // The file may have been replaced by a shorter one, which must not pass for
  // a truncated one. A refused range does not show the version.
  absl::StatusOr<ReadResult> AtEnd(int64_t offset,
                                   const std::stop_token& stop) {
    SL_ASSIGN_OR_RETURN(const FileInfo info, StatRemoteFile(get_, stop));
    if (offset >= info.size) return ReadResult{0, info};
    return absl::FailedPreconditionError(
        "the server refuses a range that lies within the file");
  }

  GetFile get_;
  // From a server that ignores ranges. A later read goes on in it.
  std::unique_ptr<Response> whole_file_;
  BodyPlace next_;  // Of the bytes that have not been taken.
};

}  // namespace

std::unique_ptr<RandomAccessFile> OpenRemoteFile(GetFile get) {
  return std::make_unique<RemoteFile>(std::move(get));
}

absl::StatusOr<FileInfo> StatRemoteFile(const GetFile& get,
                                        const std::stop_token& stop) {
  SL_ASSIGN_OR_RETURN(std::unique_ptr<Response> response,
                      get({{"Range", "bytes=0-0"}}, stop));
  BodyPlace place;
  if (response->status() != 416) {
    SL_ASSIGN_OR_RETURN(place, PlaceOf(*response));
  }
  // An empty file has no first byte, and a range may come with no total.
  if (!place.whole && place.info.size < 0) {
    SL_ASSIGN_OR_RETURN(response, get({}, stop));
    SL_ASSIGN_OR_RETURN(place, PlaceOf(*response));
  }
  if (place.info.size >= 0) {
    // A body that is left unread costs the connection.
    if (!place.whole) response->Next(1, stop).IgnoreError();
    return place.info;
  }
  FileInfo info = {FileType::kFile, 0, VersionOf(*response)};
  while (true) {
    SL_ASSIGN_OR_RETURN(
        const std::string_view bytes,
        response->Next(std::numeric_limits<size_t>::max(), stop));
    if (bytes.empty()) return info;
    info.size += std::ssize(bytes);
  }
}

std::string VersionOfEtag(std::string_view etag) {
  if (etag.starts_with("W/")) etag.remove_prefix(2);
  if (etag.size() >= 2 && etag.front() == '"' && etag.back() == '"') {
    etag = etag.substr(1, etag.size() - 2);
  }
  return std::string(etag);
}

}  // namespace shapeline::internal::http
