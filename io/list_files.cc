#include "shapeline/io/list_files.h"

#include <algorithm>
#include <utility>

#include "shapeline/io/internal/listed_files.h"
#include "shapeline/io/internal/path_column.h"
#include "shapeline/pipeline/internal/interface/sources.h"
#include "shapeline/storage/byte_source.h"
#include "shapeline/storage/internal/glob.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline {
namespace internal {
namespace {

Records PathRecords(const std::string& prefix, const StringTable& paths,
                    const KeyFunction& key) {
  Records records;
  records.count = paths.size();
  records.order = IdentityOrder(records.count);
  records.columns = {PathColumn([prefix, paths](int64_t id, std::string& path) {
    path.assign(prefix).append(paths[id]);
  })};
  records.fingerprint = paths.Fingerprint();
  records.keys = [paths](int64_t id) {
    return Key{WithoutExtension(paths[id])};
  };
  ApplyKeyFunction(key, records);
  return records;
}

absl::StatusOr<Records> OpenListing(OpenContext& context,
                                    const std::string& pattern,
                                    const ListFilesOptions& options) {
  SL_ASSIGN_OR_RETURN(const ListedFiles listed,
                      ListOrFindFiles(context, pattern, options.endings));
  context.index().Keep(context.section_key(), listed.section);
  return PathRecords(listed.prefix, listed.paths(), options.key);
}

}  // namespace
}  // namespace internal

Dataset ListFiles(const std::string& pattern, const ListFilesOptions& options,
                  Where where) {
  // The pattern is left out of the identity, so that a corpus can move. What it
  // matches is in the data's fingerprint.
  const internal::StageInfo info = {
      .display = internal::Cat("ListFiles(", options.field, ": ",
                               WithoutSecrets(pattern), ')'),
      .identity = {internal::stage_name::Of("ListFiles", options.field)}};
  return internal::AddStage(info, where, {}, [&](internal::Node& node) {
    if (pattern.empty()) return internal::Invalid("the pattern is empty");
    node.spec.fields = {{.name = options.field, .dtype = DType::kString}};
    node.lineage.keys_may_repeat = options.key != nullptr;
    node.open = [pattern, options](internal::OpenContext& context) {
      return internal::OpenListing(context, pattern, options);
    };
    return absl::OkStatus();
  });
}

Dataset FromFiles(const std::string& folder,
                  const std::vector<std::string>& paths,
                  const FromFilesOptions& options, Where where) {
  const internal::StageInfo info = {
      .display =
          internal::Cat("FromFiles(", options.field, ": ", paths.size(), " in ",
                        folder.empty() ? "." : WithoutSecrets(folder), ')'),
      .identity = {internal::stage_name::Of("ListFiles", options.field)}};
  return internal::AddStage(info, where, {}, [&](internal::Node& node) {
    std::vector<std::string> sorted = paths;
    std::ranges::sort(sorted, {}, [](const std::string& path) {
      return std::pair(internal::WithoutExtension(path),
                       std::string_view(path));
    });
    node.spec.fields = {{.name = options.field, .dtype = DType::kString}};
    node.lineage.keys_may_repeat = options.key != nullptr;
    node.open = [folder, table = internal::StringTable(sorted),
                 options](internal::OpenContext& context) {
      const std::string prefix = internal::Storage::Current().AsFolder(folder);
      context.index().NarrowCache(internal::AbsolutePath(prefix + '.'));
      return internal::PathRecords(prefix, table, options.key);
    };
    return absl::OkStatus();
  });
}

}  // namespace shapeline
