// Reads a spec off a function's signature, and calls the function. Nothing here
// is for users; function_op.h has the rules.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "shapeline/pipeline/op.h"

namespace shapeline::detail {

struct TensorType {
  DType dtype;
  Shape extents;
};

struct Signature {
  std::vector<TensorType> inputs;
  std::vector<TensorType> outputs;
  bool random = false;
  bool returns_output = false;  // The last of `outputs`.
};

enum class Role : uint8_t { kInput, kOutput, kRandom };

template <typename T>
struct Parameter {
  using Stored =
      std::conditional_t<std::is_same_v<T, std::string_view>, std::string, T>;
  static_assert(Element<Stored>,
                "A parameter is a View, an 8 to 64-bit integer, float, "
                "Float16, BFloat16, bool, a string or Random&.");
  static constexpr Role kRole = Role::kInput;
  static void AddTo(Signature& to) {
    to.inputs.push_back({kDTypeOf<Stored>, {}});
  }
  static const Stored& Get(KernelCall& call, int index) {
    return *reinterpret_cast<const Stored*>(call.input(index).data);
  }
};

template <typename T, int64_t... Extents>
struct Parameter<View<const T, Extents...>> {
  static constexpr Role kRole = Role::kInput;
  static void AddTo(Signature& to) {
    to.inputs.push_back({kDTypeOf<T>, {Extents...}});
  }
  static auto Get(KernelCall& call, int index) {
    return call.input(index).As<T, Extents...>();
  }
};

template <typename T, int64_t... Extents>
struct Parameter<View<T, Extents...>> {
  static constexpr Role kRole = Role::kOutput;
  static void AddTo(Signature& to) {
    to.outputs.push_back({kDTypeOf<T>, {Extents...}});
  }
  static auto Get(KernelCall& call, int index) {
    const auto view = call.output(index).As<T, Extents...>();
    std::fill(view.begin(), view.end(), T());
    return view;
  }
};

template <>
struct Parameter<Random> {
  static constexpr Role kRole = Role::kRandom;
  static void AddTo(Signature& to) { to.random = true; }
  static Random& Get(KernelCall& call, int /*index*/) { return call.random(); }
};

template <typename T>
struct Result {
  // A returned bool is a u8. A View or an Array of bool gives a bool field.
  using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
  static_assert(
      Element<Stored>,
      "A function returns void, absl::Status, an 8 to 64-bit "
      "integer, float, Float16, BFloat16, bool, std::string or an Array.");
  static TensorType Type() { return {kDTypeOf<Stored>, {}}; }
  static absl::Status Store(T value, KernelCall& call, int index) {
    *reinterpret_cast<Stored*>(call.output(index).data) = std::move(value);
    return absl::OkStatus();
  }
};

template <typename T, int64_t... Extents>
struct Result<Array<T, Extents...>> {
  static TensorType Type() { return {kDTypeOf<T>, {Extents...}}; }
  static absl::Status Store(const Array<T, Extents...>& array, KernelCall& call,
                            int index) {
    call.SetExtents(index, array.shape());
    std::copy(array.view().begin(), array.view().end(),
              reinterpret_cast<T*>(call.output(index).data));
    return absl::OkStatus();
  }
};

template <typename T>
struct Result<absl::StatusOr<T>> {
  static TensorType Type() { return Result<T>::Type(); }
  static absl::Status Store(absl::StatusOr<T> value, KernelCall& call,
                            int index) {
    if (!value.ok()) return value.status();
    return Result<T>::Store(*std::move(value), call, index);
  }
};

template <typename Function>
class Caller;

template <typename R, typename... Parameters>
class Caller<std::function<R(Parameters...)>> {
 public:
  static constexpr bool kReturnsBool =
      std::is_same_v<R, bool> || std::is_same_v<R, absl::StatusOr<bool>>;

  static Signature Describe() {
    Signature signature;
    (Traits<Parameters>::AddTo(signature), ...);
    if constexpr (kReturnsOutput)
      signature.outputs.push_back(Result<R>::Type());
    signature.returns_output = kReturnsOutput;
    return signature;
  }

  template <typename Function>
  static absl::Status Call(const Function& function, KernelCall& call) {
    static_assert(std::is_invocable_v<const Function&, Parameters...>,
                  "Many threads share the function, so it cannot be mutable.");
    const auto invoke = [&]<size_t... I>(std::index_sequence<I...>) {
      return function(Traits<Parameters>::Get(
          call, CountBefore(I, Traits<Parameters>::kRole))...);
    };
    constexpr std::index_sequence_for<Parameters...> kAll;
    if constexpr (kReturnsOutput) {
      return Result<R>::Store(invoke(kAll), call,
                              CountBefore(kRoles.size(), Role::kOutput));
    } else if constexpr (std::is_void_v<R>) {
      invoke(kAll);
      return absl::OkStatus();
    } else {
      return invoke(kAll);
    }
  }

 private:
  template <typename P>
  using Traits = Parameter<std::remove_cvref_t<P>>;

  static constexpr bool kReturnsOutput =
      !std::is_void_v<R> && !std::is_same_v<R, absl::Status>;
  static constexpr std::array<Role, sizeof...(Parameters)> kRoles = {
      Traits<Parameters>::kRole...};

  static constexpr int CountBefore(size_t position, Role role) {
    return static_cast<int>(
        std::count(kRoles.begin(), kRoles.begin() + position, role));
  }
};

// A function whose parameter types are spelled out: no `auto`, no overloads.
template <typename Function>
concept UserFunction = requires(Function function) { std::function{function}; };

template <UserFunction Function>
using CallerOf = Caller<decltype(std::function{std::declval<Function>()})>;

}  // namespace shapeline::detail
