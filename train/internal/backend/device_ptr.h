#pragma once

#include <cstdint>
#include <type_traits>

namespace shapeline::nn::internal {

// An address in a back end's memory. Only that back end may follow it, so it
// neither converts to nor from a pointer implicitly.
template <typename T>
class DevicePtr {
 public:
  DevicePtr() = default;
  constexpr explicit DevicePtr(T* address) : address_(address) {}

  template <typename U>
    requires std::is_same_v<const U, T>
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr DevicePtr(DevicePtr<U> other) : address_(other.address()) {}

  template <typename U>
  DevicePtr<U> As() const {
    return DevicePtr<U>(reinterpret_cast<U*>(address_));
  }

  constexpr T* address() const { return address_; }
  constexpr explicit operator bool() const { return address_ != nullptr; }
  DevicePtr operator+(int64_t count) const {
    return DevicePtr(address_ + count);
  }

 private:
  T* address_ = nullptr;
};

using Floats = DevicePtr<float>;
using ConstFloats = DevicePtr<const float>;

}  // namespace shapeline::nn::internal
