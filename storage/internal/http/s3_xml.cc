#include "shapeline/storage/internal/http/s3_xml.h"

#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/strings/numbers.h"
#include "shapeline/base/errors.h"
#include "shapeline/storage/internal/http/libraries.h"
#include "shapeline/storage/internal/http/remote_file.h"
#include "shapeline/storage/internal/http/url.h"

namespace shapeline::internal::http {
namespace {

using VisitElement =
    absl::FunctionRef<void(std::string_view path, const std::string& text)>;

absl::Status NoListing() {
  return absl::FailedPreconditionError(
      "the server's answer is not a valid S3 listing: check the endpoint");
}

// Visits each element at its end, with a path such as "/Error/Code".
absl::Status WalkXml(std::string_view xml, VisitElement visit) {
  SL_ASSIGN_OR_RETURN(const Expat* const expat, LoadExpat());
  struct Walk {
    VisitElement visit;
    std::string path = {};
    std::string text = {};
  } state = {visit};
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(
      expat->XML_ParserCreate(nullptr), expat->XML_ParserFree);
  expat->XML_SetUserData(parser.get(), &state);
  expat->XML_SetElementHandler(
      parser.get(),
      [](void* context, const char* name, const char**) {
        Walk& walk = *static_cast<Walk*>(context);
        walk.path.append("/").append(name);
        walk.text.clear();
      },
      [](void* context, const char*) {
        Walk& walk = *static_cast<Walk*>(context);
        walk.visit(walk.path, walk.text);
        walk.path.resize(walk.path.rfind('/'));
        walk.text.clear();
      });
  expat->XML_SetCharacterDataHandler(
      parser.get(), [](void* context, const char* text, int size) {
        static_cast<Walk*>(context)->text.append(text, size);
      });
  return expat->XML_Parse(parser.get(), xml.data(),
                          static_cast<int>(xml.size()), 1) == XML_STATUS_OK
             ? absl::OkStatus()
             : NoListing();
}

}  // namespace

absl::StatusOr<ListingPage> ParseListingPage(std::string_view xml) {
  constexpr std::string_view kRoot = "/ListBucketResult";
  ListingPage page;
  FolderEntry object;
  bool is_listing = false;
  bool truncated = false;
  bool encoded = false;
  const auto visit = [&](std::string_view path, const std::string& text) {
    if (!path.starts_with(kRoot)) return;
    path.remove_prefix(kRoot.size());
    if (path.empty()) {
      is_listing = true;
    } else if (path == "/Contents/Key") {
      object.name = text;
    } else if (path == "/Contents/Size") {
      if (!absl::SimpleAtoi(text, &object.info.size)) object.info.size = -1;
    } else if (path == "/Contents/ETag") {
      object.info.version = VersionOfEtag(text);
    } else if (path == "/Contents") {
      // A listing writes dates in another form than a header, so Stat is asked.
      if (object.info.version.empty() || object.info.size < 0) object.info = {};
      page.entries.push_back(std::exchange(object, {}));
    } else if (path == "/CommonPrefixes/Prefix") {
      page.entries.push_back({text, {FileType::kFolder}});
    } else if (path == "/IsTruncated") {
      truncated = text == "true";
    } else if (path == "/NextContinuationToken") {
      page.next_token = text;
    } else if (path == "/EncodingType") {
      encoded = text == "url";
    }
  };
  SL_RETURN_IF_ERROR(WalkXml(xml, visit));
  if (!is_listing) return NoListing();
  if (truncated && page.next_token.empty()) {
    return absl::FailedPreconditionError(
        "the server cut the listing short with no continuation token: it must "
        "support ListObjectsV2");
  }
  if (!truncated) page.next_token.clear();
  if (encoded) {
    for (FolderEntry& entry : page.entries) entry.name = FormDecode(entry.name);
  }
  return page;
}

S3Error ParseS3Error(std::string_view xml) {
  S3Error error;
  WalkXml(xml, [&](std::string_view path, const std::string& text) {
    if (path == "/Error/Code") error.code = text;
    if (path == "/Error/Region") error.region = text;
  }).IgnoreError();
  return error;
}

}  // namespace shapeline::internal::http
