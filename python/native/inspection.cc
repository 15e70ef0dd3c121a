// Specs, diagrams, pages and the test harness.
#include "shapeline/cli/html/drawing.h"
#include "shapeline/cli/html/loader_sections.h"
#include "shapeline/python/native/interruptible.h"
#include "shapeline/python/native/stages.h"
#include "shapeline/testing/check.h"

namespace shapeline::python {
namespace {

nb::object FieldToPython(const FieldSpec& field) {
  nb::list axes;
  for (const Axis& axis : field.axes) {
    axes.append(nb::make_tuple(
        ToPython(axis.name()), axis.min(),
        axis.max() == kUnbounded ? nb::none() : nb::cast(axis.max()),
        axis.fixed(), axis.has_lengths()));
  }
  return nb::make_tuple(ToPython(field.name), ToPython(field.dtype), axes,
                        ToPython(field.range), field.rate, field.random,
                        ToPython(field.pad_value), ToPython(field.ToString()));
}

// With its titles as "rename" gives them.
Diagram DiagramOf(const Arguments& a) {
  Diagram diagram =
      VisitInput(a, [](const auto& input) { return input.diagram(); });
  for (Diagram::Box& box : diagram.boxes)
    box.title = TextFromPython(a["rename"](ToPython(box.title)));
  return diagram;
}

absl::StatusOr<std::string> PageOf(const Arguments& a) {
  return Interruptibly([data = a.Held<Dataset>("input"),
                        options = a.Get<LoaderOptions>("options"),
                        diagram = DiagramOf(a)](
                           const Post& post) -> absl::StatusOr<std::string> {
    absl::StatusOr<Loader> loader = data.Open(ForPython(options, post));
    if (!loader.ok()) return loader.status();
    const absl::StatusOr<cli::EpochSummary> epoch = cli::Summarize(*loader);
    if (!epoch.ok()) return epoch.status();
    const absl::StatusOr<cli::Html> sections =
        cli::LoaderSections(*loader, *epoch, options.storage);
    if (!sections.ok()) return sections.status();
    return cli::Page("Shapeline loader",
                     *sections + cli::Section("Data", cli::Draw(diagram)));
  });
}

// Each record is a key, and for each field its extents, numbers and strings.
std::vector<testing::PlainRecord> PlainRecordsOf(nb::handle records) {
  std::vector<testing::PlainRecord> plain;
  for (const nb::handle record : records) {
    plain.push_back({PathOrText(record[0], "a key")});
    for (const nb::handle field : record[1]) {
      plain.back().fields.push_back(
          {FromPython<Shape>(field[0], "a shape"),
           FromPython<std::vector<double>>(field[1], "a value"),
           FromPython<std::vector<std::string>>(field[2], "a value")});
    }
  }
  return plain;
}

}  // namespace

nb::object SpecToPython(const Spec& spec) {
  nb::list fields;
  for (const FieldSpec& field : spec.fields)
    fields.append(FieldToPython(field));
  return nb::make_tuple(fields, spec.batched, ToPython(spec.row_order),
                        spec.pad_left, spec.pad_to_multiple,
                        spec.packed.has_value());
}

void AddInspection(Calls& calls) {
  calls.Add("spec", [](const Arguments& a) {
    return VisitInput(
        a, [](const auto& input) { return SpecToPython(input.spec()); });
  });
  calls.Add("explain",
            [](const Arguments& a) { return DiagramOf(a).ToString(); });
  calls.Add("graphviz",
            [](const Arguments& a) { return DiagramOf(a).ToGraphviz(); });
  calls.Add("graph_page", [](const Arguments& a) {
    return cli::Page("Shapeline graph", cli::Draw(DiagramOf(a)));
  });
  calls.Add("loader_page", PageOf);
  calls.Add("check_dataset", [](const Arguments& a) {
    testing::CheckDatasetOptions options = {
        .loader = a.Get<LoaderOptions>("options"),
        .exact_plan = a.Get<bool>("exact_plan")};
    if (!a["records"].is_none()) options.records = PlainRecordsOf(a["records"]);
    return Interruptibly(
        [data = a.Held<Dataset>("dataset"), options](const Post& post) {
          testing::CheckDatasetOptions posting = options;
          posting.loader = ForPython(options.loader, post);
          return testing::CheckDatasetStatus(data, posting);
        });
  });
}

}  // namespace shapeline::python
