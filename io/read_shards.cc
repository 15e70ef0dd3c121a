#include "shapeline/io/read_shards.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "shapeline/base/hash.h"
#include "shapeline/io/internal/listed_files.h"
#include "shapeline/io/internal/path_column.h"
#include "shapeline/io/internal/shard_samples.h"
#include "shapeline/pipeline/internal/interface/sources.h"
#include "shapeline/storage/byte_source.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline {
namespace internal {
namespace {

struct Shard {
  std::string path;
  std::string name;  // As a key has it, with a slash.
  // Those, with what its samples' names begin with.
  std::string path_prefix;
  std::string key_prefix;
  ShardSamples samples;
};

struct Shards {
  std::pair<const Shard&, int64_t> Find(int64_t id) const {
    const auto [shard, sample] = records.Find(id);
    return {shards[shard], sample};
  }

  std::vector<Shard> shards;
  Offsets records;
};

absl::StatusOr<Catalog::ArchivePtr> OpenShard(const std::string& path) {
  SL_ASSIGN_OR_RETURN(Catalog::ArchivePtr archive,
                      Storage::Current().OpenArchive(path));
  if (archive != nullptr) return archive;
  return Invalid("the shard ", Quote(path), " is not a file");
}

// They would give every key twice, as a shard beside its compressed copy does.
absl::Status RefuseEqualNames(const ListedFiles& listed) {
  const StringTable paths = listed.paths();
  absl::flat_hash_map<std::string_view, std::string_view> by_name;
  for (int64_t i = 0; i < paths.size(); ++i) {
    const auto [first, added] =
        by_name.emplace(WithoutArchiveExtension(paths[i]), paths[i]);
    if (added) continue;
    return Invalid("the shards ", Quote(Cat(listed.prefix, first->second)),
                   " and ", Quote(Cat(listed.prefix, paths[i])),
                   " differ only in their extension; give a pattern that "
                   "matches one, such as *.tar");
  }
  return absl::OkStatus();
}

// Adds every shard's samples to the section.
absl::Status GroupMembers(OpenContext& context,
                          const ReadShardsOptions& options,
                          ListedFiles& listed) {
  const StringTable paths = listed.paths();
  std::vector<absl::StatusOr<ShardSamples>> grouped(paths.size());
  const auto group = [&](int64_t i) -> absl::StatusOr<ShardSamples> {
    const std::string path = Cat(listed.prefix, paths[i]);
    SL_ASSIGN_OR_RETURN(const Catalog::ArchivePtr archive, OpenShard(path));
    absl::StatusOr<ShardSamples> samples =
        ShardSamples::Of(archive->members(), options);
    SL_RETURN_IF_ERROR(
        WithContext("the archive " + Quote(path), samples.status()));
    return samples;
  };
  context.ForEachRun(paths.size(), context.threads(), [&](int, Interval run) {
    for (int64_t i = run.begin; i < run.end; ++i) {
      grouped[i] = Guard([&] { return group(i); });
    }
    return true;
  });
  for (const absl::StatusOr<ShardSamples>& samples : grouped) {
    SL_RETURN_IF_ERROR(samples.status());
    for (Blob& part : samples->parts()) {
      listed.section.parts.push_back(std::move(part));
    }
  }
  return absl::OkStatus();
}

Records SampleRecords(const std::shared_ptr<const Shards>& shards, int fields) {
  Records records;
  records.count = shards->records.total();
  records.order = IdentityOrder(records.count);
  records.keys = [shards](int64_t id) {
    const auto [shard, sample] = shards->Find(id);
    return Key{.name = shard.samples.rest_of_name(sample),
               .prefix = shard.key_prefix};
  };
  for (const Shard& shard : shards->shards) {
    records.fingerprint =
        HashOf(records.fingerprint, shard.name, shard.samples.Fingerprint());
  }
  for (int field = 0; field < fields; ++field) {
    records.columns.push_back(PathColumn([shards, field](int64_t id,
                                                         std::string& path) {
      const auto [shard, sample] = shards->Find(id);
      const std::string_view extension = shard.samples.extension(sample, field);
      if (extension.empty()) {
        path = shard.path;  // For a bad record's message.
        return;
      }
      path.assign(shard.path_prefix)
          .append(shard.samples.rest_of_name(sample))
          .append(extension);
    }));
  }
  return records;
}

absl::StatusOr<Records> OpenShards(OpenContext& context,
                                   const std::string& pattern,
                                   const ReadShardsOptions& options) {
  SL_ASSIGN_OR_RETURN(ListedFiles listed,
                      ListOrFindFiles(context, pattern, ArchiveExtensions()));
  if (context.options().trusted_index.empty()) {
    SL_RETURN_IF_ERROR(RefuseEqualNames(listed));
    SL_RETURN_IF_ERROR(GroupMembers(context, options, listed));
  }
  context.index().Keep(context.section_key(), listed.section);

  const StringTable paths = listed.paths();
  const auto shards = std::make_shared<Shards>();
  Selection incomplete;
  int64_t left_out = 0;
  for (int64_t i = 0; i < paths.size(); ++i) {
    const ShardSamples samples(
        absl::MakeConstSpan(listed.section.parts)
            .subspan(ListedFiles::kParts + i * ShardSamples::kParts));
    for (int64_t sample = 0; sample < samples.size(); ++sample) {
      if (samples.complete(sample)) continue;
      incomplete.Add(shards->records.total() + sample);
    }
    left_out += samples.left_out();
    shards->records.Add(samples.size());
    const std::string name = Cat(WithoutArchiveExtension(paths[i]), '/');
    const std::string path = Cat(listed.prefix, paths[i]);
    shards->shards.push_back({path, name,
                              Cat(path, '/', samples.common_prefix()),
                              Cat(name, samples.common_prefix()), samples});
  }
  context.Count("members that belong to no sample left out", left_out);
  if (shards->records.total() == 0) {
    return Invalid("there is no sample in ", Quote(shards->shards[0].path),
                   paths.size() > 1 ? ", or in the other shards" : "",
                   ": a sample's members are files with an extension");
  }

  Records records =
      SampleRecords(shards, static_cast<int>(options.fields.size()));
  ApplyKeyFunction(options.key, records);
  return context.Reject(
      std::move(records), std::move(incomplete), [&](int64_t id) {
        const auto [shard, sample] = shards->Find(id);
        const absl::StatusOr<Catalog::ArchivePtr> archive =
            OpenShard(shard.path);
        if (!archive.ok()) return archive.status();
        return shard.samples.Explain(sample, (*archive)->members(), options);
      });
}

ReadShardsOptions WithPlainExtensions(ReadShardsOptions options) {
  for (ShardField& field : options.fields) {
    for (std::string& extension : field.extensions) {
      if (extension.starts_with('.')) extension.erase(0, 1);
      absl::AsciiStrToLower(&extension);
    }
  }
  return options;
}

// Part of the loader state's format. The pattern is left out, so that a corpus
// can move.
StageIdentity IdentifyShards(const ReadShardsOptions& options) {
  std::vector<std::string> names;
  std::string text = Cat(static_cast<int>(options.extension_at));
  for (const ShardField& field : options.fields) {
    names.push_back(field.name);
    text += Cat(' ', Join(field.extensions, "/"));
  }
  return {stage_name::Of("ReadShards", Join(names, ", ")), text};
}

}  // namespace
}  // namespace internal

Dataset ReadShards(const std::string& pattern, const ReadShardsOptions& options,
                   Where where) {
  using internal::Invalid;
  const ReadShardsOptions plain = internal::WithPlainExtensions(options);
  const internal::StageInfo info = {
      .display = internal::Cat("ReadShards(", WithoutSecrets(pattern), ')'),
      .identity = internal::IdentifyShards(plain)};
  return internal::AddStage(info, where, {}, [&](internal::Node& node) {
    if (pattern.empty()) return Invalid("the pattern is empty");
    if (pattern.starts_with("pipe:")) {
      return Invalid(
          "a `pipe:` command is never run; give the path or URL that it reads");
    }
    if (plain.fields.empty()) return Invalid("it needs at least one field");
    for (const ShardField& field : plain.fields) {
      if (field.extensions.empty() ||
          std::ranges::count(field.extensions, "") > 0) {
        return Invalid("the field ", internal::Quote(field.name),
                       " needs extensions, such as {\"flac\", \"wav\"}");
      }
      SL_RETURN_IF_ERROR(internal::AddFields(
          node.spec, {{.name = field.name, .dtype = DType::kString}}));
    }
    node.lineage.keys_may_repeat = plain.key != nullptr;
    node.open = [pattern, plain](internal::OpenContext& context) {
      return internal::OpenShards(context, pattern, plain);
    };
    return absl::OkStatus();
  });
}

}  // namespace shapeline
