// HTML in which a user's text can only ever be text.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"

namespace shapeline::cli {

class Html;

struct Attribute {
  Attribute(const char* attribute, std::string text)
      : name(attribute), value(std::move(text)) {}
  Attribute(const char* attribute, double number);

  const char* name;
  std::string value;
};
using Attributes = std::initializer_list<Attribute>;

// Made from a string, it shows that string. Only Tag makes markup.
class Html {
 public:
  Html() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  Html(const std::string& text);
  Html(const char* text) : Html(std::string(text)) {}
  // NOLINTEND(google-explicit-constructor)

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  friend Html operator+(Html first, const Html& second) {
    first += second;
    return first;
  }

  const std::string& markup() const { return markup_; }

 private:
  friend Html Tag(const std::string& name, Attributes attributes,
                  const Html& content);

  std::string markup_;
};

Html Tag(const std::string& name, Attributes attributes,
         const Html& content = {});
Html Tag(const std::string& name, const Html& content);

Html Section(const std::string& heading, const Html& content);

// Each row has a name and a value.
using Facts = std::vector<std::pair<std::string, std::string>>;
Html FactTable(const Facts& facts);

// A page that has no script and fetches nothing.
std::string Page(const std::string& title, const Html& body);
absl::Status WritePage(const std::string& path, const std::string& title,
                       const Html& body);

}  // namespace shapeline::cli
