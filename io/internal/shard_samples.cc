#include "shapeline/io/internal/shard_samples.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "shapeline/base/hash.h"
#include "shapeline/storage/internal/walker.h"

namespace shapeline::internal {
namespace {

// The choices that stand for no extension.
constexpr uint8_t kNoMember = 255;
constexpr uint8_t kTwoMembers = 254;

constexpr std::string_view kGzip = ".gz";

// Where the extension's dot is, unless the member belongs to no sample.
std::optional<size_t> FindExtension(const Member& member, ExtensionAt at) {
  std::string_view name = member.name;
  const std::string_view top = name.substr(0, name.find('/'));
  if (member.kind == Member::kSpecial || name.starts_with('.') ||
      name.find("/.") != std::string_view::npos ||
      (top.starts_with("__") && top.ends_with("__"))) {
    return std::nullopt;
  }
  const size_t first = name.find('.', name.rfind('/') + 1);
  if (first == std::string_view::npos) return std::nullopt;
  if (at == ExtensionAt::kFirstDot) return first;
  if (name.ends_with(kGzip)) name.remove_suffix(kGzip.size());
  return name.size() > first ? name.rfind('.') : first;
}

std::string_view CommonPrefix(const std::vector<std::string>& texts) {
  std::string_view prefix = texts.empty() ? std::string_view() : texts[0];
  for (const std::string& text : texts) {
    prefix = {prefix.begin(), std::ranges::mismatch(prefix, text).in1};
  }
  return prefix;
}

// How a field takes the members with some extension.
struct Match {
  size_t rank = std::numeric_limits<size_t>::max();  // The lowest is taken.
  uint8_t choice = kNoMember;
};

// Works out the matches once for each spelling of an extension.
class ExtensionMatcher {
 public:
  explicit ExtensionMatcher(const std::vector<ShardField>& fields)
      : fields_(fields) {}

  const std::vector<Match>& MatchesOf(std::string_view extension) {
    const auto [entry, added] = matches_.try_emplace(
        absl::string_view(extension.data(), extension.size()));
    if (added) {
      for (const ShardField& field : fields_) {
        entry->second.push_back(MatchOf(field, extension));
      }
    }
    return entry->second;
  }

  const std::vector<std::string>& taken() const { return taken_; }

 private:
  Match MatchOf(const ShardField& field, std::string_view extension) {
    const std::string lower =
        absl::AsciiStrToLower(std::string(extension.substr(1)));
    for (size_t i = 0; i < field.extensions.size(); ++i) {
      if (lower == field.extensions[i]) return {2 * i, Take(extension)};
      if (extension.ends_with(kGzip) &&
          lower == Cat(field.extensions[i], kGzip)) {
        // Storage unpacks a member that is named without its ".gz".
        extension.remove_suffix(kGzip.size());
        return {2 * i + 1, Take(extension)};
      }
    }
    return {};
  }

  uint8_t Take(std::string_view extension) {
    const size_t index = std::ranges::find(taken_, extension) - taken_.begin();
    if (index == taken_.size() && index <= kTwoMembers) {
      taken_.emplace_back(extension);
    }
    return static_cast<uint8_t>(index);
  }

  const std::vector<ShardField>& fields_;
  absl::flat_hash_map<std::string, std::vector<Match>> matches_;
  std::vector<std::string> taken_;
};

}  // namespace

absl::StatusOr<ShardSamples> ShardSamples::Of(
    const MemberTable& members, const ReadShardsOptions& options) {
  const size_t fields = options.fields.size();
  ExtensionMatcher matcher(options.fields);
  std::vector<std::string> stems;
  std::vector<std::pair<int64_t, size_t>> starts;  // An offset and its sample.
  std::vector<Match> best;
  // Names that begin alike are sorted together, so a sample can gain members
  // for as long as its stem begins the current name.
  std::vector<size_t> unfinished;
  int64_t left_out = 0;
  for (MemberTable::Cursor cursor(members); cursor.Next();) {
    const Member& member = cursor.member();
    const std::optional<size_t> dot =
        FindExtension(member, options.extension_at);
    if (!dot) {
      ++left_out;
      continue;
    }
    const std::string_view name = member.name;
    const std::string_view stem = name.substr(0, *dot);
    while (!unfinished.empty() && !name.starts_with(stems[unfinished.back()])) {
      unfinished.pop_back();
    }
    const auto found = std::ranges::find_if(
        unfinished, [&](size_t other) { return stems[other] == stem; });
    const size_t sample = found != unfinished.end() ? *found : stems.size();
    if (sample == stems.size()) {
      unfinished.push_back(stems.size());
      starts.emplace_back(member.offset, stems.size());
      stems.emplace_back(stem);
      best.resize(best.size() + fields);
    }
    starts[sample].first = std::min(starts[sample].first, member.offset);
    const std::vector<Match>& matches = matcher.MatchesOf(name.substr(*dot));
    for (size_t field = 0; field < fields; ++field) {
      Match& kept = best[sample * fields + field];
      if (matches[field].rank < kept.rank) {
        kept = matches[field];
      } else if (matches[field].rank == kept.rank && kept.choice != kNoMember) {
        kept.choice = kTwoMembers;
      }
    }
  }
  if (matcher.taken().size() > kTwoMembers) {
    return BadData("the fields' extensions are written in more than ",
                   int{kTwoMembers}, " ways");
  }

  if (!std::ranges::is_sorted(starts)) std::ranges::sort(starts);
  const std::string prefix(CommonPrefix(stems));
  std::string names(prefix);
  std::vector<std::string> ordered;
  std::vector<int64_t> ends;
  std::vector<uint8_t> choices;
  ordered.reserve(stems.size());
  choices.reserve(best.size());
  for (const auto& [offset, sample] : starts) {
    ends.push_back(std::ssize(names.append(stems[sample], prefix.size())));
    ordered.push_back(std::move(stems[sample]));
    for (size_t field = 0; field < fields; ++field) {
      choices.push_back(best[sample * fields + field].choice);
    }
  }
  const StringTable extensions(matcher.taken());
  const Blob chosen = Blob::Of(std::move(choices));
  const auto fingerprint =
      static_cast<int64_t>(HashOf(StringTable(ordered).Fingerprint(),
                                  extensions.Fingerprint(), chosen.bytes));
  return ShardSamples(
      {Blob::Of(std::vector<int64_t>{left_out, std::ssize(prefix),
                                     std::ssize(ends), fingerprint}),
       Blob::Of(std::vector<char>(names.begin(), names.end())),
       WordTable(ends).bytes(), extensions.text(), extensions.ends(), chosen});
}

ShardSamples::ShardSamples(absl::Span<const Blob> parts)
    : numbers_(parts[0]),
      names_(parts[1]),
      name_ends_(parts[2], numbers_.words()[kSamples]),
      extensions_(parts[3], parts[4]),
      choices_(parts[5]),
      fields_(choices_.bytes.size() / std::max<int64_t>(size(), 1)) {}

std::vector<Blob> ShardSamples::parts() const {
  return {numbers_,           names_,  name_ends_.bytes(), extensions_.text(),
          extensions_.ends(), choices_};
}

std::string_view ShardSamples::rest_of_name(int64_t sample) const {
  const int64_t begin =
      sample == 0 ? std::ssize(common_prefix()) : name_ends_[sample - 1];
  return names_.bytes.substr(begin, name_ends_[sample] - begin);
}

std::string_view ShardSamples::choices(int64_t sample) const {
  return choices_.bytes.substr(sample * fields_, fields_);
}

bool ShardSamples::complete(int64_t sample) const {
  return std::ranges::all_of(
      choices(sample), [](uint8_t choice) { return choice < kTwoMembers; });
}

std::string_view ShardSamples::extension(int64_t sample, int field) const {
  const auto choice = static_cast<uint8_t>(choices(sample)[field]);
  return choice < kTwoMembers ? extensions_[choice] : std::string_view();
}

absl::Status ShardSamples::Explain(int64_t sample, const MemberTable& members,
                                   const ReadShardsOptions& options) const {
  constexpr size_t kMostNamed = 8;
  const std::string_view chosen = choices(sample);
  const auto fault = std::ranges::find_if(
      chosen, [](uint8_t choice) { return choice >= kTwoMembers; });
  const ShardField& field = options.fields[fault - chosen.begin()];

  const std::string start = Cat(common_prefix(), rest_of_name(sample), '.');
  std::vector<std::string> names;
  bool fits_last_dot = false;
  MemberTable::Cursor cursor(members);
  const Member& member = cursor.member();
  for (bool more = cursor.Seek(start);
       more && member.name.starts_with(start) && names.size() < kMostNamed;
       more = cursor.Next()) {
    if (FindExtension(member, options.extension_at) != start.size() - 1) {
      continue;
    }
    names.push_back(Quote(member.name));
    fits_last_dot |= HasExtension(member.name, field.extensions);
  }
  const bool two = static_cast<uint8_t>(*fault) == kTwoMembers;
  return BadData(
      "the sample has ", two ? "two members" : "no member", " for ",
      Quote(field.name), ", which takes ", Join(field.extensions, " or "),
      "; it has ", Join(names, ", "),
      !two && fits_last_dot && options.extension_at == ExtensionAt::kFirstDot
          ? "; where names hold dots, set `extension_at` to kLastDot"
          : "");
}

}  // namespace shapeline::internal
