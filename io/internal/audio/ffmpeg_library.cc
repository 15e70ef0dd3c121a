#include "shapeline/io/internal/audio/ffmpeg_library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <string>

#include "shapeline/base/errors.h"

namespace shapeline::internal {
namespace {

thread_local int quiet_ffmpeg_scopes = 0;
decltype(Ffmpeg::av_log_default_callback) default_ffmpeg_log = nullptr;

void LogUnlessQuiet(void* context, int level, const char* format,
                    va_list arguments) {
  if (quiet_ffmpeg_scopes == 0)
    default_ffmpeg_log(context, level, format, arguments);
}

// Through libavformat, dlsym also finds the libavcodec and the libavutil that
// belong to it.
absl::StatusOr<Ffmpeg> FindFfmpegCalls(void* avformat,
                                       const av::Version& version) {
  Ffmpeg ffmpeg = {.version = version};
  const auto find = [&]<typename Call>(const char* name, Call& call) {
    call = reinterpret_cast<Call>(dlsym(avformat, name));
    return call != nullptr ? absl::OkStatus() : Invalid("it lacks ", name);
  };
#define SL_FIND_CALL(name, ...) SL_RETURN_IF_ERROR(find(#name, ffmpeg.name));
  SL_FFMPEG_CALLS(SL_FIND_CALL)
#undef SL_FIND_CALL
  const auto major = [](unsigned number) {
    return static_cast<int>(number >> 16);
  };
  if (sizeof(void*) != 8 ||
      major(ffmpeg.avformat_version()) != version.avformat ||
      major(ffmpeg.avcodec_version()) != version.avformat ||
      major(ffmpeg.avutil_version()) != version.avutil ||
      ffmpeg.avformat_version() < av::kOldestAvformat ||
      (version.avutil == 57 && ffmpeg.avutil_version() < av::kOldestAvutil57)) {
    return Invalid("it is of another version");
  }
  return ffmpeg;
}

absl::StatusOr<Ffmpeg> LoadFfmpeg() {
  const char* variable = std::getenv("SHAPELINE_FFMPEG_DIR");
  const std::string folder =
      variable != nullptr && *variable != '\0' ? Cat(variable, '/') : "";
  std::string causes;
  for (const av::Version& version : av::kVersions) {
    const std::string name = Cat(folder, "libavformat.so.", version.avformat);
    void* const avformat = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (avformat == nullptr) {
      // An error about another file is about a library that this one needs.
      const std::string cause = dlerror();
      if (!cause.starts_with(name + ": cannot open"))
        causes += Cat(" (", name, ": ", cause, ')');
      continue;
    }
    absl::StatusOr<Ffmpeg> ffmpeg = FindFfmpegCalls(avformat, version);
    if (ffmpeg.ok()) {
      default_ffmpeg_log = ffmpeg->av_log_default_callback;
      ffmpeg->av_log_set_callback(LogUnlessQuiet);
      return ffmpeg;
    }
    causes += Cat(" (", name, ": ", ffmpeg.status().message(), ')');
  }
  return MarkFatal(absl::FailedPreconditionError(Cat(
      "no libavformat of FFmpeg 4.4 or 5.1 to 9 could be loaded",
      folder.empty() ? "" : Cat(" from ", Quote(variable)), causes,
      "; install the package `ffmpeg`; for one that is not the system's, put "
      "the folder of its libraries in LD_LIBRARY_PATH")));
}

}  // namespace

const absl::StatusOr<Ffmpeg>& Ffmpeg::Get() {
  static const auto& ffmpeg = *new absl::StatusOr<Ffmpeg>(LoadFfmpeg());
  return ffmpeg;
}

QuietFfmpeg::QuietFfmpeg() { ++quiet_ffmpeg_scopes; }
QuietFfmpeg::~QuietFfmpeg() { --quiet_ffmpeg_scopes; }

}  // namespace shapeline::internal
