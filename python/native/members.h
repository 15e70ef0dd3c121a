// The members of each struct and enum that Python sees. A struct that gains a
// member stops the compiler until it is listed here.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/str_split.h"
#include "shapeline/io/decode_array.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/io/decode_csv.h"
#include "shapeline/io/decode_image.h"
#include "shapeline/io/from_arrow.h"
#include "shapeline/io/list_files.h"
#include "shapeline/io/read_limits.h"
#include "shapeline/io/read_manifest.h"
#include "shapeline/io/read_shards.h"
#include "shapeline/io/read_text.h"
#include "shapeline/io/read_tokens.h"
#include "shapeline/io/shard_index.h"
#include "shapeline/io/writers.h"
#include "shapeline/ops/add_noise.h"
#include "shapeline/ops/cast.h"
#include "shapeline/ops/crop.h"
#include "shapeline/ops/fit_vocabulary.h"
#include "shapeline/ops/flip.h"
#include "shapeline/ops/frame.h"
#include "shapeline/ops/kaldi_fbank.h"
#include "shapeline/ops/log_mel.h"
#include "shapeline/ops/normalize.h"
#include "shapeline/ops/one_hot.h"
#include "shapeline/ops/pad.h"
#include "shapeline/ops/random_gain.h"
#include "shapeline/ops/random_resized_crop.h"
#include "shapeline/ops/random_speed.h"
#include "shapeline/ops/resample.h"
#include "shapeline/ops/reshape.h"
#include "shapeline/ops/resize.h"
#include "shapeline/ops/reverberate.h"
#include "shapeline/ops/shift_targets.h"
#include "shapeline/ops/slice.h"
#include "shapeline/ops/spec_augment.h"
#include "shapeline/ops/stack.h"
#include "shapeline/ops/statistics.h"
#include "shapeline/ops/stft.h"
#include "shapeline/ops/tokenize.h"
#include "shapeline/ops/tokenizer.h"
#include "shapeline/ops/transpose.h"
#include "shapeline/ops/trim_to_multiple.h"
#include "shapeline/ops/whisper_log_mel.h"
#include "shapeline/pipeline/batch.h"
#include "shapeline/pipeline/function_op.h"
#include "shapeline/pipeline/loader.h"
#include "shapeline/pipeline/loader_options.h"
#include "shapeline/pipeline/report.h"
#include "shapeline/pipeline/sources.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/pipeline/stage_options.h"
#include "shapeline/pipeline/stream.h"
#include "shapeline/pipeline/vocabulary.h"
#include "shapeline/python/native/convert.h"
#include "shapeline/storage/file_system.h"
#include "shapeline/storage/http.h"
#include "shapeline/storage/options.h"
#include "shapeline/storage/s3.h"

namespace shapeline::python {

// For the tests, by type: the names of an enum's values, or a struct with these
// members set and the others at their defaults.
using Describer = nb::object (*)(nb::handle members);
inline std::map<std::string, Describer>& Describers() {
  static auto* const describers = new std::map<std::string, Describer>();
  return *describers;
}

template <typename T>
nb::object Describe([[maybe_unused]] nb::handle members) {
  if constexpr (std::is_enum_v<T>) {
    return ToPython(Members<T>::names());
  } else {
    return ToPython(FromPython<T>(members, "options"));
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): `Type` is a type.
#define SL_NAMES(Type, text)                                      \
  static const std::vector<std::string>& names() {                \
    static const auto* const all =                                \
        new std::vector<std::string>(absl::StrSplit(text, ", ")); \
    return *all;                                                  \
  }                                                               \
  static inline const bool described =                            \
      Describers().emplace(#Type, Describe<Type>).second

#define SL_ENUM(Type, text) \
  template <>               \
  struct Members<Type> {    \
    SL_NAMES(Type, text);   \
  }

#define SL_STRUCT(Type, ...)        \
  template <>                       \
  struct Members<Type> {            \
    template <typename Whole>       \
    static auto Of(Whole& whole) {  \
      auto& [__VA_ARGS__] = whole;  \
      return std::tie(__VA_ARGS__); \
    }                               \
    SL_NAMES(Type, #__VA_ARGS__);   \
  }
// NOLINTEND(bugprone-macro-parentheses)

SL_ENUM(DType,
        "u8, i8, u16, i16, u32, i32, u64, i64, f32, string, f16, bf16, bool");
SL_ENUM(ChannelPolicy, "mono, mix, pick, keep");
SL_ENUM(MissingPolicy, "error, fill, previous, drop_row");
SL_ENUM(AlphaPolicy, "opaque, drop, composite");
SL_ENUM(NullPolicy, "error, drop, fill");
SL_ENUM(ColumnType, "text, path, integer, number, integer_list, number_list");
SL_ENUM(ExtensionAt, "first_dot, last_dot");
SL_ENUM(TokenRecord, "document, sequence");
SL_ENUM(Undersized, "error, drop, pad");
SL_ENUM(Tail, "drop, pad");
SL_ENUM(FbankWindow, "povey, hamming, hann");
SL_ENUM(MelScale, "htk, slaney");
SL_ENUM(Interpolation, "nearest, bilinear, bicubic");
SL_ENUM(Spectrum, "magnitude, power, complex");
SL_ENUM(RowOrder, "in_order, shuffled, continuing");
SL_ENUM(Remainder, "fill, short, drop");
SL_ENUM(Overlong, "error, drop, alone, split, cut");
SL_ENUM(TokenUnit, "whole, character, word");
SL_ENUM(Normalization, "none, nfc, nfkc, nfkc_case_fold");
SL_ENUM(FileType, "file, folder, other, unknown");
SL_ENUM(S3Addressing, "auto, path, virtual_host");

SL_STRUCT(DecodeArrayOptions, dtype, shape, member, range, limits);
SL_STRUCT(DecodeRawOptions, stored, dtype, shape, big_endian, skip_bytes,
          range);
SL_STRUCT(ArrayInfo, dtype, shape, stored);
SL_STRUCT(ReadArrayInfoOptions, member, limits);
SL_STRUCT(DecodeAudioOptions, rate, resample, channels, channel, start,
          duration, ends, overrun, limits, trust_duration, tolerance);
SL_STRUCT(AudioInfo, rate, channels, samples);
SL_STRUCT(DecodeCsvOptions, columns, positions, width, header, delimiter,
          decimal_comma, missing, fill, skip_lines, limits);
SL_STRUCT(DecodeImageOptions, channels, alpha, background, indices, dtype,
          orient, limits, reduce_to);
SL_STRUCT(ImageInfo, height, width, channels, bits);
SL_STRUCT(ArrowColumn, name, field, dtype, path, nulls, shape, pad, range,
          rate);
SL_STRUCT(FromArrowOptions, columns, key, nulls, root, version);
SL_STRUCT(ListFilesOptions, field, endings, key);
SL_STRUCT(FromFilesOptions, field, key);
SL_STRUCT(ReadLimits, pixels, samples, header_bytes, text_bytes, line_bytes,
          nesting);
SL_STRUCT(ManifestColumn, name, type, field, pattern, range, default_value);
SL_STRUCT(ReadManifestOptions, columns, key, header, delimiter, quotes,
          decimal_comma, root, limits, key_function);
SL_STRUCT(ShardField, name, extensions);
SL_STRUCT(ReadShardsOptions, fields, extension_at, key);
SL_STRUCT(ReadTextOptions, drop_final_line_end, limits);
SL_STRUCT(ReadLinesOptions, field, drop_blank, limits);
SL_STRUCT(ReadTokensOptions, field, record, dtype, range);
SL_STRUCT(ShardIndexReport, shard, sidecar, audio, images, arrays, texts,
          kept_texts, others, first_other);
SL_STRUCT(WriteShardIndexOptions, out, text_bytes, threads, storage, progress);
SL_STRUCT(WriteWavOptions, rate, bits, clip);
SL_STRUCT(AddNoiseOptions, min_snr, max_snr, fast_generator);
SL_STRUCT(CastOptions, to, saturate);
SL_STRUCT(ScaleOptions, multiply, divide, add);
SL_STRUCT(CropOptions, height, width, length, scales, undersized, true_lengths);
SL_STRUCT(FitVocabularyOptions, vocabulary, min_count, max_size, loader);
SL_STRUCT(RandomFlipOptions, horizontal, vertical);
SL_STRUCT(FrameOptions, length, hop, tail);
SL_STRUCT(FbankDefinition, sample_scale, dither, snip_edges, high);
SL_STRUCT(KaldiFbankOptions, bins, window, hop, low, preemphasis, window_type,
          definition, allow_empty_filters);
SL_STRUCT(MelDefinition, scale, unit_area, reflect);
SL_STRUCT(LogMelOptions, bins, window, hop, fft, low, high, offset, center,
          definition, magnitude, allow_empty_filters);
SL_STRUCT(NormalizeOptions, per_feature, epsilon);
SL_STRUCT(OneHotOptions, classes);
SL_STRUCT(PadOptions, axis, before, after, multiple, to, value);
SL_STRUCT(RandomGainOptions, min_db, max_db);
SL_STRUCT(RandomResizedCropOptions, height, width, min_area, max_area,
          min_aspect, max_aspect, methods, scales);
SL_STRUCT(RandomSpeedOptions, factors);
SL_STRUCT(ResampleOptions, rate);
SL_STRUCT(ReshapeOptions, keep, shape);
SL_STRUCT(SqueezeOptions, axis);
SL_STRUCT(ResizeOptions, height, width, enlarge, shrink, method, antialias,
          mirror_edges);
SL_STRUCT(ReverberateOptions, align, keep_power);
SL_STRUCT(ShiftTargetsOptions, start);
SL_STRUCT(SliceOptions, axis, begin, end);
SL_STRUCT(SpecAugmentOptions, bin_masks, max_bins, frame_masks, max_frames,
          max_frame_share, value);
SL_STRUCT(StackOptions, axis);
SL_STRUCT(Statistics, mean, stddev, count);
SL_STRUCT(FitStatisticsOptions, per_feature, loader);
SL_STRUCT(StftOptions, window, hop, fft, center, reflect, spectrum);
SL_STRUCT(TokenizeOptions, start, end, labels, ignored_id, cache_words);
SL_STRUCT(SpecialIds, start, end, pad, unknown);
SL_STRUCT(TransposeOptions, axes);
SL_STRUCT(TrimToMultipleOptions, multiple, scales, axes, slack);
SL_STRUCT(WhisperLogMelOptions, bins, seconds);
SL_STRUCT(Segment, key, begin, length, offset, skipped);
SL_STRUCT(FunctionOptions, into, name, version, extents, bound, range, rate);
SL_STRUCT(FilterOptions, version);
SL_STRUCT(ResumeOptions, allow_changed_data);
SL_STRUCT(OpenProgress, stage, done, total);
SL_STRUCT(LoaderOptions, seed, threads, rank, ranks, prefetch_bytes, skip_bad,
          index_cache, trusted_index, progress, is_fatal, index_cache_bytes,
          storage);
SL_STRUCT(RangeOptions, field);
SL_STRUCT(FromVectorOptions, field, keys, range, rate);
SL_STRUCT(FromFunctionOptions, fields, extents, version, range, rate);
SL_STRUCT(MapOptions, into, name);
SL_STRUCT(UnbatchOptions, fields);
SL_STRUCT(ShuffleOptions, sources, name, window, streams);
SL_STRUCT(BatchOptions, remainder, pad_values, pad_left, pad_to_multiple,
          masks);
SL_STRUCT(BucketOptions, field, budget, max_rows, second_field, second_budget,
          padded_lengths, boundaries, batch_sizes, pad_to_boundary, trim,
          overlong, pad_values, pad_left, pad_to_multiple, masks, both_axes,
          quadratic_length, balanced_ranks, constant_steps);
SL_STRUCT(PackOptions, length, rows, fields, max_segments, overlong, pad_values,
          constant_steps);
SL_STRUCT(GroupOptions, field, group, groups, rows_per_group, pad_values,
          pad_left, pad_to_multiple, masks);
SL_STRUCT(BalanceOptions, field, group, temperature, size);
SL_STRUCT(LanesOptions, rows, length, fields, keep_tails);
SL_STRUCT(SplitOptions, fraction, group, name, field);
SL_STRUCT(EqualAxes, field, axis, other_field, other_axis, multiple);
SL_STRUCT(CacheOptions, max_bytes, freeze_random, folder);
SL_STRUCT(JoinOptions, strip_prefixes, strip_suffixes, key, drop_unmatched);
SL_STRUCT(MixOptions, weights, size, temperature);
SL_STRUCT(StreamWindow, records);
SL_STRUCT(VocabularyOptions, unit, normalization, pad, blank, unknown);
SL_STRUCT(FileInfo, type, size, version);
SL_STRUCT(FolderEntry, name, info);
SL_STRUCT(HttpOptions, origin, headers, refresh_headers, ca_bundle,
          stall_timeout);
SL_STRUCT(StorageOptions, file_systems, read_ahead_bytes, retries, disk_cache,
          disk_cache_bytes, listing_cache);
SL_STRUCT(StorageCounts, requests, bytes, retries, waited_seconds);
SL_STRUCT(S3Credentials, access_key_id, secret_access_key, session_token,
          expiration);
SL_STRUCT(S3Options, endpoint, region, addressing, anonymous, credentials,
          refresh_credentials, profile, ca_bundle, stall_timeout);
SL_STRUCT(LoaderState, seed, epoch, consumed, graph_fingerprint,
          data_fingerprint, options_fingerprint);
SL_STRUCT(OutputDetails, range, rate, axis_names, bounds);
SL_STRUCT(TensorType, dtype, extents);
SL_STRUCT(Report::Count, stage, what, count);
SL_STRUCT(Report::StageTime, stage, seconds);
SL_STRUCT(Report, counts, skipped, batches, rows, filler_rows, values,
          padding_values, stage_times, waited_seconds, warnings, storage);

#undef SL_STRUCT
#undef SL_ENUM
#undef SL_NAMES

}  // namespace shapeline::python
