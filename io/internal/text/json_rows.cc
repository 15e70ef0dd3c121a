#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/text/cell_values.h"
#include "shapeline/io/internal/text/manifest_rows.h"

namespace shapeline::internal {
namespace {

// Python's json module writes NaN and Infinity, which JSON lacks. Like null,
// they are harmless in a column that is not read. `nulls` gets the word that
// each null of the result stands for.
std::string NonFiniteAsNull(std::string_view line,
                            std::deque<std::string_view>& nulls) {
  constexpr std::string_view kWords[] = {"null", "NaN", "Infinity",
                                         "-Infinity"};
  std::string json;
  for (bool in_string = false; !line.empty();) {
    const auto* word = std::ranges::find_if(
        kWords, [&](std::string_view each) { return line.starts_with(each); });
    if (!in_string && word != std::end(kWords)) {
      nulls.push_back(*word);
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

// Flattens one object into names and values. Unlike a parsed document, it keeps
// each number as it is spelled.
class JsonMembers final : public nlohmann::json::json_sax_t {
 public:
  enum class Kind : uint8_t { kNumber, kText, kNumberList, kNull, kOther };

  struct Value {
    Kind kind;
    std::string text;  // For the last two kinds, what it is.
  };

  explicit JsonMembers(const ReadManifestOptions& options)
      : nesting_(options.limits.nesting) {
    for (const ManifestColumn& column : options.columns) {
      longest_name_ = std::max(longest_name_, column.name.size());
      const std::string name = LooseName(column.name);
      if (IsList(column.type)) lists_.insert(name);
      for (size_t dot = 0;
           (dot = name.find('.', dot + 1)) != std::string::npos;) {
        if (!absl::ascii_isdigit(name[dot + 1])) continue;
        indexed_.insert(name.substr(0, dot));
        indices_.insert(
            name.substr(dot + 1, name.find('.', dot + 1) - dot - 1));
      }
    }
  }

  absl::Status Parse(const std::string& json) {
    names.clear();
    values.clear();
    levels_.clear();
    nulls_.clear();
    depth_ = 0;
    fault_ = absl::OkStatus();
    const bool plain = json.find("NaN") == std::string::npos &&
                       json.find("Infinity") == std::string::npos;
    plain ? nlohmann::json::sax_parse(json, this)
          : nlohmann::json::sax_parse(NonFiniteAsNull(json, nulls_), this);
    return fault_;
  }

  bool null() override {
    if (nulls_.empty()) return Add(Kind::kNull, "null");
    const std::string_view word = nulls_.front();
    nulls_.pop_front();
    // pandas writes NaN for a value that is missing.
    return Add(word.ends_with("Infinity") ? Kind::kOther : Kind::kNull, word);
  }
  bool boolean(bool value) override {
    return Add(Kind::kText, value ? "true" : "false");
  }
  bool number_integer(int64_t value) override {
    return Add(Kind::kNumber, std::to_string(value));
  }
  bool number_unsigned(uint64_t value) override {
    return Add(Kind::kNumber, std::to_string(value));
  }
  bool number_float(double, const std::string& spelling) override {
    // The parser has put in the decimal point of the program's locale.
    std::string text = spelling;
    std::ranges::replace(text, ',', '.');
    return Add(Kind::kNumber, text);
  }
  bool string(std::string& value) override { return Add(Kind::kText, value); }
  bool binary(binary_t&) override { return false; }
  bool key(std::string& name) override {
    key_ = std::move(name);
    return true;
  }

  bool start_object(size_t) override {
    const size_t before = names.size();
    if (depth_ == 0) {
      levels_.emplace_back();
    } else if (Add(Kind::kOther, "an object") && names.size() > before &&
               names.back().size() < longest_name_) {
      levels_.push_back({.prefix = names.back() + '.'});
    }
    return Enter();
  }
  bool start_array(size_t) override {
    const size_t before = names.size();
    if (Add(Kind::kOther, "a list") && names.size() > before &&
        !(lists_.empty() && indexed_.empty())) {
      const std::string name = LooseName(names.back());
      if (lists_.contains(name)) values.back() = {Kind::kNumberList, "["};
      if (lists_.contains(name) || indexed_.contains(name)) {
        levels_.push_back({.prefix = names.back() + '.',
                           .list = std::ssize(values) - 1,
                           .indexed = indexed_.contains(name)});
      }
    }
    return fault_.ok() && Enter();
  }
  bool end_object() override { return Leave(); }
  bool end_array() override {
    if (Listening() && values[levels_.back().list].kind == Kind::kNumberList) {
      values[levels_.back().list].text += ']';
    }
    return Leave();
  }

  bool parse_error(size_t position, const std::string& token,
                   const nlohmann::json::exception&) override {
    fault_ =
        BadData("expected one JSON object, but found a syntax error at byte ",
                position, ", after ", ShowText(token));
    return false;
  }

  std::vector<std::string> names;
  std::vector<Value> values;

 private:
  // An object or a list in which a declared column could be.
  struct Level {
    std::string prefix = {};
    // Of a list: its place in `values`, whether columns name its elements, and
    // how many it has had.
    int64_t list = -1;
    bool indexed = false;
    int64_t elements = 0;
  };

  // Whether the innermost object or list has a Level.
  bool Listening() const { return std::ssize(levels_) == depth_; }

  static std::string Show(Kind kind, std::string_view text) {
    return kind == Kind::kText ? ShowText(text) : std::string(text);
  }

  bool Add(Kind kind, std::string_view text) {
    if (depth_ == 0) {
      fault_ = BadData("expected a JSON object, but found ", Show(kind, text));
    } else if (Listening() &&
               (levels_.back().list < 0 || AddElement(kind, text))) {
      names.push_back(levels_.back().prefix + key_);
      values.push_back({kind, std::string(text)});
    }
    return fault_.ok();
  }

  // True if a column may name the element, whose index is then the key.
  bool AddElement(Kind kind, std::string_view text) {
    Level& level = levels_.back();
    const int64_t index = level.elements++;
    Value& list = values[level.list];
    // As in a single cell, a number may be in quotes.
    const bool number =
        kind == Kind::kNumber ||
        (kind == Kind::kText && !text.empty() &&
         text.find_first_of(", \t\n") == std::string_view::npos);
    if (list.kind == Kind::kNumberList && number) {
      if (index > 0) list.text += ',';
      list.text += text;
    } else if (list.kind == Kind::kNumberList) {
      list = {Kind::kOther,
              Cat("a list whose element ", index, " is ", Show(kind, text))};
    }
    if (!level.indexed) return false;
    key_ = std::to_string(index);
    return indices_.contains(key_);
  }

  bool Enter() {
    if (++depth_ > nesting_) {
      fault_ = OverLimit("its JSON is nested too deeply", nesting_, "nesting");
    }
    return fault_.ok();
  }

  bool Leave() {
    if (Listening()) levels_.pop_back();
    --depth_;
    return true;
  }

  int nesting_;
  size_t longest_name_ = 0;
  // The LooseNames of the lists that are columns, and of those whose elements
  // are; and the indices that columns use.
  absl::flat_hash_set<std::string> lists_;
  absl::flat_hash_set<std::string> indexed_;
  absl::flat_hash_set<std::string> indices_;
  std::deque<std::string_view> nulls_;
  std::vector<Level> levels_;
  int depth_ = 0;
  std::string key_;
  absl::Status fault_;
};

// Turns objects into rows.
class JsonTable {
 public:
  explicit JsonTable(const RowReading& reading)
      : reading_(reading),
        members_(reading.options),
        columns_(reading.options.columns, names_) {}

  // Takes a row in any case, and returns the error if `json` is no object.
  absl::Status Add(int64_t line, const std::string& json) {
    ManifestRow row = {
        line, std::vector<std::string>(reading_.options.columns.size())};
    absl::Status parsed = members_.Parse(json);
    row.fault = parsed.ok() ? Pick(row.cells) : parsed;
    reading_.take(row);
    return parsed;
  }

 private:
  absl::Status Pick(std::vector<std::string>& cells) {
    using enum JsonMembers::Kind;
    const std::vector<ManifestColumn>& declared = reading_.options.columns;
    if (members_.names != names_) {  // Mostly they are those of the last row.
      names_ = members_.names;
      columns_ = ColumnPlaces(declared, names_);
    }
    absl::Status fault = columns_.fault;
    for (size_t i = 0; i < declared.size(); ++i) {
      if (columns_.places[i] < 0) continue;
      const auto& [kind, text] = members_.values[columns_.places[i]];
      const bool list = IsList(declared[i].type);
      if (kind == kText || kind == (list ? kNumberList : kNumber)) {
        cells[i] = text;
      } else if (kind != kNull || !declared[i].default_value) {
        fault.Update(BadData("column ", Quote(declared[i].name), ": expected ",
                             list ? "a list of numbers" : "a text or a number",
                             ", but found ",
                             kind == kNumberList ? "a list" : text));
      }
    }
    return fault;
  }

  const RowReading& reading_;
  JsonMembers members_;
  std::vector<std::string> names_;
  ColumnPlaces columns_;
};

// Cuts a list into its elements, so that the whole is never in memory and each
// has its line.
class JsonListSplitter {
 public:
  explicit JsonListSplitter(const RowReading& reading)
      : reading_(reading), table_(reading) {}

  absl::Status AddLine(std::string_view line) {
    bool in_string = false;
    bool escaped = false;
    for (const char byte : line) {
      if (in_string) {
        in_string = escaped || byte != '"';
        escaped = !escaped && byte == '\\';
      } else if (byte == ' ' || byte == '\t') {
        if (element_.empty()) continue;
      } else if (depth_ == 0) {
        if (closed_) return AtLine("more follows the end of the JSON list");
        depth_ = 1;
        continue;
      } else if (depth_ == 1 && (byte == ',' || byte == ']' || byte == '}')) {
        if (byte == '}') return AtLine("a } closes no object");
        SL_RETURN_IF_ERROR(EndElement());
        closed_ = byte == ']';
        depth_ = closed_ ? 0 : 1;
        continue;
      } else {
        in_string = byte == '"';
        depth_ += (byte == '[' || byte == '{') - (byte == ']' || byte == '}');
      }
      if (element_.empty()) element_line_ = reading_.lines.number();
      element_ += byte;
    }
    if (in_string) return AtLine("a JSON string is not closed");
    const int64_t limit = reading_.options.limits.line_bytes;
    if (std::ssize(element_) > limit) {
      return OverLimit(
          Cat("the object at line ", element_line_, " has too many bytes"),
          limit, "line_bytes");
    }
    if (!element_.empty()) element_ += '\n';
    return absl::OkStatus();
  }

  bool closed() const { return closed_; }

 private:
  absl::Status AtLine(std::string_view cause) const {
    return BadData("line ", reading_.lines.number(), ": ", cause);
  }

  // After wrong syntax, nobody can tell where the next element starts.
  absl::Status EndElement() {
    if (element_.empty()) return absl::OkStatus();
    const absl::Status parsed = table_.Add(element_line_, element_);
    element_.clear();
    if (parsed.ok()) return absl::OkStatus();
    return WithContext(Cat("the list's element at line ", element_line_),
                       parsed);
  }

  const RowReading& reading_;
  JsonTable table_;
  std::string element_;
  int64_t element_line_ = 0;
  int64_t depth_ = 0;
  bool closed_ = false;
};

}  // namespace

absl::Status ReadJsonRows(const RowReading& reading) {
  JsonTable table(reading);
  for (bool more = true; more;) {
    if (TrimBlanks(reading.lines.line()).empty()) {
      reading.counts.Add(kEmptyRows);
    } else {
      table.Add(reading.lines.number(), reading.lines.line()).IgnoreError();
    }
    SL_ASSIGN_OR_RETURN(more, reading.lines.Next());
  }
  return absl::OkStatus();
}

absl::Status ReadJsonList(const RowReading& reading) {
  JsonListSplitter splitter(reading);
  for (bool more = true; more;) {
    SL_RETURN_IF_ERROR(splitter.AddLine(reading.lines.line()));
    SL_ASSIGN_OR_RETURN(more, reading.lines.Next());
  }
  if (splitter.closed()) return absl::OkStatus();
  return BadData(
      "its JSON list is not closed: the file is truncated, or a ] or } is "
      "missing");
}

}  // namespace shapeline::internal
