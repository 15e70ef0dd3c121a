#include "shapeline/cli/metrics_log.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"

namespace shapeline::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kMetricsVersion = 1;

// Whether it is the start of a line, as left by a run that was killed.
bool IsTorn(const std::string& text) {
  const std::string start =
      absl::StrFormat("{\"version\":%d,", kMetricsVersion);
  return (text.starts_with(start) || start.starts_with(text)) &&
         text.find('\r') == std::string::npos && !Json::accept(text);
}

}  // namespace

absl::StatusOr<MetricsLog> MetricsLog::Open(const std::string& path) {
  MetricsLog log;
  log.path_ = path;
  if (absl::Status read = log.Read(); !read.ok()) return read;
  return log;
}

absl::Status MetricsLog::Read() {
  std::ifstream file(path_, std::ios::binary);
  uintmax_t offset = 0;
  int64_t number = 0;
  for (std::string text; std::getline(file, text); offset += text.size() + 1) {
    ++number;
    if (absl::StripAsciiWhitespace(text).empty()) continue;
    if (file.eof() && IsTorn(text)) break;
    std::string cause;
    try {
      const Json line = Json::parse(text);
      const bool evaluation = line.contains("metrics");
      if (line.at("version") != kMetricsVersion) {
        cause = "it has version " + line.at("version").dump();
      } else if (!evaluation) {
        steps_.push_back(
            {line.at("step"), line.at("train_loss"), line.at("step_loss")});
      }
      if (cause.empty())
        earlier_.push_back({line.at("step"), evaluation, offset});
    } catch (const Json::exception& exception) {
      cause = exception.what();
    }
    if (!cause.empty()) {
      return absl::DataLossError(absl::StrFormat(
          "line %d of \"%s\" is no version %d line of metrics: %s; move the "
          "file away, and the run goes on without it",
          number, path_, kMetricsVersion, cause));
    }
    valid_bytes_ = offset + text.size() + 1;
  }
  return absl::OkStatus();
}

void MetricsLog::AddStep(const nn::Progress& progress) {
  Append(progress, {{"train_loss", progress.loss},
                    {"step_loss", progress.step_loss},
                    {"rate_scale", progress.rate_scale}});
  steps_.push_back({progress.steps, progress.loss, progress.step_loss});
}

void MetricsLog::AddEvaluation(const nn::Progress& progress,
                               const std::map<std::string, double>& metrics) {
  Append(progress, {{"metrics", metrics}});
}

void MetricsLog::Append(const nn::Progress& progress, const Json& values) {
  if (!status_.ok()) return;
  if (!file_.is_open()) DropLinesAfterCheckpoint(progress);
  Json line = {{"version", kMetricsVersion},
               {"step", progress.steps},
               {"epochs", progress.epochs},
               {"seconds", progress.seconds}};
  line.update(values);
  if (file_ << line.dump() + '\n' << std::flush) return;
  const int cause = errno;
  status_ = absl::ErrnoToStatus(cause, "cannot write \"" + path_ + '"');
}

void MetricsLog::DropLinesAfterCheckpoint(const nn::Progress& progress) {
  // A run that takes no step evaluates the last one again.
  const auto outdated = std::ranges::find_if(earlier_, [&](const Line& line) {
    return line.step > progress.resumed_steps ||
           (line.evaluation && line.step == progress.steps);
  });
  const uintmax_t kept =
      outdated == earlier_.end() ? valid_bytes_ : outdated->offset;
  std::erase_if(steps_, [&](const LoggedStep& logged) {
    return logged.step > progress.resumed_steps;
  });
  // Its last line end is written anew, as an editor may have taken it.
  std::error_code missing;
  std::filesystem::resize_file(path_, kept == 0 ? 0 : kept - 1, missing);
  file_.open(path_, std::ios::app | std::ios::binary);
  if (kept > 0) file_ << '\n';
}

}  // namespace shapeline::cli
