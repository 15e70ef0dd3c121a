#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/text/manifest_rows.h"

namespace shapeline::internal {
namespace {

// Python's json module writes NaN and Infinity, which JSON lacks. Like null,
// they are harmless in a column that is not read.
std::string NonFiniteAsNull(std::string_view line, bool& found) {
  constexpr std::string_view kWords[] = {"NaN", "Infinity", "-Infinity"};
  std::string json;
  for (bool in_string = false; !line.empty();) {
    const auto* word = std::ranges::find_if(
        kWords, [&](std::string_view each) { return line.starts_with(each); });
    if (!in_string && word != std::end(kWords)) {
      found = true;
      json += "null";
      line.remove_prefix(word->size());
      continue;
    }
    if (line[0] == '"') in_string = !in_string;
    const std::string_view next = line.substr(0, line[0] == '\\' ? 2 : 1);
    json += next;
    line.remove_prefix(next.size());
  }
  return json;
}

// Flattens one line's object into names and values. Unlike a parsed document,
// it keeps each number as it is spelled.
class JsonMembers final : public nlohmann::json::json_sax_t {
 public:
  struct Value {
    std::string text;
    bool is_cell;  // If not, `text` says what it is.
  };

  explicit JsonMembers(const ReadManifestOptions& options)
      : nesting_(options.limits.nesting) {
    for (const ManifestColumn& column : options.columns) {
      longest_name_ = std::max(longest_name_, column.name.size());
    }
  }

  absl::Status Parse(const std::string& line) {
    names.clear();
    values.clear();
    prefixes_.clear();
    depth_ = 0;
    fault_ = absl::OkStatus();
    has_nan_ = false;
    const bool plain = line.find("NaN") == std::string::npos &&
                       line.find("Infinity") == std::string::npos;
    plain ? nlohmann::json::sax_parse(line, this)
          : nlohmann::json::sax_parse(NonFiniteAsNull(line, has_nan_), this);
    return fault_;
  }

  bool null() override {
    return Add(has_nan_ ? "null, NaN or an infinity" : "null", false);
  }
  bool boolean(bool value) override { return Add(value ? "true" : "false"); }
  bool number_integer(int64_t value) override {
    return Add(std::to_string(value));
  }
  bool number_unsigned(uint64_t value) override {
    return Add(std::to_string(value));
  }
  bool number_float(double, const std::string& spelling) override {
    // The parser has put in the decimal point of the program's locale.
    std::string text = spelling;
    std::ranges::replace(text, ',', '.');
    return Add(std::move(text));
  }
  bool string(std::string& value) override { return Add(std::move(value)); }
  bool binary(binary_t&) override { return false; }
  bool key(std::string& name) override {
    key_ = std::move(name);
    return true;
  }

  bool start_object(size_t) override {
    if (depth_ == 0) {
      prefixes_.emplace_back();
    } else if (Add("an object", false) && Listening() &&
               names.back().size() < longest_name_) {
      prefixes_.push_back(names.back() + '.');
    }
    return Enter();
  }
  bool start_array(size_t) override { return Add("a list", false) && Enter(); }
  bool end_object() override {
    if (Listening()) prefixes_.pop_back();
    return end_array();
  }
  bool end_array() override {
    --depth_;
    return true;
  }

  bool parse_error(size_t position, const std::string& token,
                   const nlohmann::json::exception&) override {
    fault_ = BadData(
        "expected one JSON object in the line, but it goes wrong "
        "at byte ",
        position, ", after ", ShowText(token));
    return false;
  }

  std::vector<std::string> names;
  std::vector<Value> values;

 private:
  // Whether a declared column could be in the innermost object.
  bool Listening() const { return std::ssize(prefixes_) == depth_; }

  bool Add(std::string text, bool is_cell = true) {
    if (depth_ == 0) {
      fault_ = BadData("expected a JSON object, but found ",
                       is_cell ? ShowText(text) : text);
    } else if (Listening()) {
      names.push_back(prefixes_.back() + key_);
      values.push_back({std::move(text), is_cell});
    }
    return fault_.ok();
  }

  bool Enter() {
    if (++depth_ > nesting_) {
      fault_ = OverLimit("its JSON is nested too deeply", nesting_, "nesting");
    }
    return fault_.ok();
  }

  int nesting_;
  bool has_nan_ = false;
  size_t longest_name_ = 0;
  std::vector<std::string> prefixes_;
  int depth_ = 0;
  std::string key_;
  absl::Status fault_;
};

}  // namespace

absl::Status ReadJsonRows(const RowReading& reading) {
  const std::vector<ManifestColumn>& declared = reading.options.columns;
  JsonMembers members(reading.options);
  // Most lines have the same names as the one before.
  std::vector<std::string> names;
  ColumnPlaces columns(declared, names);
  const auto pick = [&](ManifestRow& row) {
    SL_RETURN_IF_ERROR(members.Parse(reading.lines.line()));
    if (members.names != names) {
      names = members.names;
      columns = ColumnPlaces(declared, names);
    }
    absl::Status fault = columns.fault;
    for (size_t i = 0; i < declared.size(); ++i) {
      if (columns.places[i] < 0) continue;
      const JsonMembers::Value& value = members.values[columns.places[i]];
      if (value.is_cell) {
        row.cells[i] = value.text;
      } else {
        fault.Update(BadData("column ", Quote(declared[i].name),
                             ": expected a text or a number, but found ",
                             value.text));
      }
    }
    return fault;
  };
  for (bool more = true; more;) {
    if (TrimBlanks(reading.lines.line()).empty()) {
      reading.counts.Add(kEmptyRows);
    } else {
      ManifestRow row = {reading.lines.number(),
                         std::vector<std::string>(declared.size())};
      row.fault = pick(row);
      reading.take(row);
    }
    SL_ASSIGN_OR_RETURN(more, reading.lines.Next());
  }
  return absl::OkStatus();
}

}  // namespace shapeline::internal
