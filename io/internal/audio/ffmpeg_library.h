// FFmpeg's libraries are loaded on first use, so that nobody links or ships
// them.
#pragma once

#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "absl/status/statusor.h"
#include "shapeline/io/internal/audio/ffmpeg_abi.h"

// Each function's name and type. All of FFmpeg's structs are `void`.
// clang-format off
#define SL_FFMPEG_CALLS(X)                                                     \
  X(avutil_version, unsigned())                                                \
  X(av_malloc, void*(size_t))                                                  \
  X(av_free, void(void*))                                                      \
  X(av_max_alloc, void(size_t))                                                \
  X(av_strerror, int(int, char*, size_t))                                      \
  X(av_dict_set, int(void**, const char*, const char*, int))                   \
  X(av_dict_free, void(void**))                                                \
  X(av_frame_alloc, void*())                                                   \
  X(av_frame_free, void(void**))                                               \
  X(av_log_set_callback, void(void (*)(void*, int, const char*, va_list)))     \
  X(av_log_default_callback, void(void*, int, const char*, va_list))           \
  X(avcodec_version, unsigned())                                               \
  X(avcodec_get_name, const char*(int))                                        \
  X(avcodec_find_decoder_by_name, const void*(const char*))                    \
  X(avcodec_alloc_context3, void*(const void*))                                \
  X(avcodec_parameters_to_context, int(void*, const void*))                    \
  X(avcodec_open2, int(void*, const void*, void**))                            \
  X(avcodec_send_packet, int(void*, const void*))                              \
  X(avcodec_receive_frame, int(void*, void*))                                  \
  X(avcodec_free_context, void(void**))                                        \
  X(av_packet_alloc, void*())                                                  \
  X(av_packet_unref, void(void*))                                              \
  X(av_packet_free, void(void**))                                              \
  X(avformat_version, unsigned())                                              \
  X(avio_alloc_context, void*(void*, int, int, void*,                          \
                              int (*)(void*, uint8_t*, int), void*,            \
                              int64_t (*)(void*, int64_t, int)))               \
  X(avio_context_free, void(void**))                                           \
  X(av_find_input_format, const void*(const char*))                            \
  X(avformat_alloc_context, void*())                                           \
  X(avformat_open_input, int(void**, const char*, const void*, void**))        \
  X(avformat_close_input, void(void**))                                        \
  X(av_read_frame, int(void*, void*))
// clang-format on

namespace shapeline::internal {

struct Ffmpeg {
  // From the folder that $SHAPELINE_FFMPEG_DIR names, or else from where the
  // dynamic loader looks. The first call decides. The error is fatal, and says
  // what to install.
  static const absl::StatusOr<Ffmpeg>& Get();

  av::Version version = {};
#define SL_DECLARE_CALL(name, ...) std::add_pointer_t<__VA_ARGS__> name = {};
  SL_FFMPEG_CALLS(SL_DECLARE_CALL)
#undef SL_DECLARE_CALL
};

// While one exists, FFmpeg prints nothing from this thread. What the rest of
// the program has it do is logged as before.
class QuietFfmpeg {
 public:
  QuietFfmpeg();
  QuietFfmpeg(const QuietFfmpeg&) = delete;
  QuietFfmpeg& operator=(const QuietFfmpeg&) = delete;
  ~QuietFfmpeg();
};

}  // namespace shapeline::internal
