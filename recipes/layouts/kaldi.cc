#include "shapeline/recipes/layouts/kaldi.h"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/read_manifest.h"
#include "shapeline/recipes/layouts/file_index.h"
#include "shapeline/recipes/layouts/strings.h"

namespace shapeline::recipes {
namespace kaldi {
namespace {

// A list without a header. Its first column is the key, and the field "id".
Dataset ReadList(const std::string& path, std::vector<ManifestColumn> columns) {
  columns.insert(columns.begin(), {"id"});
  return ReadManifest(
      path,
      {.columns = columns, .key = "id", .header = false, .delimiter = ' '});
}

// The file that an entry of wav.scp names. Commands that do nothing but decode
// one file, as those for LibriSpeech and WSJ, stand for that file.
absl::StatusOr<std::string> FileOfEntry(const std::string& entry) {
  if (!entry.ends_with('|')) return entry;
  Strings words = absl::StrSplit(entry.substr(0, entry.size() - 1),
                                 absl::ByAnyChar(" \t"), absl::SkipEmpty());
  static const std::map<std::string, Strings> plain_options = {
      {"flac",
       {"-c", "-d", "-s", "-cd", "-dc", "-cds", "-dcs", "--stdout", "--decode",
        "--silent"}},
      {"sph2pipe", {"-f", "wav", "-p"}}};
  const auto decoder = words.empty() ? plain_options.end()
                                     : plain_options.find(NameOf(words[0]));
  if (decoder != plain_options.end()) {
    std::erase_if(words, [&](const std::string& word) {
      return Contains(decoder->second, word);
    });
    if (words.size() == 2) return words[1];
  }
  return absl::DataLossError(
      absl::StrCat(Quoted(entry),
                   " is a command, and none is run; save its output as a "
                   "file, and name that in wav.scp"));
}

// Kaldi's -1 stands for the end of the recording.
absl::StatusOr<std::string> EndInSeconds(std::string_view path,
                                         std::string_view end) {
  if (end != "-1" && end != "-1.0") return std::string(end);
  const absl::StatusOr<AudioInfo> info = ReadAudioInfo(std::string(path));
  if (!info.ok()) return info.status();
  return absl::StrFormat("%.9f",
                         static_cast<double>(info->samples) / info->rate);
}

// By recording: its path, or why it has none.
using Recordings =
    std::map<std::string, absl::StatusOr<std::string>, std::less<>>;

class FolderReader {
 public:
  FolderReader(const CorpusPart& part, const Strings& extensions)
      : part_(part), listing_(part.listing), index_(part, extensions) {}

  absl::StatusOr<Reading> Read() {
    Strings folders;
    for (const CorpusFile& file : part_.files) {
      if (NameOf(file.path) == kKaldiAudioList)
        folders.push_back(FolderOf(file.path));
    }
    if (folders.empty()) return absl::NotFoundError("there is no wav.scp");
    segments_ = std::ranges::any_of(folders, [&](const std::string& folder) {
      return listing_.Has(folder + "segments");
    });
    std::vector<Dataset> all;
    Strings quoted;
    for (const std::string& folder : folders) {
      if (!listing_.Has(folder + "text")) {
        reading_.left_out[folder + kKaldiAudioList] = "with no text beside it";
        continue;
      }
      absl::StatusOr<Dataset> utterances = ReadFolder(folder);
      if (!utterances.ok()) return utterances.status();
      if (absl::Status fresh = CheckForSharedIds(folder); !fresh.ok())
        return fresh;
      all.push_back(*std::move(utterances));
      quoted.push_back(Quoted(listing_.root + folder));
    }
    if (all.empty()) {
      return absl::NotFoundError(absl::StrCat(
          Quoted(listing_.root + folders.front() + kKaldiAudioList),
          " has no file \"text\" beside it"));
    }
    reading_.branches = {all.size() == 1 ? all.front() : Concat(all)};
    reading_.description =
        absl::StrCat(segments_ ? "wav.scp, segments" : "wav.scp",
                     " and text in ", absl::StrJoin(quoted, ", "));
    reading_.used.assign(used_.begin(), used_.end());
    return std::move(reading_);
  }

 private:
  absl::StatusOr<Dataset> ReadFolder(const std::string& folder) {
    const std::string root = listing_.root + folder;
    used_.insert({folder + kKaldiAudioList, folder + "text"});
    absl::StatusOr<Recordings> recordings = ReadRecordings(folder);
    if (!recordings.ok()) return recordings.status();
    const auto path_of =
        [recordings = std::make_shared<Recordings>(*std::move(recordings))](
            std::string_view id) -> absl::StatusOr<std::string> {
      const auto found = recordings->find(id);
      if (found != recordings->end()) return found->second;
      return absl::DataLossError("wav.scp has no recording " +
                                 Quoted(std::string(id)));
    };
    const FunctionOptions lookup = {.into = "audio", .name = "FindRecording"};

    Dataset audio = AudioList(folder).Map("id", path_of, lookup);
    if (listing_.Has(folder + "segments")) {
      used_.insert(folder + "segments");
      audio = ReadList(root + "segments", {{"recording"}, {"start"}, {"end"}})
                  .Map("recording", path_of, lookup);
    } else if (segments_) {
      const auto always = [](std::string text) {
        return [text = std::move(text)](std::string_view) { return text; };
      };
      audio = audio.Map("id", always("0"), {.into = "start", .name = "Start"})
                  .Map("id", always("-1"), {.into = "end", .name = "End"});
    }
    audio = segments_ ? audio
                            .Map({"audio", "end"}, EndInSeconds,
                                 {.into = "end", .name = "EndInSeconds"})
                            .Select({"audio", "start", "end"})
                      : audio.Select("audio");
    return Join({audio, Texts(folder).Select("text")});
  }

  Dataset AudioList(const std::string& folder) const {
    return ReadList(listing_.root + folder + kKaldiAudioList, {{"entry"}});
  }

  Dataset Texts(const std::string& folder) const {
    return ReadList(listing_.root + folder + "text",
                    {{.name = "text", .default_value = ""}});
  }

  absl::StatusOr<Recordings> ReadRecordings(const std::string& folder) {
    const auto rows =
        ReadColumns(AudioList(folder), {"id", "entry"}, part_.loader);
    if (!rows.ok()) return rows.status();
    const Strings& ids = rows->front();
    Recordings recordings;
    Strings files;
    for (size_t i = 0; i < ids.size(); ++i) {
      const auto& file = recordings[ids[i]] = FileOfEntry(rows->back()[i]);
      if (file.ok()) files.push_back(*file);
    }
    const std::string list = Quoted(listing_.root + folder + kKaldiAudioList);
    if (files.empty()) {
      return absl::DataLossError(absl::StrCat(
          list,
          " names no file: ", recordings.begin()->second.status().message()));
    }

    // All rows are read one way, so that a file of the same name elsewhere
    // never stands in for one that is missing.
    const std::optional<std::string> base = FindBase(folder, files);
    if (!base && std::ranges::all_of(files, [&](const std::string& file) {
          return index_.EndingIn(file).empty();
        })) {
      return absl::NotFoundError(absl::StrCat(
          "none of the files that ", list, " names is there, such as ",
          Quoted(files.front()),
          "; run this where its paths lead from, or give as --data a folder "
          "that holds both it and the audio"));
    }
    for (auto& [id, file] : recordings) {
      if (!file.ok()) continue;
      const std::string name = base ? "" : index_.EndingIn(*file);
      file =
          name.empty() ? From(base.value_or(""), *file) : listing_.root + name;
      if (!file->starts_with(listing_.root)) continue;
      if (std::string below = file->substr(listing_.root.size());
          listing_.Has(below))
        used_.insert(std::move(below));
    }
    return recordings;
  }

  static std::string From(const std::string& base, const std::string& path) {
    if (IsAbsolute(path)) return path;
    const size_t host = base.find("://");
    const size_t start = host == std::string::npos ? 0 : host + 3;
    return base.substr(0, start) +
           std::filesystem::path(base.substr(start) + path)
               .lexically_normal()
               .string();
  }

  // The folder that the paths lead from. For Kaldi that is where it was run,
  // which is usually two above data/train/.
  std::optional<std::string> FindBase(const std::string& folder,
                                      const Strings& files) const {
    constexpr size_t kFilesTried = 8;
    const std::string own = listing_.root + folder;
    for (const std::string& base :
         {own + "../../", own, own + "../", own + "../../../", std::string()}) {
      for (size_t i = 0; i < files.size();
           i += 1 + files.size() / kFilesTried) {
        if (Exists(From(base, files[i]))) return base;
      }
    }
    return std::nullopt;
  }

  bool Exists(const std::string& path) const {
    if (path.starts_with(listing_.root) &&
        listing_.Has(path.substr(listing_.root.size())))
      return true;
    const absl::StatusOr<Listing> found = ListCorpus(path, part_.loader);
    return found.ok() && found->one_file;
  }

  Choice OnlyFolder(const std::string& folder) const {
    return {(part_.training == nullptr ? "--data " : "--test ") +
                ShellWord(listing_.root + folder),
            "just this folder"};
  }

  // Kaldi's recipes keep subsets and unions of their folders side by side.
  absl::Status CheckForSharedIds(const std::string& folder) {
    if (part_.files.size() == 1) return absl::OkStatus();
    const absl::StatusOr<Strings> ids =
        ReadStrings(Texts(folder), "id", part_.loader);
    if (!ids.ok()) return ids.status();
    for (const std::string& id : *ids) {
      const std::string& first =
          folder_of_id_.try_emplace(id, folder).first->second;
      if (first == folder) continue;
      return Ambiguous("two Kaldi folders have the utterance " + Quoted(id),
                       {OnlyFolder(first), OnlyFolder(folder)});
    }
    return absl::OkStatus();
  }

  const CorpusPart& part_;
  const Listing& listing_;
  FileIndex index_;
  // Whether any folder has them.
  bool segments_ = false;
  std::map<std::string, std::string> folder_of_id_;
  std::set<std::string> used_;
  Reading reading_;
};

}  // namespace
}  // namespace kaldi

Strings KaldiAudioLists(const Listing& listing, const std::string& folder) {
  Strings lists;
  for (const std::string& name : listing.names) {
    if (name.starts_with(folder) && NameOf(name) == kKaldiAudioList)
      lists.push_back(name);
  }
  std::erase_if(lists, [&](const std::string& list) {
    const int depth = static_cast<int>(std::ranges::count(list, '/'));
    for (int outer = 0; outer < depth; ++outer) {
      const std::string around = LeadingFolders(list, outer);
      if (around.starts_with(folder) && listing.Has(around + kKaldiAudioList))
        return true;
    }
    return false;
  });
  return lists;
}

Layout KaldiFolders(const Strings& extensions) {
  return {kKaldiLayout, [=](const CorpusPart& part) {
            return kaldi::FolderReader(part, extensions).Read();
          }};
}

}  // namespace shapeline::recipes
