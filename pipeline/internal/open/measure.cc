#include "shapeline/pipeline/internal/open/measure.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/open/file_rows.h"
#include "shapeline/storage/internal/file_log.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline::internal {
namespace {

// The parts of a section. Format version 1 ends before kHashes, and only the
// cache has those after it.
enum Part : uint8_t {
  kTable,
  kBadIds,
  kCounts,
  kCountText,
  kCountEnds,
  kHashes,
  kFilePaths,
  kFileStamp,
  kFileRows
};

uint64_t Variant(const StageHashes& hashes) {
  return HashOf(hashes.options, hashes.revisions);
}

Section Pack(uint64_t stamp, const StageHashes& hashes,
             const Measurements& measured, const Counts& counts) {
  std::vector<int64_t> bad_ids;
  for (const auto& [id, error] : measured.errors) bad_ids.push_back(id);
  std::vector<int64_t> totals;
  std::vector<std::string> names;
  for (const auto& [what, total] : counts.totals()) {
    names.push_back(what);
    totals.push_back(total);
  }
  const StringTable table(names);
  return {stamp,
          {measured.table.bytes(), Blob::Of(std::move(bad_ids)),
           Blob::Of(std::move(totals)), table.text(), table.ends(),
           Blob::Of(std::vector{Variant(hashes)})}};
}

Section WithFiles(Section section, const std::vector<FileLog>& logs,
                  const FileRows& rows) {
  std::vector<char> paths;
  uint64_t stamp = 0;
  for (const FileLog& log : logs) {
    paths.insert(paths.end(), log.paths().begin(), log.paths().end());
    stamp += log.stamp();
  }
  section.parts.push_back(Blob::Of(std::move(paths)));
  section.parts.push_back(Blob::Of(std::vector{stamp}));
  section.parts.push_back(rows.Encode());
  return section;
}

bool HoldsWord(const Blob& part, uint64_t word) {
  return part.words().size() == 1 &&
         static_cast<uint64_t>(part.words()[0]) == word;
}

// Whether it was worked out from the same records, by the same code.
bool Fits(const Section& section, uint64_t stamp, const StageHashes& hashes) {
  if (section.stamp != stamp || section.parts.size() < kHashes) return false;
  return section.parts.size() == kHashes
             ? hashes.revisions == 0
             : HoldsWord(section.parts[kHashes], Variant(hashes));
}

bool FilesAreUnchanged(OpenContext& context, const Section& section) {
  if (section.parts.size() <= kFileStamp) return false;
  std::vector<std::string_view> paths;
  for (std::string_view rest = section.parts[kFilePaths].bytes;
       !rest.empty();) {
    paths.push_back(rest.substr(0, rest.find('\0')));
    rest.remove_prefix(std::min(paths.back().size() + 1, rest.size()));
  }
  std::atomic<uint64_t> stamp = 0;
  const auto add = [&](int, Interval run) {
    return Guard([&] {
             for (int64_t i = run.begin; i < run.end; ++i) {
               stamp += Storage::Current().Stamp(std::string(paths[i]));
             }
             return absl::OkStatus();
           })
        .ok();
  };
  context.ForEachRun(std::ssize(paths), context.threads(kMostAskingThreads),
                     add);
  return HoldsWord(section.parts[kFileStamp], stamp);
}

// Asks the first record that was not bad.
bool FilesAreMissing(OpenContext& context, const Section& section,
                     int64_t width, MeasureRecord measure) {
  int64_t id = 0;
  for (const int64_t bad : section.parts[kBadIds].words())
    id += bad == id ? 1 : 0;
  std::vector<int64_t> words(width);
  return id < context.input().count && absl::IsNotFound(Guard([&] {
           return measure(context.worker(), id, absl::MakeSpan(words));
         }));
}

// Sets `old_rows` if the cache has some, even where it has no section that
// fits.
std::optional<Section> FindSection(OpenContext& context, uint64_t stamp,
                                   int64_t width, MeasureRecord measure,
                                   Blob& old_rows) {
  const uint64_t key = context.section_key();
  const Section* trusted = context.index().FindTrusted(key);
  if (trusted != nullptr && Fits(*trusted, stamp, context.hashes())) {
    return *trusted;
  }
  if (trusted != nullptr && trusted->stamp == stamp &&
      trusted->parts.size() >= kHashes) {
    // Where the corpus is absent nothing will load, and the index still plans.
    const bool missing = FilesAreMissing(context, *trusted, width, measure);
    context.Warn(Cat(
        "the trusted index was saved before an option or a decoder changed, ",
        missing ? "and the files are not here to measure again"
                : "so this stage was measured again",
        "; call SaveIndex to renew it"));
    if (missing) return *trusted;
  }
  std::optional<Section> cached =
      context.index().ReadCache(key, Variant(context.hashes()));
  if (cached && cached->parts.size() > kFileRows) {
    old_rows = cached->parts[kFileRows];
  }
  if (!cached || !Fits(*cached, stamp, context.hashes()) ||
      !FilesAreUnchanged(context, *cached)) {
    return std::nullopt;
  }
  cached->parts.resize(kFilePaths);
  // Or they would keep the paths in memory, which share their file.
  for (Blob& part : cached->parts) {
    part = Blob::Of(std::vector<char>(part.bytes.begin(), part.bytes.end()));
  }
  return cached;
}

// Bad records are tried again, as their fault may have passed. If one has, or
// has become fatal, the section is out of date.
std::optional<Measurements> Unpack(OpenContext& context, const Section& section,
                                   int64_t width, MeasureRecord measure) {
  Measurements measured = {
      {section.parts[kTable], context.input().count * width}, {}};
  std::vector<int64_t> words(width);
  for (const int64_t id : section.parts[kBadIds].words()) {
    const absl::Status& error = measured.errors[id] = Guard(
        [&] { return measure(context.worker(), id, absl::MakeSpan(words)); });
    if (error.ok() || context.IsFatal(error)) return std::nullopt;
  }
  const StringTable names(section.parts[kCountText], section.parts[kCountEnds]);
  for (int64_t i = 0; i < names.size(); ++i) {
    context.Count(names[i], section.parts[kCounts].words()[i]);
  }
  return measured;
}

}  // namespace

absl::StatusOr<Measurements> Measure(OpenContext& context, int64_t width,
                                     MeasureRecord measure,
                                     const FileInputs& file_inputs) {
  const Records& input = context.input();
  IndexStore& index = context.index();
  const bool storable = !context.node().lineage.unversioned;
  const uint64_t stamp = HashOf(input.fingerprint, input.count, width);
  Blob old_rows;
  if (auto section = storable
                         ? FindSection(context, stamp, width, measure, old_rows)
                         : std::nullopt) {
    if (auto measured = Unpack(context, *section, width, measure)) {
      index.Keep(context.section_key(), *std::move(section));
      return *std::move(measured);
    }
  }
  std::vector<int64_t> table(input.count * width);
  Counts counts;
  const int threads =
      context.threads(file_inputs ? kMostAskingThreads : kMostWorkingThreads);
  std::vector<FileLog> logs(storable && index.has_cache() ? threads : 0);
  FileRows rows(old_rows, threads);
  const auto measure_one = [&](OpenWorker& worker, int64_t id) {
    const auto words = absl::MakeSpan(table).subspan(id * width, width);
    const auto anew = [&] { return measure(worker, id, words); };
    if (logs.empty() || !file_inputs) return anew();
    SL_ASSIGN_OR_RETURN(const auto inputs, file_inputs(worker, id));
    return rows.FindOrMeasure(worker, inputs, words, anew);
  };
  SL_ASSIGN_OR_RETURN(RecordErrors errors,
                      context.ForEach(input, measure_one, threads, counts,
                                      absl::MakeSpan(logs)));
  context.Count(counts);
  Measurements measured = {WordTable(table), std::move(errors)};
  if (!storable) return measured;
  const Section section = Pack(stamp, context.hashes(), measured, counts);
  index.Keep(context.section_key(), section);
  if (index.has_cache()) {
    index.WriteCache(context.section_key(), Variant(context.hashes()),
                     WithFiles(section, logs, rows));
  }
  return measured;
}

}  // namespace shapeline::internal
