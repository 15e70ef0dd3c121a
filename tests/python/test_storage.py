import functools
import http.server
import tarfile
import threading

import pytest
import shapeline as sl
from shapeline.testing import read_records


@pytest.fixture
def shard(clips, tmp_path):
    with tarfile.open(tmp_path / "train-0.tar", "w") as archive:
        for path in sorted(clips.iterdir()):
            archive.add(path, path.name)
    return tmp_path / "train-0.tar"


def lengths(pattern, **options):
    data = sl.read_shards(pattern, fields={"audio": "wav"}).map(
        "audio", sl.decode_audio(rate=16000)
    )
    return [
        len(record.fields["audio"])
        for record in read_records(data.batch(5).open(**options))
    ]


EXPECTED = list(range(800, 2000, 100))


def test_shards_and_their_index(shard):
    seen = []
    assert sl.write_shard_index(shard, progress=seen.append) == seen
    assert seen[0].audio == 12
    assert lengths(shard, storage={"listing_cache": sl.ListingCache()}) == EXPECTED


def test_http_with_headers_from_a_function(shard):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            if self.headers["Authorization"] == "yes":
                return super().send_head()
            return self.send_error(401)

        def log_message(self, *arguments):
            pass

    handler = functools.partial(Handler, directory=shard.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{server.server_port}"
        system = sl.http_file_system(
            origin=origin, refresh_headers=lambda: {"Authorization": "yes"}
        )
        try:
            assert (
                lengths(
                    f"{origin}/train-0.tar", storage={"file_systems": {"http": system}}
                )
                == EXPECTED
            )
            with pytest.raises(sl.Error, match="401"):
                lengths(f"{origin}/train-0.tar")
        finally:
            server.shutdown()


class Flaky:
    """As much of an fsspec file system as the library calls, over a local folder."""

    def __init__(self, folder, errors):
        self.folder, self.errors = folder, errors

    def _strip_protocol(self, path):
        return path.removeprefix("flaky://")

    def info(self, path):
        name = self._strip_protocol(path)
        local = self.folder / name.partition("/")[2]
        kind = "directory" if local.is_dir() else "file"
        return {"name": name, "type": kind, "size": local.stat().st_size, "ETag": "1"}

    def ls(self, path, detail):
        return [self.info(path + entry.name) for entry in self.folder.iterdir()]

    def cat_file(self, path, start, end):
        if self.errors:
            raise self.errors.pop()
        return (self.folder / path.rpartition("/")[2]).read_bytes()[start:end]


def test_a_python_file_system_is_retried_or_ends_the_run(shard):
    def through(errors, **options):
        storage = {"file_systems": {"flaky": Flaky(shard.parent, errors)}}
        return lengths("flaky://bucket/*.tar", storage=storage, threads=1, **options)

    assert through([ConnectionResetError()] * 3) == EXPECTED
    with pytest.raises(PermissionError):
        through([PermissionError("no")] * 99, skip_bad=99)
