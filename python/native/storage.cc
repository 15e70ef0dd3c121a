// File systems, the built-in ones and those written in Python.
#include <algorithm>
#include <utility>

#include "shapeline/python/native/calls.h"

namespace shapeline::python {
namespace {

// Gives an exception the code that FileSystem asks for.
template <typename Function>
auto CallStorage(const Function& function)
    -> absl::StatusOr<decltype(function())> {
  try {
    return CallPython(function);
  } catch (const PythonError& error) {
    const Gil gil;
    const auto is = [&](PyObject* type) {
      return PyErr_GivenExceptionMatches(error.exception().ptr(), type) != 0;
    };
    if (is(PyExc_FileNotFoundError))
      return absl::NotFoundError("there is no such file");
    if (is(PyExc_NotImplementedError))
      return absl::UnimplementedError(error.what());
    if (is(PyExc_ConnectionError) || is(PyExc_TimeoutError))
      return absl::UnavailableError(error.what());
    throw;
  }
}

class PythonFile final : public RandomAccessFile {
 public:
  PythonFile(SharedObject system, std::string path)
      : system_(std::move(system)), path_(std::move(path)) {}

  absl::StatusOr<ReadResult> Read(int64_t offset, absl::Span<std::byte> out,
                                  const std::stop_token&) override {
    return CallStorage([&] {
      const nb::bytes bytes(
          system_->attr("read")(ToPython(path_), offset, out.size()));
      const size_t size = std::min(bytes.size(), out.size());
      std::copy_n(static_cast<const std::byte*>(bytes.data()), size,
                  out.data());
      return ReadResult{static_cast<int64_t>(size)};
    });
  }

 private:
  SharedObject system_;
  std::string path_;
};

class PythonFileSystem final : public FileSystem {
 public:
  explicit PythonFileSystem(nb::handle system) : system_(Share(system)) {}

  absl::StatusOr<std::unique_ptr<RandomAccessFile>> Open(
      const std::string& path) override {
    return std::make_unique<PythonFile>(system_, path);
  }

  absl::StatusOr<FileInfo> Stat(const std::string& path,
                                const std::stop_token&) override {
    return CallStorage([&] {
      return FromPython<FileInfo>(system_->attr("stat")(ToPython(path)),
                                  "a file's info");
    });
  }

  absl::StatusOr<FolderListing> List(const std::string& folder,
                                     const std::stop_token&) override {
    return CallStorage([&] {
      return FolderListing{FromPython<std::vector<FolderEntry>>(
          system_->attr("list")(ToPython(folder)), "a listing")};
    });
  }

 private:
  SharedObject system_;
};

}  // namespace

void AddStorage(Calls& calls) {
  calls.Add("http_file_system", [](const Arguments& a) {
    return HttpFileSystem(a.Options<HttpOptions>());
  });
  calls.Add("s3_file_system", [](const Arguments& a) {
    return S3FileSystem(a.Options<S3Options>());
  });
  calls.Add("python_file_system",
            [](const Arguments& a) -> std::shared_ptr<FileSystem> {
              return std::make_shared<PythonFileSystem>(a["system"]);
            });
  calls.Add("listing_cache", [](const Arguments&) { return ListingCache(); });
}

}  // namespace shapeline::python
