"""Usage: shards.py LIBRARY [CONTAINERS]

Compares ReadShards with webdataset, and archives as folders with tarfile and zipfile: on
what those write, and on the files in the folder tar/ of CONTAINERS.
"""

import ctypes
import io
import json
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import webdataset
from sources import compare, counts

NAMES = [
    "a.bin",
    "dir.1/caf\u00e9 =?%.bin",
    "d" * 99 + "/" + "f" * 90 + ".bin",
    "empty.bin",
]


def noise(size):
    return np.random.default_rng(size).integers(0, 9, size, np.uint8).tobytes()


def check_shards(library, pattern, shards):
    wanted = {}
    for shard in shards:
        for sample in webdataset.WebDataset(str(shard), shardshuffle=False):
            members = {}
            for name, value in sample.items():
                if name.startswith("__"):
                    continue
                if name.endswith(".gz"):
                    name, value = (
                        name[:-3],
                        webdataset.autodecode.gzfilter(name, value).data,
                    )
                members[name] = np.frombuffer(value, np.uint8)
            wanted[f"{shard.name.split('.')[0]}/{sample['__key__']}"] = members
    fields = json.dumps(list(next(iter(wanted.values()))))
    compare(json.loads(library.LoadShards(bytes(pattern), fields.encode())), wanted)
    counts["shards that match"] += len(shards)


def check_folder(library, archive, members):
    wanted = {
        name.removesuffix(".bin"): {"path": np.frombuffer(value, np.uint8)}
        for name, value in members.items()
    }
    compare(json.loads(library.LoadFiles(f"{archive}/".encode())), wanted)
    counts["archives that match"] += 1


def check_webdataset_writer(library, scratch):
    with webdataset.ShardWriter(
        f"{scratch}/train-%03d.tar", maxcount=7, verbose=0
    ) as out:
        for i in range(20):
            out.write(
                {
                    "__key__": f"v1.0/{'long' * 30}/{i * 7 % 20}",
                    "seg.npy": np.arange(i),
                    "txt.gz": f"sample {i}",
                    "cls": i,
                    "json": {"id": i},
                }
            )
    check_shards(
        library, scratch / "train-{000..002}.tar", sorted(scratch.glob("train-*"))
    )


def check_python_writers(library, scratch):
    members = {name: noise(size) for name, size in zip(NAMES, [512, 70_000, 1, 0])}
    for layout in (tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
        with tarfile.open(scratch / "made.tar", "w", format=layout) as tar:
            for name, value in members.items():
                info = tarfile.TarInfo(name)
                info.size = len(value)
                tar.addfile(info, io.BytesIO(value))
        check_folder(library, scratch / "made.tar", members)
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # A low limit makes it write Zip64.
        for limit in (zipfile.ZIP64_LIMIT, 100):
            with (
                mock.patch("zipfile.ZIP64_LIMIT", limit),
                zipfile.ZipFile(scratch / "made.zip", "w", method) as archive,
            ):
                archive.comment = b"a comment"
                for name, value in members.items():
                    archive.writestr(name, value)
            check_folder(library, scratch / "made.zip", members)


def main(library_path, containers=""):
    library = ctypes.CDLL(library_path)
    library.LoadShards.restype = library.LoadFiles.restype = ctypes.c_char_p
    with tempfile.TemporaryDirectory() as scratch:
        check_webdataset_writer(library, Path(scratch))
        check_python_writers(library, Path(scratch))
    for shard in sorted(Path(containers).glob("tar/*.t*")) if containers else []:
        check_shards(library, shard, [shard])
    for what, count in counts.items():
        print(count, what)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else __doc__)
