#include "shapeline/cli/html/sample_rows.h"

#include <algorithm>
#include <sstream>
#include <vector>

#include "absl/strings/str_format.h"
#include "shapeline/cli/count_of.h"
#include "shapeline/cli/html/media.h"
#include "shapeline/io/decode_audio.h"
#include "shapeline/recipes/corpus.h"
#include "shapeline/recipes/layouts/each_file.h"

namespace shapeline::cli {
namespace {

constexpr int64_t kShownRows = 4;
constexpr int64_t kShownNumbers = 60;

// Calls `visit` with each element in the corner of `values`, as its own type.
void ForEachIn(const TensorRef& values, const Shape& corner,
               const auto& visit) {
  if (corner.rank() == 0) {
    return VisitAnyDType(values.dtype, [&]<typename T>(std::type_identity<T>) {
      visit(*reinterpret_cast<const T*>(values.data));
    });
  }
  for (int64_t i = 0; i < corner[0]; ++i) {
    ForEachIn(values.row(i), corner.WithoutFirst(), visit);
  }
}

// One field of one row, without its padding.
struct Cell {
  Shape extents;
  std::vector<float> numbers;
  std::string text;
};

Cell CellOf(const Batch& batch, const FieldSpec& field, int64_t row) {
  Cell cell;
  for (int axis = 1; axis < field.rank(); ++axis) {
    cell.extents.push_back(batch.lengths(field.name, axis)[row]);
  }
  std::vector<int32_t> ids;
  std::ostringstream text;
  ForEachIn(batch.tensor(field.name)->row(row), cell.extents,
            [&]<typename T>(const T& value) {
              if constexpr (std::is_same_v<T, std::string>) {
                text << value << '\n';
              } else {
                cell.numbers.push_back(static_cast<float>(value));
                if (field.vocabulary)
                  ids.push_back(static_cast<int32_t>(value));
                const int64_t count = std::ssize(cell.numbers);
                if (count <= kShownNumbers) text << +value << ' ';
                if (count == kShownNumbers + 1) text << "…";
              }
            });
  cell.text = field.vocabulary ? field.vocabulary->Decode(ids) : text.str();
  return cell;
}

absl::StatusOr<Html> ShowImage(const FieldSpec& field, const Cell& cell) {
  const View<const float, kAny, kAny, kAny> pixels(cell.numbers.data(),
                                                   cell.extents);
  if (field.axes[1].fixed() || !field.axes[2].fixed()) return Picture(pixels);
  // A line of text that was transposed, so that its steps come first.
  Array<float, kAny, kAny, kAny> upright(
      {pixels.extent(1), pixels.extent(0), pixels.extent(2)});
  for (int64_t x = 0; x < pixels.extent(0); ++x) {
    for (int64_t y = 0; y < pixels.extent(1); ++y) {
      std::ranges::copy(pixels.row(x).row(y), &upright(y, x, 0));
    }
  }
  return Picture(upright.view());
}

absl::StatusOr<Html> Show(const FieldSpec& field, const Cell& cell) {
  const Shape& extents = cell.extents;
  const int64_t count = std::ssize(cell.numbers);
  if (count == 0 || field.vocabulary || extents.rank() == 0) {
    return Tag("pre", cell.text);
  }
  const View<const float, kAny, kAny> steps(cell.numbers.data(),
                                            {extents[0], count / extents[0]});
  if (field.rate > 0) return Player(steps, field.rate);
  if (extents.rank() == 1) return Tag("pre", cell.text);
  if (extents.rank() == 3 && extents[2] <= 4) return ShowImage(field, cell);
  return HeatMap(steps);
}

Html Figure(const Html& content, const std::string& caption) {
  return Tag("figure", content + Tag("figcaption", caption));
}

// A player of the file's start, or nothing if it holds no audio.
absl::StatusOr<Html> ShowSource(const std::string& path,
                                const StorageOptions& storage) {
  const LoaderOptions options = {
      .threads = 1, .index_cache = "", .storage = storage};
  const auto infos = recipes::ReadEach(
      {path}, options,
      [](const std::string& file) { return ReadAudioInfo(file); });
  if (!infos.ok()) return infos.status();
  const absl::StatusOr<AudioInfo>& info = infos->front();
  if (!info.ok() || info->samples == 0) return Html();
  DecodeAudioOptions start = {.rate = info->rate,
                              .channels = ChannelPolicy::kKeep};
  if (info->samples > int64_t{kPlayedSeconds} * info->rate) {
    start.duration = kPlayedSeconds;
  }
  absl::StatusOr<Loader> loader = recipes::OneFile(path, "audio")
                                      .Map("audio", DecodeAudio(start))
                                      .Open(options);
  if (!loader.ok()) return loader.status();
  const absl::StatusOr<Batch> record = loader->NextEpoch().First();
  if (!record.ok()) return record.status();
  absl::StatusOr<Html> player =
      Player(record->tensor("audio")->As<float, kAny, kAny>(), info->rate);
  if (!player.ok()) return player;
  return Figure(*player, recipes::NameOf(path));
}

absl::StatusOr<Html> ShowRow(const Batch& batch, int64_t row,
                             const StorageOptions& storage) {
  Html figures;
  bool has_audio = false;
  for (const FieldSpec& field : batch.spec().fields) {
    const Cell cell = CellOf(batch, field, row);
    absl::StatusOr<Html> shown = Show(field, cell);
    if (!shown.ok()) return shown;
    std::ostringstream caption;
    caption << field.name << ": " << field.dtype << cell.extents;
    figures += Figure(*shown, caption.str());
    has_audio |= field.rate > 0;
  }
  if (has_audio) return figures;
  // Features cannot be heard, but the recording that they came from can.
  for (const std::string& path : batch.sources(row)) {
    absl::StatusOr<Html> source = ShowSource(path, storage);
    if (!source.ok()) return source;
    figures += *source;
  }
  return figures;
}

}  // namespace

absl::StatusOr<Html> SampleRows(const Batch& batch,
                                const StorageOptions& storage) {
  const std::vector<std::string> keys = batch.keys();
  Html rows;
  int64_t shown = 0;
  for (int64_t row = 0; row < batch.rows() && shown < kShownRows; ++row) {
    if (batch.weights()[row] == 0) continue;
    absl::StatusOr<Html> figures = ShowRow(batch, row, storage);
    if (!figures.ok()) return figures;
    rows += Tag("h3", keys[row]) + Tag("div", {{"class", "row"}}, *figures);
    ++shown;
  }
  return Tag("p", absl::StrFormat("%d of the first batch's %s, as the "
                                  "model gets them but without padding.",
                                  shown, CountOf(batch.rows(), "row"))) +
         rows;
}

}  // namespace shapeline::cli
