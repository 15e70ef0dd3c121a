"""Decodes whole files in a pool of processes, with the library that $DECODER names.

The arrays stay in the workers, so this is the decoder's speed without a loader's costs.
"""

import os
from collections.abc import Callable
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from common import files
from timing import Pass, main


def with_pyav(path: str) -> int:
    import av

    with av.open(path) as container:
        frames = [frame.to_ndarray() for frame in container.decode(audio=0)]
    return int(np.concatenate(frames, axis=1).size)


def with_soundfile(path: str) -> int:
    import soundfile

    return int(soundfile.read(path, dtype="float32")[0].size)


def with_opencv(path: str) -> int:
    import cv2

    return int(np.size(cv2.imread(path, cv2.IMREAD_COLOR_RGB)))


def with_pillow(path: str) -> int:
    from PIL import Image

    return np.asarray(Image.open(path)).size


DECODERS: dict[str, Callable[[str], int]] = {
    "pyav": with_pyav,
    "soundfile": with_soundfile,
    "opencv": with_opencv,
    "pillow": with_pillow,
}


def decode_folder(name: str, corpus: Path) -> Pass:
    paths = files(corpus / "compressed" / name)
    pool = Pool(len(os.sched_getaffinity(0)))
    return lambda: len(pool.map(DECODERS[os.environ["DECODER"]], paths))


if __name__ == "__main__":
    names = ["m4a", "webm", "mp3", "webp"]
    main(
        os.environ["DECODER"],
        {f"decode_{name}": partial(decode_folder, name) for name in names},
    )
