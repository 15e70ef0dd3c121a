#include "shapeline/io/read_text.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "shapeline/io/internal/decoder_input.h"
#include "shapeline/io/internal/facts/header_facts.h"
#include "shapeline/io/internal/file_errors.h"
#include "shapeline/io/internal/identities.h"
#include "shapeline/io/internal/text/cell_column.h"
#include "shapeline/io/internal/text/line_reader.h"
#include "shapeline/pipeline/internal/interface/sources.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline {
namespace internal {
namespace {

class ReadTextKernel final : public Kernel {
 public:
  explicit ReadTextKernel(const ReadTextOptions& options) : options_(options) {}

  absl::Status Measure(KernelCall& call, Counts& counts) override {
    if (FindFactsOf<TextFacts>(call.input(0), options_.limits, counts))
      return absl::OkStatus();
    return Run(call);
  }

  absl::Status Run(KernelCall& call) override {
    std::string& text = call.output(0).As<std::string>()();
    SL_RETURN_IF_ERROR(Read(call.input(0), text));
    if (options_.drop_final_line_end) {
      const size_t blanks = text.find_last_not_of(" \t\n") + 1;
      text.resize(std::min(text.find('\n', blanks), text.size()));
    }
    return absl::OkStatus();
  }

 private:
  // Later stages that measure or filter a text run this one in Open.
  absl::Status Read(const TensorRef& input, std::string& text) const {
    Counts counted_by_measure;
    std::optional<std::string> copy =
        FindFactsOf<TextFacts>(input, options_.limits, counted_by_measure)
            .value_or(TextFacts())
            .text;
    if (copy && Storage::Current().measuring()) {
      text = *std::move(copy);
      return absl::OkStatus();
    }
    SL_ASSIGN_OR_RETURN(auto bytes, OpenInput(input));
    SL_RETURN_IF_ERROR(ReadWholeText(std::move(bytes), options_.limits, text));
    if (!copy || *copy == text) return absl::OkStatus();
    // A tar header does not cover the contents.
    return MarkFatal(absl::FailedPreconditionError(
        "it has changed since its archive's sidecar was written; run "
        "`shapeline index` on the archive again"));
  }

  ReadTextOptions options_;
};

class ReadTextOp final : public Op {
 public:
  explicit ReadTextOp(const ReadTextOptions& options) : options_(options) {}

  std::string Describe() const override {
    return options_.drop_final_line_end ? "ReadText(drop_final_line_end)"
                                        : "ReadText";
  }

  // A string has no extents, but so Open finds every unreadable file.
  OpTraits traits() const override {
    return WithIdentity(IdentityOf(options_), {.sizing = Sizing::kMeasured,
                                               .opens_path = true,
                                               .version = "1",
                                               .revision = kTextRevision,
                                               .takes_bytes = true});
  }

  absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const override {
    SL_RETURN_IF_ERROR(ExpectPathOrBytes(inputs[0]));
    return std::vector<FieldSpec>{{.dtype = DType::kString}};
  }

  std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec>) const override {
    return std::make_unique<ReadTextKernel>(options_);
  }

 private:
  ReadTextOptions options_;
};

absl::StatusOr<Records> OpenLines(OpenContext& opening, const std::string& path,
                                  const ReadLinesOptions& options) {
  SL_ASSIGN_OR_RETURN(const TextFiles files, TextFiles::Find(opening, path));
  const auto lines = std::make_shared<RowLines>();
  const auto column = std::make_shared<CellColumn>(CellColumn::Kind(), lines);
  std::vector<int64_t> lines_before = {0};  // For each file.
  int64_t count = 0;                        // Up to the last line with text.
  int64_t empty_files = 0;
  const auto read = [&](const std::string& file) -> absl::StatusOr<int64_t> {
    SL_ASSIGN_OR_RETURN(LineReader reader,
                        LineReader::Open(file, options.limits.line_bytes));
    lines->StartFile(file);
    while (true) {
      SL_ASSIGN_OR_RETURN(const bool more, reader.Next());
      if (!more) return reader.number();
      const bool blank = TrimBlanks(reader.line()).empty();
      if (blank && options.drop_blank) continue;
      column->Add(reader.line());
      lines->AddRow(reader.number());
      if (!blank) count = lines->size();
    }
  };
  for (const std::string& name : files.names) {
    const std::string file = files.folder + name;
    SL_ASSIGN_OR_RETURN(const int64_t read_lines,
                        NamingFile(file, [&] { return read(file); }));
    lines_before.push_back(lines_before.back() + read_lines);
    empty_files += read_lines == 0 ? 1 : 0;
  }
  if (count == 0) return BadData(Quote(path), ": it has no text");
  opening.Count("blank lines left out", lines_before.back() - count);
  opening.Count(kEmptyFiles, empty_files);
  return Records{.count = count,
                 .keys =
                     [lines, lines_before](int64_t id) {
                       return Key{.index = lines_before[lines->file(id)] +
                                           lines->line(id)};
                     },
                 .columns = {column},
                 .order = IdentityOrder(count),
                 .fingerprint = column->Fingerprint()};
}

}  // namespace
}  // namespace internal

OpPtr ReadText(const ReadTextOptions& options) {
  return std::make_shared<internal::ReadTextOp>(options);
}

Dataset ReadLines(const std::string& path, const ReadLinesOptions& options,
                  Where where) {
  const internal::StageInfo info = {
      .display = internal::Cat("ReadLines(", options.field, ": ",
                               WithoutSecrets(path), ')'),
      .identity = {internal::stage_name::Of("ReadLines", options.field)}};
  return internal::AddStage(info, where, {}, [&](internal::Node& node) {
    node.spec.fields = {{.name = options.field, .dtype = DType::kString}};
    node.open = [path, options](internal::OpenContext& opening) {
      return internal::OpenLines(opening, path, options);
    };
    return absl::OkStatus();
  });
}

}  // namespace shapeline
