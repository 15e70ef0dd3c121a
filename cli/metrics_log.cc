#include "shapeline/cli/metrics_log.h"

#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"

namespace shapeline::cli {
namespace {

using Json = nlohmann::ordered_json;

// Version 2 adds the lines of validations. The others keep version 1.
constexpr int kMetricsVersion = 2;

// Whether it is the start of a line, as left by a run that was killed.
bool IsTorn(const std::string& text) {
  const std::string start = "{\"version\":";
  return (text.starts_with(start) || start.starts_with(text)) &&
         text.find('\r') == std::string::npos && !Json::accept(text);
}

}  // namespace

absl::StatusOr<MetricsLog> MetricsLog::Open(const std::string& path) {
  MetricsLog log;
  log.path_ = path;
  if (absl::Status locked = log.Lock(); !locked.ok()) return locked;
  if (absl::Status read = log.Read(); !read.ok()) return read;
  return log;
}

// Fit reports a folder that cannot be made, written in or locked.
absl::Status MetricsLog::Lock() {
  const std::filesystem::path folder =
      std::filesystem::path(path_).parent_path();
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  std::FILE* const file = std::fopen(path_.c_str(), "ae");
  if (file == nullptr) return absl::OkStatus();
  lock_.reset(file, [](std::FILE* locked) { std::fclose(locked); });
  if (flock(fileno(file), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
    return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "another run is using \"%s\"; wait for it to end, or use another --out",
      folder.string()));
}

MetricsLog::Kind MetricsLog::ReadLine(const Json& line) {
  const int version = line.at("version");
  if (version < 1 || version > kMetricsVersion)
    throw std::runtime_error("it has version " + std::to_string(version));
  if (line.contains("metrics")) return Kind::kEvaluation;
  if (!line.contains("validation")) {
    steps_.push_back(
        {line.at("step"), line.at("train_loss"), line.at("step_loss")});
    return Kind::kStep;
  }
  nn::Validation& validation = validations_.emplace_back();
  validation.step = line.at("step");
  for (const auto& [name, value] : line.at("validation").items())
    validation.metrics[name] = value.is_null() ? NAN : value.get<double>();
  return Kind::kValidation;
}

absl::Status MetricsLog::Read() {
  std::ifstream file(path_, std::ios::binary);
  uintmax_t offset = 0;
  int64_t number = 0;
  for (std::string text; std::getline(file, text); offset += text.size() + 1) {
    ++number;
    if (absl::StripAsciiWhitespace(text).empty()) continue;
    if (file.eof() && IsTorn(text)) break;
    try {
      const Json line = Json::parse(text);
      const Kind kind = ReadLine(line);
      earlier_.push_back({line.at("step"), kind, offset});
    } catch (const std::exception& exception) {
      return absl::DataLossError(absl::StrFormat(
          "line %d of \"%s\" is not a line of metrics of version 1 or %d: %s; "
          "move the file away, and the run continues without it",
          number, path_, kMetricsVersion, exception.what()));
    }
    valid_bytes_ = offset + text.size() + 1;
  }
  return absl::OkStatus();
}

void MetricsLog::AddStep(const nn::Progress& progress) {
  Append(Kind::kStep, progress,
         {{"train_loss", progress.loss},
          {"step_loss", progress.step_loss},
          {"rate_scale", progress.rate_scale}});
  steps_.push_back({progress.steps, progress.loss, progress.step_loss});
}

void MetricsLog::AddValidation(const nn::Progress& progress,
                               const std::map<std::string, double>& metrics) {
  Append(Kind::kValidation, progress, {{"validation", metrics}});
  validations_.push_back({progress.steps, metrics});
}

void MetricsLog::AddEvaluation(const nn::Progress& progress,
                               const std::map<std::string, double>& metrics) {
  Append(Kind::kEvaluation, progress, {{"metrics", metrics}});
}

void MetricsLog::Append(Kind kind, const nn::Progress& progress,
                        const Json& values) {
  if (!status_.ok()) return;
  if (!file_.is_open()) DropLinesAfterCheckpoint(kind, progress);
  Json line = {{"version", kind == Kind::kValidation ? 2 : 1},
               {"step", progress.steps},
               {"epochs", progress.epochs},
               {"seconds", progress.seconds}};
  line.update(values);
  if (file_ << line.dump() + '\n' << std::flush) return;
  const int cause = errno;
  status_ = absl::ErrnoToStatus(cause, "cannot write \"" + path_ + '"');
}

void MetricsLog::DropLinesAfterCheckpoint(Kind first,
                                          const nn::Progress& progress) {
  const auto is_outdated = [&](int64_t step, Kind kind) {
    // A run may validate or evaluate its checkpoint's step again.
    return step > progress.resumed_steps || progress.resumed_steps == 0 ||
           (step == progress.steps && kind >= first);
  };
  const auto outdated = std::ranges::find_if(earlier_, [&](const Line& line) {
    return is_outdated(line.step, line.kind);
  });
  const uintmax_t kept =
      outdated == earlier_.end() ? valid_bytes_ : outdated->offset;
  std::erase_if(steps_, [&](const LoggedStep& logged) {
    return is_outdated(logged.step, Kind::kStep);
  });
  std::erase_if(validations_, [&](const nn::Validation& logged) {
    return is_outdated(logged.step, Kind::kValidation);
  });
  // Its last line end is written anew, as an editor may have taken it.
  std::error_code missing;
  std::filesystem::resize_file(path_, kept == 0 ? 0 : kept - 1, missing);
  file_.open(path_, std::ios::app | std::ios::binary);
  if (kept > 0) file_ << '\n';
}

}  // namespace shapeline::cli
