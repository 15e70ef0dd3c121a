#include "shapeline/recipes/layouts/pairs.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "shapeline/io/decode_image.h"
#include "shapeline/recipes/layouts/each_file.h"
#include "shapeline/recipes/layouts/roles.h"
#include "shapeline/recipes/layouts/splits.h"

namespace shapeline::recipes {
namespace {

// ocropy and Tesseract mark a line's files so, and LibriTTS its transcripts.
std::string WithoutVariant(const std::string& key) {
  static const Strings variants = {"gt", "bin", "nrm", "normalized",
                                   "original"};
  return Contains(variants, ExtensionOf(key)) ? WithoutExtension(key) : key;
}

// Keeps one file of each record: the ground truth, or else the first by name.
void DropOtherVariants(Role& role,
                       std::map<std::string, std::string>& left_out) {
  std::map<std::string, std::string> best;
  const auto rank = [](const std::string& stem) {
    return std::pair(!stem.ends_with(".gt"), stem);
  };
  for (const std::string& path : role.paths) {
    const std::string stem = WithoutExtension(path);
    std::string& kept =
        best.try_emplace(WithoutVariant(stem), stem).first->second;
    if (rank(stem) < rank(kept)) kept = stem;
  }
  std::erase_if(role.paths, [&](const std::string& path) {
    const std::string stem = WithoutExtension(path);
    if (best[WithoutVariant(stem)] == stem) return false;
    left_out[path] = "that are another version of a file in use";
    return true;
  });
}

absl::StatusOr<Reading> ReadWithTextFiles(const CorpusPart& part,
                                          const std::string& field) {
  std::vector<Role> roles = {{field}, {"text"}};
  std::set<std::string> names;
  for (const CorpusFile& file : part.files) {
    if (ExtensionOf(file.path) == "txt") continue;
    roles[0].paths.push_back(file.path);
    names.insert(WithoutVariant(WithoutExtension(NameOf(file.path))));
  }
  for (const CorpusFile& file : part.files) {
    if (ExtensionOf(file.path) == "txt" &&
        (!IsDocumentation(file.path) ||
         names.contains(WithoutVariant(WithoutExtension(NameOf(file.path)))))) {
      roles[1].paths.push_back(file.path);
    }
  }
  std::map<std::string, std::string> left_out;
  for (Role& role : roles) DropOtherVariants(role, left_out);
  Pairs pairs = PairUp(part, roles, WithoutVariant);
  if (pairs.paths.empty()) {
    return absl::NotFoundError("no " + field +
                               " file has a .txt of the same name");
  }
  Reading& reading = pairs.reading;
  reading.description = "each " + field + " file has a .txt of the same name";
  reading.left_out = std::move(left_out);
  if (2 * pairs.paths.size() < roles[0].paths.size())
    reading.fit = Fit::kFallback;
  return std::move(reading);
}

absl::StatusOr<Reading> ReadFeaturesAndLabels(const CorpusPart& part) {
  const Strings features = {"features", "feature", "feats", "feat", "inputs"};
  const Strings labels = {"labels", "label", "targets", "tags"};
  const std::vector<Role> roles = {FindRole(part, "features", features),
                                   FindRole(part, "labels", labels)};
  for (const Role& role : roles) {
    if (!role.paths.empty()) continue;
    return absl::NotFoundError(absl::StrCat("there is no folder ", role.field,
                                            "/, and no file NAME_", role.field,
                                            ".npy"));
  }
  Strings words = features;
  words.insert(words.end(), labels.begin(), labels.end());
  return PairUp(
             part, roles,
             [&](const std::string& key) { return WithoutTokens(key, words); })
      .reading;
}

// A folder's name, or with a split in it the word that stands for "clean", so
// that noisy_trainset/ and noisy_testset/ are one track.
std::string TrackOfFolder(const std::string& folder, const std::string& clean) {
  if (SplitNamed(clean) == SplitName::kNone) return folder;
  const Strings shared = WordsOf(clean);
  for (const std::string& word : WordsOf(folder)) {
    if (!Contains(shared, word)) return word;
  }
  return folder;
}

absl::StatusOr<Reading> ReadCleanAndNoisy(const CorpusPart& part) {
  std::vector<Role> roles = {FindRole(part, "clean", {"clean"})};
  const Role clean = roles.front();
  if (clean.paths.empty()) {
    return absl::NotFoundError(
        "there is no folder clean/, and no file NAME_clean.wav");
  }
  const std::string& model = clean.paths.front();
  const Strings model_tokens = TokensOf(WithoutExtension(NameOf(model)));
  const size_t place =
      std::ranges::find_if(model_tokens,
                           [](const std::string& token) {
                             return absl::AsciiStrToLower(token) == "clean";
                           }) -
      model_tokens.begin();
  // What stands in another file's path where "clean" stands in that one's.
  const auto track_of = [&](const std::string& path) -> std::string {
    if (clean.depth >= 0) {
      const Strings parts = PartsOf(path);
      if (clean.depth + 1 >= std::ssize(parts)) return "";
      return TrackOfFolder(WithoutArchiveExtension(parts[clean.depth]),
                           PartsOf(model)[clean.depth]);
    }
    const Strings tokens = TokensOf(WithoutExtension(NameOf(path)));
    if (tokens.size() < 2) return "";
    return absl::AsciiStrToLower(
        place + 1 == model_tokens.size()
            ? tokens.back()
            : tokens[std::min(place, tokens.size() - 1)]);
  };
  std::map<std::string, Strings> tracks;
  for (const CorpusFile& file : part.files) {
    if (std::ranges::binary_search(clean.paths, file.path)) continue;
    const std::string track = track_of(file.path);
    if (!track.empty()) tracks[track].push_back(file.path);
  }
  if (tracks.empty()) {
    return absl::NotFoundError(
        clean.depth >= 0
            ? "there is no folder of inputs beside clean/"
            : "there is no file such as NAME_noisy.wav beside NAME_clean.wav");
  }
  Strings words = {"clean"};
  for (auto& [track, paths] : tracks) {
    roles.push_back({track, std::move(paths), clean.depth});
    words.push_back(absl::AsciiStrToLower(track));
  }
  return PairUp(
             part, roles,
             [&](const std::string& key) { return WithoutTokens(key, words); })
      .reading;
}

// Takes "x3", "_x3" or "_SRF_3" off a name's end, and gives the number or 0.
int TakeScale(std::string& name) {
  if (name.size() < 2 || name.back() < '2' || name.back() > '8') return 0;
  const std::string rest =
      absl::AsciiStrToLower(name.substr(0, name.size() - 1));
  const size_t mark = rest.ends_with("srf_") ? 4 : rest.ends_with('x') ? 1 : 0;
  // But "fox2" is the second fox.
  if (mark == 0 || (rest.size() > mark &&
                    absl::ascii_islower(name[rest.size() - mark - 1]))) {
    return 0;
  }
  const int scale = name.back() - '0';
  name.resize(rest.size() - mark);
  if (!name.empty() && TokensOf(name).back().empty()) name.pop_back();
  return scale;
}

const Strings& SizeWords() {
  static const Strings words = {"hr", "gt", "hq",    "highres",
                                "lr", "lq", "lowres"};
  return words;
}

// A key without the words and folders that give a size or a scale.
std::string ImageName(const std::string& key, int wanted) {
  Strings parts = PartsOf(WithoutTokens(key, SizeWords()));
  for (std::string& name : parts) TakeScale(name);
  const std::string mark = absl::StrCat("x", wanted);
  if (parts.back().ends_with(mark))
    parts.back().resize(parts.back().size() - mark.size());
  std::erase(parts, "");
  return absl::StrJoin(parts, "/");
}

// The scale that a path states, or 0.
int StatedScale(const std::string& path, bool in_name) {
  Strings parts = PartsOf(WithoutTokens(WithoutExtension(path), SizeWords()));
  if (!in_name) parts.pop_back();
  for (std::string& name : parts) {
    if (const int scale = TakeScale(name); scale > 0) return scale;
  }
  return 0;
}

// The commonest ratio of widths in a sample of pairs, or 0 if none can be read.
absl::StatusOr<int64_t> MeasureScale(const CorpusPart& part,
                                     const std::vector<Strings>& pairs) {
  constexpr size_t kSample = 16;
  Strings paths;
  for (size_t i = 0; i < pairs.size(); i += 1 + pairs.size() / kSample) {
    for (const std::string& name : pairs[i])
      paths.push_back(part.listing.root + name);
  }
  const auto infos = ReadEach(paths, part.loader, [](const std::string& path) {
    return ReadImageInfo(path);
  });
  if (!infos.ok()) return infos.status();
  std::map<int64_t, int> votes;
  for (size_t i = 0; i < infos->size(); i += 2) {
    const absl::StatusOr<ImageInfo>& large = (*infos)[i];
    const absl::StatusOr<ImageInfo>& small = (*infos)[i + 1];
    if (!large.ok() || !small.ok()) continue;
    ++votes[std::max<int64_t>(1,
                              std::lround(static_cast<double>(large->width) /
                                          static_cast<double>(small->width)))];
  }
  if (votes.empty()) return 0;
  return std::ranges::max_element(votes, {},
                                  [](const auto& vote) { return vote.second; })
      ->first;
}

// Of a corpus that holds several scales, keeps one.
absl::Status KeepOneScale(const CorpusPart& part, int64_t scale,
                          std::vector<Role>& roles, Reading& reading) {
  // A mark that both files of a pair have in their name is part of that name.
  std::set<std::string> large_names;
  for (const std::string& path : roles[0].paths)
    large_names.insert(NameOf(path));
  const auto stated = [&](const std::string& path, const Role& role) {
    return StatedScale(path,
                       role.depth < 0 || !large_names.contains(NameOf(path)));
  };
  std::map<int, int64_t> counts;
  for (const std::string& path : roles[1].paths)
    ++counts[stated(path, roles[1])];
  counts.erase(0);
  if (counts.size() < 2) return absl::OkStatus();
  if (!counts.contains(static_cast<int>(scale))) {
    std::vector<Choice> choices;
    choices.reserve(counts.size());
    for (const auto& [found, count] : counts) {
      choices.push_back(
          {absl::StrCat("--scale ", found), CountOf(count, "pair")});
    }
    return Ambiguous(Quoted(part.listing.root + part.folder) +
                         " holds pairs at several scales",
                     choices);
  }
  for (Role& role : roles) {
    std::erase_if(role.paths, [&](const std::string& path) {
      const int found = stated(path, role);
      if (found == 0 || found == scale) return false;
      reading.left_out[path] = "for another --scale";
      return true;
    });
  }
  return absl::OkStatus();
}

absl::StatusOr<Reading> ReadLargeAndSmall(const CorpusPart& part,
                                          int64_t scale) {
  if (scale == 0 && part.training != nullptr) scale = part.training->scale;
  std::vector<Role> roles = {
      FindRole(part, "hr", {"hr", "gt", "hq", "highres"}),
      FindRole(part, "lr", {"lr", "lq", "lowres"})};
  const bool both_marked = !roles[0].paths.empty() && !roles[1].paths.empty();
  const auto add_the_rest = [&](Role& role, const Role& other,
                                bool with_scale) {
    if (!role.paths.empty()) return;
    for (const CorpusFile& file : part.files) {
      if (!std::ranges::binary_search(other.paths, file.path) &&
          (!with_scale || StatedScale(file.path, /*in_name=*/true) > 0)) {
        role.paths.push_back(file.path);
      }
    }
  };
  add_the_rest(roles[1], roles[0], /*with_scale=*/true);
  add_the_rest(roles[0], roles[1], /*with_scale=*/false);

  // First, whether these are pairs at all.
  const auto name_of = [&](const std::string& key) {
    return ImageName(key, static_cast<int>(scale));
  };
  const size_t matched = PairUp(part, roles, name_of).paths.size();
  const bool few =
      20 * matched < part.files.size() && part.options.layout.empty();
  if (!(both_marked && roles[1].depth >= 0)) {
    if (matched == 0 || (few && part.options.resuming)) {
      return absl::NotFoundError(
          "there are no folders HR/ and LR/, and no files NAME_HR.png and "
          "NAME_LR.png");
    }
    if (few) {
      return Ambiguous(
          absl::StrCat(Quoted(part.listing.root + part.folder), " holds only ",
                       CountOf(static_cast<int64_t>(matched), "pair"),
                       " among its images"),
          {{"--layout pairs", "use the pairs"},
           {"--layout files", "shrink each image to make its pair"}});
    }
  }

  Reading others;
  if (absl::Status kept = KeepOneScale(part, scale, roles, others); !kept.ok())
    return kept;
  Pairs pairs = PairUp(part, roles, name_of);
  Reading& reading = pairs.reading;
  reading.left_out = std::move(others.left_out);
  const absl::StatusOr<int64_t> measured = MeasureScale(part, pairs.paths);
  if (!measured.ok()) return measured.status();
  reading.scale = *measured;
  if (reading.scale == 0) return std::move(reading);  // Open says why.
  const std::string found = absl::StrCat(
      "pairs such as ", Quoted(part.listing.root + pairs.paths[0][0]), " and ",
      Quoted(part.listing.root + pairs.paths[0][1]), " have a scale of ",
      reading.scale);
  if (reading.scale < 2 || reading.scale > 8) {
    return absl::FailedPreconditionError(
        found +
        ", but it must be from 2 to 8; name only the large images, and the "
        "small ones are made from them");
  }
  if (scale != 0 && reading.scale != scale) {
    return absl::FailedPreconditionError(
        absl::StrCat(found, ", not ", scale,
                     part.training != nullptr && part.training->scale != 0
                         ? " as for training; name other pairs with --test"
                         : absl::StrCat("; use --scale ", reading.scale)));
  }
  return std::move(reading);
}

}  // namespace

Layout WithTextFiles(const std::string& field) {
  return {"pairs", [=](const CorpusPart& part) {
            return ReadWithTextFiles(part, field);
          }};
}

Layout FeaturesAndLabels() { return {"pairs", ReadFeaturesAndLabels}; }

Layout CleanAndNoisy() { return {"pairs", ReadCleanAndNoisy}; }

Layout LargeAndSmall(int64_t scale) {
  return {"pairs", [=](const CorpusPart& part) {
            return ReadLargeAndSmall(part, scale);
          }};
}

}  // namespace shapeline::recipes
