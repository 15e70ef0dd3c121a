#include "shapeline/storage/internal/archive/inflate.h"

#include <zlib.h>

#include <new>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "shapeline/base/errors.h"

namespace shapeline::internal {

absl::StatusOr<std::string> InflateWhole(ByteSource& packed, int64_t offset,
                                         Framing framing, int64_t most) {
  constexpr int64_t kPiece = 64 << 10;
  z_stream stream = {};
  const bool gzip = framing == Framing::kGzip;
  if (inflateInit2(&stream, gzip ? 16 + MAX_WBITS : -MAX_WBITS) != Z_OK) {
    throw std::bad_alloc();
  }
  const absl::Cleanup ending = [&stream] { inflateEnd(&stream); };
  std::string in;
  std::string out;
  while (true) {
    if (stream.avail_in == 0) {
      SL_ASSIGN_OR_RETURN(in, packed.Peek(offset, kPiece));
      offset += std::ssize(in);
      stream.next_in = reinterpret_cast<Bytef*>(in.data());
      stream.avail_in = in.size();
    }
    out.resize(out.size() + kPiece);
    stream.next_out = reinterpret_cast<Bytef*>(&out[out.size() - kPiece]);
    stream.avail_out = kPiece;
    const int result = inflate(&stream, Z_NO_FLUSH);
    out.resize(out.size() - stream.avail_out);
    if (std::ssize(out) > most) {
      return absl::OutOfRangeError(
          Cat("it unpacks to more than the limit of ", most, " bytes"));
    }
    if (result == Z_OK) continue;
    if (result == Z_MEM_ERROR) throw std::bad_alloc();
    if (result == Z_BUF_ERROR) return BadData("it is truncated");
    if (result != Z_STREAM_END) {
      return BadData("it is damaged: ",
                     stream.msg != nullptr ? stream.msg : "it is not deflate");
    }
    // A gzip file may be several, end to end.
    const absl::StatusOr<std::string> next =
        packed.Peek(offset - stream.avail_in, 2);
    SL_RETURN_IF_ERROR(next.status());
    if (!gzip || *next != "\x1f\x8b") return out;
    inflateReset(&stream);
  }
}

}  // namespace shapeline::internal
