// An Op maps some fields of a record to some fields. Writing one takes a spec
// rule and a kernel, and no registration:
//
//   class EveryOther : public Op {
//     std::string Describe() const override { return "EveryOther"; }
//
//     absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
//         absl::Span<const FieldSpec> inputs) const override {
//       absl::Status fits = inputs[0].Expect(DType::kF32, {kAny});
//       if (!fits.ok()) return fits;
//       Axis half = inputs[0].axes[0].Derive("half", {.divide = 2});
//       return std::vector<FieldSpec>{{.axes = {half}}};
//     }
//
//     std::unique_ptr<Kernel> MakeKernel(
//         absl::Span<const FieldSpec>) const override {
//       return Kernel::From([](KernelCall& call) {
//         auto in = call.input(0).As<float, kAny>();
//         auto out = call.output(0).As<float, kAny>();
//         for (int64_t i = 0; i < out.size(); ++i) out(i) = in(2 * i);
//         return absl::OkStatus();
//       });
//     }
//   };
//
// Errors need only give the cause: the library adds the stage, the field and
// the record. An exception from any of these methods becomes a status.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "shapeline/pipeline/random.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/pipeline/tensor.h"
#include "shapeline/storage/byte_source.h"

namespace shapeline {

// What a stage dropped, cut or converted, for Loader::report().
class Counts {
 public:
  // `what` reads after a number, as in "files resampled".
  void Add(std::string_view what, int64_t count = 1);

  const std::map<std::string, int64_t, std::less<>>& totals() const {
    return totals_;
  }

 private:
  std::map<std::string, int64_t, std::less<>> totals_;
};

// One record, as a kernel sees it. All that it hands out lives until the kernel
// returns.
class KernelCall {
 public:
  virtual TensorRef input(int index) const = 0;

  // The memory to fill, at the output's extents. Its values are unspecified.
  virtual MutableTensorRef output(int index) = 0;

  // Gives an output's extents. A measured or bounded op calls this before
  // output(). Extents that contradict the spec or the plan are an error.
  virtual void SetExtents(int index, const Shape& extents) = 0;

  // For an op whose traits say that it is random.
  virtual Random& random() = 0;

  // Opens a local file, a URL or a member of an archive, with the loader's
  // storage. With OpTraits::opens_path, its bytes are fetched ahead.
  absl::StatusOr<std::unique_ptr<ByteSource>> OpenFile(
      const std::string& path) {
    return shapeline::OpenFile(path);
  }

 protected:
  ~KernelCall() = default;
};

// Computes an op's outputs. Each thread has its own, so it may keep buffers,
// but its results must depend on nothing but the call.
class Kernel {
 public:
  virtual ~Kernel() = default;

  static std::unique_ptr<Kernel> From(
      std::function<absl::Status(KernelCall&)> run);

  // Fills every output.
  virtual absl::Status Run(KernelCall& call) = 0;

  // Called in Open for each record of a measured op. Override it where the
  // extents can be had more cheaply than by running, as from a file's header.
  virtual absl::Status Measure(KernelCall& call, Counts& /*counts*/) {
    return Run(call);
  }
};

// Where the planner gets an op's output extents.
enum class Sizing : uint8_t {
  // From the inputs' extents, by the spec rule or by Op::Extents.
  kRule,
  // From Kernel::Measure, once in Open. Neither the op nor its inputs may be
  // random.
  kMeasured,
  // From the upper bounds of its axes. True lengths come when a record loads.
  kBounded,
};

struct OpTraits {
  // How many fields it reads; kAny for one or more.
  int inputs = 1;
  Sizing sizing = Sizing::kRule;
  bool random = false;
  // Whether its draws move values to other places; see FieldSpec::draw. Output
  // i follows from input i if they are as many, and otherwise from input 0.
  bool moves = false;
  // Whether input 0 is a string[] that holds the path of a file which it reads.
  // Errors and Batch::sources then name that file.
  bool opens_path = false;
  // Change it when the op's results change: Resume then refuses older states,
  // and this stage and all later ones draw anew. Measurements that depend on an
  // op are kept on disk only if it has a version.
  std::string version = {};
  // The op's name and options, as a text that is never reworded. It is part of
  // the graph's fingerprint, and seeds the draws of this stage and all later
  // ones. If it is empty, Op::Describe stands in.
  std::string identity = {};
  // Options that affect results, but are not in `identity` or only rounded.
  // Resume refuses a change of them. They seed nothing.
  std::string options = {};
  // Options that decide only whether a record is accepted, such as a size
  // limit. A change invalidates cached measurements, and refuses no state.
  std::string limits = {};
  // Raise it when a fix changes what the op gives for some inputs. That
  // invalidates saved and cached measurements, and refuses no state.
  int revision = 0;
  // With `opens_path`: input 0 may instead be u8[bytes], the file's contents.
  // The spec rule must then check its type.
  bool takes_bytes = false;
};

// One record, as Op::Check sees it.
struct CheckCall {
  absl::Span<const FieldSpec> specs;  // Of the inputs.
  absl::Span<const Shape> extents;    // Of the inputs.
  Counts& counts;
  // Set it to leave the record out, as Filter would, and count why. It is for
  // an op that is not measured.
  bool drop = false;
};

// One record, as Op::Extents sees it.
struct ExtentsCall {
  absl::Span<const FieldSpec> specs;  // Of the inputs.
  absl::Span<const Shape> extents;    // Of the inputs.
  // Gives the same draws as the kernel gets.
  Random& random;
  // To complete: what the spec rule does not settle is kAny.
  absl::Span<Shape> outputs;
};

// Immutable, and called from many threads at once.
class Op {
 public:
  virtual ~Op() = default;

  // The name and options for people to read, as "Frame(length=400)". An op
  // without OpTraits::identity must list all that affect results, and keep the
  // wording.
  virtual std::string Describe() const = 0;

  virtual OpTraits traits() const { return {}; }

  // The spec rule: checks the options and the inputs, and declares the outputs.
  // Map names them.
  virtual absl::StatusOr<std::vector<FieldSpec>> OutputSpecs(
      absl::Span<const FieldSpec> inputs) const = 0;

  // Called in Open for each record. An error marks the record as bad.
  virtual absl::Status Check(CheckCall& /*call*/) const {
    return absl::OkStatus();
  }

  // The extents rule, needed only for output axes that are not numbers, inputs'
  // axes or Axis::Derive of them.
  virtual absl::Status Extents(const ExtentsCall& /*call*/) const {
    return absl::OkStatus();
  }

  // `inputs` have passed OutputSpecs.
  virtual std::unique_ptr<Kernel> MakeKernel(
      absl::Span<const FieldSpec> inputs) const = 0;
};

using OpPtr = std::shared_ptr<const Op>;

}  // namespace shapeline
