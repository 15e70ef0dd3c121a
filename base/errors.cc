#include "shapeline/base/errors.h"

#include <memory>
#include <new>
#include <string>
#include <typeinfo>

#include "absl/strings/cord.h"

namespace shapeline::internal {
namespace {

constexpr char kExceptionPayload[] = "shapeline/exception";
constexpr char kFatalPayload[] = "shapeline/fatal";

// A payload is bytes, but it can own them, and with them an exception.
struct HeldException {
  static constexpr size_t kBytes = 24;

  // Spells its own address, so that a copy of the bytes, which owns nothing, is
  // never taken for it.
  char address[kBytes] = {};
  std::exception_ptr exception;
};

std::string AddressText(const void* address) {
  std::string text = Cat(address);
  text.resize(HeldException::kBytes, ' ');
  return text;
}

absl::Status Describe(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::bad_alloc& exception) {
    return absl::ResourceExhaustedError(
        typeid(exception) == typeid(std::bad_alloc)
            ? "out of memory"
            : Cat("out of memory: ", exception.what()));
  } catch (const std::exception& exception) {
    return absl::UnknownError(Cat("exception: ", exception.what()));
  } catch (...) {
    return absl::UnknownError("exception of an unknown type");
  }
}

}  // namespace

absl::Status CausedBy(absl::Status status, const absl::Status& cause) {
  cause.ForEachPayload([&](absl::string_view name, const absl::Cord& payload) {
    status.SetPayload(name, payload);
  });
  return status;
}

absl::Status WithContext(std::string_view context, const absl::Status& status) {
  if (status.ok()) return status;
  return CausedBy({status.code(), Cat(context, ": ", status.message())},
                  status);
}

absl::Status StatusFromException(const std::exception_ptr& exception) {
  if (exception == nullptr) return absl::UnknownError("a null exception");
  absl::Status status = Describe(exception);
  const auto held = std::make_shared<HeldException>();
  held->exception = exception;
  AddressText(held.get()).copy(held->address, HeldException::kBytes);
  status.SetPayload(kExceptionPayload,
                    absl::MakeCordFromExternal(
                        {held->address, HeldException::kBytes}, [held] {}));
  return status;
}

std::exception_ptr ExceptionOf(const absl::Status& error) {
  const absl::Cord payload =
      error.GetPayload(kExceptionPayload).value_or(absl::Cord());
  const absl::string_view bytes = payload.TryFlat().value_or("");
  if (bytes != AddressText(bytes.data())) return nullptr;
  return reinterpret_cast<const HeldException*>(bytes.data())->exception;
}

absl::Status MarkFatal(absl::Status error) {
  error.SetPayload(kFatalPayload, absl::Cord());
  return error;
}

bool IsFatal(const absl::Status& error) {
  return absl::IsResourceExhausted(error) || absl::IsDeadlineExceeded(error) ||
         absl::IsUnavailable(error) || absl::IsCancelled(error) ||
         error.GetPayload(kFatalPayload).has_value();
}

}  // namespace shapeline::internal
