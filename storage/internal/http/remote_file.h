// Reads and stats of one file by range requests, for HTTP and S3 alike.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "shapeline/storage/file_system.h"
#include "shapeline/storage/internal/http/client.h"

namespace shapeline::internal::http {

// Requests the file with these headers. A response has a status of HasContent.
using GetFile =
    std::function<ResponseOr(const HttpHeaders&, const std::stop_token&)>;

// `get` must keep its Client alive.
std::unique_ptr<RandomAccessFile> OpenRemoteFile(GetFile get);

// It asks for one byte. HEAD would fail on a URL that is signed for GET, and
// gives no error body.
absl::StatusOr<FileInfo> StatRemoteFile(const GetFile& get,
                                        const std::stop_token& stop);

// Without the quotes and the mark of a weak one, which come and go.
std::string VersionOfEtag(std::string_view etag);

}  // namespace shapeline::internal::http
