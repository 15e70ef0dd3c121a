#include "shapeline/storage/internal/http/s3_config.h"

#include <algorithm>
#include <fstream>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "shapeline/base/errors.h"
#include "shapeline/storage/internal/http/client.h"
#include "shapeline/storage/internal/http/libraries.h"

namespace shapeline::internal::http {
namespace {

// A setting that is indented under "s3 =" is named "s3.NAME".
using AwsSettings = std::map<std::string, std::string>;
using AwsSections = std::map<std::string, AwsSettings>;

// A file that is not there has no sections.
AwsSections ReadAwsFile(const char* variable, const char* name_in_home) {
  std::string path = FirstVariable({variable});
  if (path.empty()) path = name_in_home;
  if (path.starts_with("~/")) path.replace(0, 1, FirstVariable({"HOME"}));
  std::ifstream file(path);
  AwsSections sections;
  std::string section;
  std::string parent;
  size_t parent_indent = 0;
  for (std::string whole; std::getline(file, whole);) {
    const absl::string_view line =
        absl::StripAsciiWhitespace(absl::StripPrefix(whole, "\xEF\xBB\xBF"));
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    if (line[0] == '[') {
      section = std::string(
          absl::StripAsciiWhitespace(line.substr(1, line.find(']') - 1)));
      absl::RemoveExtraAsciiWhitespace(&section);
      std::erase(section, '"');
      sections.try_emplace(section);
      parent.clear();
    } else if (const size_t equals = line.find('='); equals != line.npos) {
      const std::string name = absl::AsciiStrToLower(
          absl::StripAsciiWhitespace(line.substr(0, equals)));
      const absl::string_view rest = line.substr(equals + 1);
      const std::string value(absl::StripAsciiWhitespace(
          rest.substr(0, std::min(rest.find(" #"), rest.find(" ;")))));
      const size_t indent = whole.find_first_not_of(" \t");
      if (indent <= parent_indent) parent.clear();
      sections[section][parent + name] = value;
      if (parent.empty() && value.empty()) {
        parent = name + '.';
        parent_indent = indent;
      }
    }
  }
  return sections;
}

absl::StatusOr<AwsSettings> ReadProfile(const S3Options& options) {
  std::string name = options.profile;
  if (name.empty())
    name = FirstVariable({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"});
  if (name.empty()) name = "default";
  AwsSections credentials =
      ReadAwsFile("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials");
  AwsSections config = ReadAwsFile("AWS_CONFIG_FILE", "~/.aws/config");
  if (name != "default" && !credentials.contains(name) &&
      !config.contains("profile " + name)) {
    return Invalid("the AWS profile ", Quote(name),
                   " is in neither the shared credentials file nor the config "
                   "file");
  }
  // Of two settings with one name, merging keeps the first.
  AwsSettings settings = credentials[name];
  settings.merge(config["profile " + name]);
  if (name == "default") settings.merge(config[name]);
  settings.merge(config["services " + settings["services"]]);
  return settings;
}

bool IsBucketName(std::string_view name) {
  return !name.empty() && absl::ascii_isalnum(name[0]) &&
         std::ranges::all_of(name, [](char letter) {
           return absl::ascii_isalnum(letter) || letter == '-' ||
                  letter == '.' || letter == '_';
         });
}

}  // namespace

absl::StatusOr<S3Options> CompleteS3Options(S3Options options) {
  SL_ASSIGN_OR_RETURN(AwsSettings profile, ReadProfile(options));
  const auto fill = [](std::string& option,
                       std::initializer_list<std::string> choices) {
    for (const std::string& choice : choices) {
      if (option.empty()) option = choice;
    }
  };
  fill(options.endpoint,
       {FirstVariable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}),
        profile["s3.endpoint_url"], profile["endpoint_url"]});
  fill(options.region, {FirstVariable({"AWS_REGION", "AWS_DEFAULT_REGION"}),
                        profile["region"], "us-east-1"});
  fill(options.ca_bundle,
       {FirstVariable({"AWS_CA_BUNDLE"}), profile["ca_bundle"]});
  if (options.addressing == S3Addressing::kAuto) {
    const std::string& style = profile["s3.addressing_style"];
    if (style == "path") options.addressing = S3Addressing::kPath;
    if (style == "virtual") options.addressing = S3Addressing::kVirtualHost;
  }
  return options;
}

absl::StatusOr<S3Credentials> FindCredentials(const S3Options& options) {
  if (options.anonymous) return S3Credentials{};
  S3Credentials found;
  const char* source = "S3Options";
  if (options.credentials.has_value()) {
    found = *options.credentials;
  } else if (options.refresh_credentials) {
    SL_ASSIGN_OR_RETURN(found, options.refresh_credentials());
    source = "refresh_credentials";
  } else if (options.profile.empty() &&
             !FirstVariable({"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"})
                  .empty()) {
    found = {FirstVariable({"AWS_ACCESS_KEY_ID"}),
             FirstVariable({"AWS_SECRET_ACCESS_KEY"}),
             FirstVariable({"AWS_SESSION_TOKEN"})};
    source = "the environment";
  } else {
    SL_ASSIGN_OR_RETURN(AwsSettings profile, ReadProfile(options));
    found = {profile["aws_access_key_id"], profile["aws_secret_access_key"],
             profile["aws_session_token"]};
    if (found == S3Credentials{}) return found;
    source = "the AWS profile";
  }
  // A secret that was read from a file often ends in a line break.
  for (std::string* const text :
       {&found.access_key_id, &found.secret_access_key, &found.session_token}) {
    absl::StripAsciiWhitespace(text);
  }
  if (found.access_key_id.empty() || found.secret_access_key.empty()) {
    return Invalid(
        source, " gives no ",
        found.access_key_id.empty() ? "access key ID" : "secret access key");
  }
  return found;
}

bool IsHostLabel(std::string_view text) {
  return !text.empty() && text.size() <= 63 &&
         std::ranges::all_of(text, [](char letter) {
           return absl::ascii_islower(letter) || absl::ascii_isdigit(letter) ||
                  letter == '-';
         });
}

absl::StatusOr<Url> ObjectUrl(const S3Options& options,
                              const std::string& region,
                              const std::string& bucket,
                              const std::string& key) {
  if (!IsBucketName(bucket)) {
    return Invalid(
        "a bucket's name must start with a letter or digit, and may hold only "
        "those and \"-._\"");
  }
  const bool on_aws = options.endpoint.empty();
  if (on_aws && !IsHostLabel(region)) {
    return Invalid(Quote(region), " is not an AWS region, such as us-east-1");
  }
  SL_RETURN_IF_ERROR(LoadCurl().status());
  absl::StatusOr<Url> url =
      ParseUrl(on_aws ? "https://s3." + region + ".amazonaws.com" +
                            (region.starts_with("cn-") ? ".cn" : "")
                      : options.endpoint);
  if (!url.ok()) {
    return Invalid(
        "the S3 endpoint must be a URL, such as https://example.org:9000");
  }
  while (url->path.ends_with('/')) url->path.pop_back();
  // A certificate for *.endpoint covers no bucket that has a dot.
  if (IsHostLabel(bucket) &&
      (options.addressing == S3Addressing::kVirtualHost ||
       (options.addressing == S3Addressing::kAuto && on_aws))) {
    url->host = bucket + '.' + url->host;
    url->path += '/';
  } else {
    url->path += '/' + bucket + (key.empty() ? "" : "/");
  }
  url->path += PercentEncode(key, "/");
  url->text = url->Origin() + url->path;
  return url;
}

}  // namespace shapeline::internal::http
