#include "shapeline/recipes/layouts/value_files.h"

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "shapeline/io/list_files.h"
#include "shapeline/recipes/layouts/each_file.h"
#include "shapeline/storage/byte_source.h"

namespace shapeline::recipes {
namespace {

using Value = absl::StatusOr<std::string>;
using ValueParser = std::function<Value(const std::string& text)>;

constexpr int64_t kMostValueFileBytes = 16 << 20;

Value ReadValueFile(const std::string& path) {
  const auto file = OpenFile(path);
  if (!file.ok()) return file.status();
  if ((*file)->size() > kMostValueFileBytes) {
    return absl::DataLossError(
        absl::StrCat("it is larger than ", kMostValueFileBytes >> 20, " MiB"));
  }
  const Value text = (*file)->Peek(0, kMostValueFileBytes);
  if (!text.ok()) return text.status();
  return std::string(absl::StripPrefix(*text, "\uFEFF"));
}

// Below the listing's root, for the part's files that have one.
std::map<std::string, std::string> ValueFilesOf(const CorpusPart& part,
                                                const std::string& extension) {
  std::map<std::string, std::string> found;
  for (const CorpusFile& file : part.files) {
    const std::string name = WithoutExtension(file.path) + '.' + extension;
    if (ExtensionOf(file.path) != "txt" && part.listing.Has(name))
      found[file.path] = name;
  }
  return found;
}

// Reads each value now and once, as the dataset will be opened several times.
absl::StatusOr<Reading> ReadValues(const CorpusPart& part,
                                   const ManifestFields& fields,
                                   const std::string& extension,
                                   const ValueParser& parse) {
  const std::string& root = part.listing.root;
  const auto value_files = ValueFilesOf(part, extension);
  Strings paths;
  for (const auto& [file, name] : value_files) paths.push_back(root + name);
  std::ranges::sort(paths);
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  const auto read = ReadEach(paths, part.loader, [&](const std::string& path) {
    Value value = ReadValueFile(path);
    if (value.ok()) value = parse(*value);
    if (value.ok() && value->empty() && fields.value == "label")
      value = absl::DataLossError("the label is empty");
    if (value.ok()) return value;
    return Value(absl::DataLossError(
        absl::StrCat(Quoted(path), ": ", value.status().message())));
  });
  if (!read.ok()) return read.status();
  if (std::ranges::none_of(*read, &Value::ok)) return read->front().status();

  Reading reading;
  for (const CorpusFile& file : part.files) {
    if (ExtensionOf(file.path) != "txt") reading.used.push_back(file.path);
  }
  const Dataset files = FromFiles(root, reading.used, {.field = fields.file});
  const auto values = std::make_shared<std::map<std::string, Value>>();
  for (const auto& [file, name] : value_files) {
    const Value& value =
        (*read)[std::ranges::lower_bound(paths, root + name) - paths.begin()];
    values->emplace(root + file, value);
    reading.used.push_back(name);
    if (value.ok() && fields.value == "label") reading.labels[file] = *value;
  }
  const auto look_up = [values, extension](std::string_view path) -> Value {
    const auto found = values->find(std::string(path));
    if (found != values->end()) return found->second;
    return absl::DataLossError("it has no ." + extension +
                               " of the same name; add that, or remove this");
  };
  reading.branches = {files.Map(fields.file, look_up,
                                {.into = fields.value, .name = "ValueFile"})};
  return reading;
}

Value ParseClass(const std::string& text) {
  std::string label(absl::StripAsciiWhitespace(text));
  if (label.find_first_of("\r\n") != std::string::npos)
    return absl::DataLossError("it has several lines, and not one label");
  if (!IsPrintable(label))
    return absl::DataLossError("expected a label in UTF-8, but found " +
                               Quoted(label.substr(0, 40)));
  return label;
}

// "a.0.b" is b in the first element of the list a.
Value ParseJsonValue(const std::string& text, const std::string& key) {
  const auto whole = nlohmann::json::parse(text, nullptr, false);
  if (whole.is_discarded())
    return absl::DataLossError("it is not valid JSON in UTF-8");
  const nlohmann::json* value = &whole;
  const Strings steps =
      whole.contains(key) ? Strings{key} : Strings(absl::StrSplit(key, '.'));
  for (const std::string& step : steps) {
    if (size_t index = 0; value->is_array() && absl::SimpleAtoi(step, &index) &&
                          index < value->size()) {
      value = &(*value)[index];
    } else if (value->contains(step)) {
      value = &(*value)[step];
    } else {
      return absl::DataLossError("it has no key " + Quoted(key));
    }
  }
  if (value->is_string()) return value->get<std::string>();
  if (value->is_number() || value->is_boolean()) return value->dump();
  return absl::DataLossError(absl::StrCat("expected a text or a number as ",
                                          Quoted(key), ", but found ",
                                          value->type_name()));
}

}  // namespace

Layout WithClassFiles(const std::string& field) {
  const auto read = [=](const CorpusPart& part) -> absl::StatusOr<Reading> {
    if (ValueFilesOf(part, "cls").empty()) {
      return absl::NotFoundError("no " + field +
                                 " file has a .cls of the same name");
    }
    auto reading = ReadValues(part, {field, "label"}, "cls", ParseClass);
    if (reading.ok())
      reading->description = "each file's label is in a .cls of the same name";
    return reading;
  };
  return {"pairs", read};
}

absl::StatusOr<Reading> ReadJsonFiles(const CorpusPart& part,
                                      const ManifestFields& fields) {
  constexpr size_t kSample = 8;
  Strings sample;
  for (const auto& [file, name] : ValueFilesOf(part, "json")) {
    if (sample.size() == kSample) break;
    const std::string path = part.listing.root + name;
    if (!Contains(sample, path)) sample.push_back(path);
  }
  if (sample.empty()) return absl::NotFoundError("");
  const auto texts = ReadEach(sample, part.loader, ReadValueFile);
  if (!texts.ok()) return texts.status();
  std::string objects;
  for (const Value& text : *texts) objects += text.value_or("");
  const Value key = FindJsonKey(sample.front(), objects, fields, part);
  if (!key.ok()) return key.status();
  auto reading = ReadValues(part, fields, "json", [&](const std::string& text) {
    return ParseJsonValue(text, *key);
  });
  if (!reading.ok()) return reading;
  reading->description =
      absl::StrCat("each file's ", fields.value, " is ", Quoted(*key),
                   " in a .json of the same name");
  // A .txt beside it says the same, as img2dataset writes both.
  if (fields.value != "label") reading->fit = Fit::kFallback;
  return reading;
}

}  // namespace shapeline::recipes
