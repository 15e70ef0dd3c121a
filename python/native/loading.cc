// Loaders and batches. They are classes, since each step calls them.
#include "shapeline/python/native/loading.h"

#include "shapeline/python/native/arrays.h"
#include "shapeline/python/native/interruptible.h"
#include "shapeline/python/native/stages.h"

namespace shapeline::python {
namespace {

using State = OpenLoader::State;

nb::object OpenInput(const Arguments& a) {
  const auto options = a.Get<LoaderOptions>("options");
  return VisitInput(a, [&](const auto& input) {
    auto opened = Check(Interruptibly([input, options](const Post& post) {
      return input.Open(ForPython(options, post));
    }));
    const auto state = std::make_shared<State>();
    if constexpr (std::is_same_v<decltype(opened), Loader>) {
      state->loader = std::move(opened);
    } else {
      state->stream_loader = std::move(opened);
    }
    return nb::cast(OpenLoader(state));
  });
}

// Python names a range by its number, so that an older loop takes no batch from
// it.
int64_t StartEpoch(const OpenLoader& loader) {
  return loader.Use([](State& state) {
    state.epoch = nullptr;
    state.epoch = std::make_shared<Epoch>(state.source().NextEpoch());
    return ++state.range;
  });
}

void EndEpoch(const OpenLoader& loader, int64_t range) {
  DropWithoutGil(loader.Use([&](State& state) {
    return range == state.range ? std::exchange(state.epoch, nullptr) : nullptr;
  }));
}

nb::object NextBatch(const OpenLoader& loader, int64_t range) {
  Epoch::Item item;
  const auto try_next = [&](State& state) {
    if (state.epoch == nullptr || range != state.range) return true;
    if (!state.epoch->WaitFor(kSignalInterval)) return false;
    item = state.epoch->Next();
    return true;
  };
  while (!loader.Use(try_next)) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  return item ? nb::cast(Check(*std::move(item))) : nb::none();
}

// The batch's own would change its totals if they were written to.
template <typename T>
nb::object CopyOf(absl::Span<const T> values) {
  return ValueOf({kDTypeOf<T>,
                  reinterpret_cast<const std::byte*>(values.data()),
                  {std::ssize(values)}});
}

std::string FieldOf(const BatchLayout& batch, nb::handle field) {
  std::string name = PathOrText(field, "field");
  Check(batch.spec().IndexOf(name));
  return name;
}

void AddBatches(nb::module_& module) {
  using Layout = const BatchLayout&;
  nb::class_<BatchLayout>(module, "BatchLayout")
      .def("rows", &BatchLayout::rows)
      .def("first_lane", &BatchLayout::first_lane)
      .def("weights", [](Layout batch) { return CopyOf(batch.weights()); })
      .def("resets", [](Layout batch) { return CopyOf(batch.resets()); })
      .def("cu_seq_lens",
           [](Layout batch) { return CopyOf<int32_t>(batch.cu_seq_lens()); })
      .def("keys", [](Layout batch) { return ToPython(batch.keys()); })
      .def("state", [](Layout batch) { return ToPython(batch.state()); })
      .def("segments",
           [](Layout batch, int64_t row) {
             return ToPython(batch.segments(row));
           })
      .def("sources",
           [](Layout batch, int64_t row) {
             return ToPython(WithoutGil([&] { return batch.sources(row); }));
           })
      .def("shape",
           [](Layout batch, nb::handle field) {
             return ToPython(Check(batch.shape(FieldOf(batch, field))));
           })
      .def("lengths",
           [](Layout batch, nb::handle field) {
             return CopyOf(batch.lengths(FieldOf(batch, field)));
           })
      .def("axis_lengths",
           [](Layout batch, nb::handle field, int axis) {
             return CopyOf(batch.lengths(FieldOf(batch, field), axis));
           })
      // Laying out the other ranks' batches may call an extents rule.
      .def("step_rows", &BatchLayout::step_rows,
           nb::call_guard<nb::gil_scoped_release>())
      .def("step_tokens", [](Layout batch, nb::handle field) {
        return WithoutGil([&, name = FieldOf(batch, field)] {
          return batch.step_tokens(name);
        });
      });
  nb::class_<Batch, BatchLayout>(module, "Batch")
      .def("array", [](const Batch& batch, nb::handle field) {
        return ArrayOf(Check(batch.tensor(PathOrText(field, "field"))),
                       std::make_shared<Batch>(batch));
      });
}

void AddLoader(nb::module_& module) {
  using Self = const OpenLoader&;
  nb::class_<OpenLoader>(module, "Loader")
      .def("spec",
           [](Self self) {
             return SpecToPython(
                 self.Use([](State& state) { return state.source().spec(); }));
           })
      .def("report",
           [](Self self) {
             const Report report =
                 self.Use([](State& state) { return state.source().report(); });
             return nb::make_tuple(ToPython(report),
                                   ToPython(report.ToString()));
           })
      .def("start_epoch", StartEpoch)
      .def("end_epoch", EndEpoch)
      .def("next", NextBatch)
      .def("close", &OpenLoader::Close)
      .def("steps",
           [](Self self, int64_t epoch) {
             return self.Use(
                 [&](State& state) { return state.planned().steps(epoch); });
           })
      .def("steps_left",
           [](Self self) {
             return self.Use(
                 [](State& state) { return state.planned().steps_left(); });
           })
      .def("plan",
           [](Self self, int64_t epoch, int64_t step) {
             return Check(self.Use([&](State& state) {
               return state.planned().Plan(epoch, step);
             }));
           })
      .def("state",
           [](Self self) {
             return ToPython(self.Use(
                 [](State& state) { return state.planned().state(); }));
           })
      .def("resume",
           [](Self self, nb::handle position, bool allow_changed_data) {
             Check(self.Use([&, to = FromPython<LoaderState>(
                                    position, "state")](State& state) {
               return state.planned().Resume(to, {allow_changed_data});
             }));
           })
      .def("save_index", [](Self self, nb::handle path) {
        Check(self.Use([to = PathOrText(path, "path")](State& state) {
          return state.planned().SaveIndex(to);
        }));
      });
}

}  // namespace

void OpenLoader::Close() const {
  WithoutGil([&state = *state_] {
    if (state.loader) state.loader->Close();
    if (state.stream_loader) state.stream_loader->Close();
  });
}

void AddLoading(Calls& calls, nb::module_& module) {
  AddBatches(module);
  AddLoader(module);
  calls.Add("open", OpenInput);
  calls.Add("rank_from_environment", [](const Arguments&) {
    const LoaderOptions options = Check(WithRankFromEnvironment({}));
    return nb::make_tuple(options.rank, options.ranks);
  });
  calls.Add("serialize_state", [](const Arguments& a) {
    return a.Options<LoaderState>().Serialize();
  });
  calls.Add("parse_state", [](const Arguments& a) {
    return LoaderState::Parse(a.Get<std::string>("text"));
  });
}

}  // namespace shapeline::python
