#include "shapeline/io/relative_keys.h"
#include "shapeline/python/native/arrays.h"
#include "shapeline/python/native/stages.h"

namespace shapeline::python {
namespace {

template <typename Options>
void AddSource(Calls& calls, const char* name, const char* path,
               Dataset (*make)(const std::string&, const Options&, Where)) {
  calls.Add(name, [=](const Arguments& a) {
    return make(a.Get<std::string>(path), a.Options<Options>(), a.where());
  });
}

// "values" holds the elements of all records end to end, and "shapes" a row of
// extents for each.
Dataset FromArrays(const Arguments& a) {
  const auto type = a.Get<TensorType>("type");
  const Tensor values = TensorOf(a["values"], type.dtype);
  const Tensor table = TensorOf(a["shapes"], DType::kI64);
  const auto shapes = table.ref().As<int64_t, kAny, kAny>();
  std::vector<TensorRef> records(table.shape()[0]);
  const std::byte* next = values.ref().data;
  for (int64_t i = 0; i < std::ssize(records); ++i) {
    records[i] = {type.dtype, next};
    for (int axis = 0; axis < type.extents.rank(); ++axis)
      records[i].shape.push_back(shapes(i, axis));
    next += records[i].bytes();
  }
  return detail::FromTensorRefs(
      type, std::ssize(records), [&](int64_t i) { return records[i]; },
      a.Options<FromVectorOptions>(), a.where());
}

// Axes with one name are one variable.
std::vector<FieldSpec> FieldsOf(nb::handle declared) {
  std::vector<FieldSpec> fields;
  std::map<std::string, Axis> variables;
  for (const auto& [name, type] : DictOf(declared, "returns")) {
    const Arguments parts(DictOf(type, "returns"));
    FieldSpec& field = fields.emplace_back();
    field.name = PathOrText(name, "each key of returns");
    field.dtype = parts.Get<DType>("dtype");
    field.range = parts.Get<std::optional<ValueRange>>("range");
    field.rate = parts.Get<int>("rate");
    const auto names = parts.Get<std::vector<std::string>>("names");
    const auto limits =
        parts.Get<std::vector<std::optional<int64_t>>>("limits");
    for (size_t i = 0; i < names.size(); ++i) {
      const int64_t limit = limits.at(i).value_or(kUnbounded);
      field.axes.push_back(
          names[i].empty()
              ? Axis(limit)
              : variables
                    .try_emplace(names[i], Axis::Variable(names[i], 0, limit))
                    .first->second);
    }
  }
  return fields;
}

// "generator" gives an iterator over lists of arrays, which has a `close`.
Stream FromPythonGenerator(const Arguments& a) {
  const std::vector<FieldSpec> fields = FieldsOf(a["returns"]);
  const auto generate = [fields, start = Share(a["generator"])](Emitter& out) {
    const SharedObject records = CallPython([&] { return Share((*start)()); });
    const auto next = [&] {
      std::vector<Tensor> record;
      const nb::object arrays = nb::steal(PyIter_Next(records->ptr()));
      if (PyErr_Occurred() != nullptr) throw nb::python_error();
      for (size_t i = 0; arrays.is_valid() && i < fields.size(); ++i)
        record.push_back(TensorOf(arrays[i], fields[i].dtype));
      return record;
    };
    for (auto record = CallPython(next); !record.empty();
         record = CallPython(next)) {
      if (!out.Emit(std::move(record))) break;
    }
    CallPython([&] { records->attr("close")(); });
    return absl::OkStatus();
  };
  return FromGenerator(fields, generate, a.where());
}

}  // namespace

void AddSources(Calls& calls) {
  AddSource(calls, "list_files", "pattern", ListFiles);
  AddSource(calls, "read_shards", "pattern", ReadShards);
  AddSource(calls, "read_tokens", "pattern", ReadTokens);
  AddSource(calls, "read_manifest", "path", ReadManifest);
  AddSource(calls, "read_lines", "path", ReadLines);
  calls.Add("from_files", [](const Arguments& a) {
    return FromFiles(a.Get<std::string>("folder"),
                     a.Get<std::vector<std::string>>("paths"),
                     a.Options<FromFilesOptions>(), a.where());
  });
  calls.Add("range", [](const Arguments& a) {
    return Range(a.Get<int64_t>("count"), a.Options<RangeOptions>(), a.where());
  });
  calls.Add("from_vector", FromArrays);
  calls.Add("from_generator", FromPythonGenerator);
  calls.Add("from_function", [](const Arguments& a) {
    return FromFunction(a.Get<int64_t>("count"), DynamicFunctionOf(a),
                        a.Options<FromFunctionOptions>(), a.where());
  });
  calls.Add("from_arrow", [](const Arguments& a) {
    const auto options = a.Options<FromArrowOptions>();
    const nb::object capsule = a["table"].attr("__arrow_c_stream__")();
    void* const stream =
        PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream");
    if (stream == nullptr) throw nb::python_error();
    return FromArrow(static_cast<ArrowArrayStream*>(stream), options,
                     a.where());
  });
  calls.Add("keys_relative_to", [](const Arguments& a) {
    return KeysRelativeTo(a.Get<std::string>("folder"));
  });
  calls.Add("make_key", [](const Arguments& a) {
    return a.Get<KeyFunction>("function")(a.Get<std::string>("key"));
  });
}

}  // namespace shapeline::python
