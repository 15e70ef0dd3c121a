// Reading and writing single files.
#include "shapeline/python/native/arrays.h"
#include "shapeline/python/native/calls.h"
#include "shapeline/python/native/interruptible.h"

namespace shapeline::python {
namespace {

// `bind` reads the other arguments, and returns what to do with the path.
template <typename Bind>
void AddFileCall(Calls& calls, const char* name, Bind bind) {
  calls.Add(name, [bind](const Arguments& a) {
    return WithoutGil([use = bind(a), path = a.Get<std::string>("path")] {
      return use(path);
    });
  });
}

Tensor ValuesOf(const Arguments& a) {
  return TensorOf(a["values"], a.Get<DType>("dtype"));
}

}  // namespace

void AddFiles(Calls& calls) {
  using Path = const std::string&;
  AddFileCall(calls, "read_audio_info", [](const Arguments& a) {
    return [limits = a.Get<ReadLimits>("limits")](Path path) {
      return ReadAudioInfo(path, limits);
    };
  });
  AddFileCall(calls, "read_image_info", [](const Arguments& a) {
    return [limits = a.Get<ReadLimits>("limits")](Path path) {
      return ReadImageInfo(path, limits);
    };
  });
  AddFileCall(calls, "read_array_info", [](const Arguments& a) {
    return [options = a.Options<ReadArrayInfoOptions>()](Path path) {
      return ReadArrayInfo(path, options);
    };
  });
  AddFileCall(calls, "list_array_members",
              [](const Arguments&) { return &ListArrayMembers; });
  AddFileCall(calls, "load_statistics",
              [](const Arguments&) { return &LoadStatistics; });
  AddFileCall(calls, "save_statistics", [](const Arguments& a) {
    return [statistics = a.Options<Statistics>()](Path path) {
      return SaveStatistics(path, statistics);
    };
  });
  AddFileCall(calls, "write_wav", [](const Arguments& a) {
    return [values = ValuesOf(a), options = a.Options<WriteWavOptions>()](
               Path path) { return WriteWav(path, values, options); };
  });
  AddFileCall(calls, "write_png", [](const Arguments& a) {
    return [values = ValuesOf(a)](Path path) { return WritePng(path, values); };
  });
  calls.Add("write_shard_index", [](const Arguments& a) {
    return Interruptibly(
        [pattern = a.Get<std::string>("pattern"),
         options = a.Options<WriteShardIndexOptions>()](const Post& post) {
          WriteShardIndexOptions posting = options;
          posting.progress = Posting(post, options.progress);
          return WriteShardIndex(pattern, posting);
        });
  });
}

}  // namespace shapeline::python
