"""The peers of kernel_benchmark's cases, on the same inputs and one thread.

Usage: peer_ops.py CORPUS [CASE...]. Prints one JSON line for each case and peer.
A peer must end with its result in memory of its own, as a batch is, and not in a view.
"""

import json
import random
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import av
import kaldi_native_fbank as knf
import numpy as np
import scipy.io.wavfile
import scipy.signal
import sentencepiece
import soundfile
import torch
from common import files, flac_files, mel_filters, whisper_filters
from PIL import Image
from torchvision.io import decode_image
from torchvision.transforms import InterpolationMode, v2

Step = Callable[[Any], object]  # Takes one record.
# A name, the records, and what each peer does to one.
Case = tuple[str, Sequence[Any], dict[str, Step]]


class Inputs:
    def __init__(self, corpus: Path) -> None:
        self.corpus = corpus

    def files(self, folder: str, count: int) -> list[str]:
        return files(self.corpus / folder)[:count]

    @cached_property
    def speech(self) -> list[Any]:
        paths = self.files("audio/mic1", 50)
        return [soundfile.read(path, dtype="float32")[0] for path in paths]

    @cached_property
    def pages(self) -> list[str]:
        with (self.corpus / "text/corpus.txt").open() as file:
            return [file.read(20_000) for _ in range(100)]


def on_tensor(step: Step) -> Step:
    return lambda array: step(torch.from_numpy(array))


def on_image(step: Step) -> Step:
    """The channels stay last in memory, which is torchvision's fastest layout."""
    return lambda array: step(torch.from_numpy(array).permute(2, 0, 1))


def with_pyav(path: str) -> object:
    with av.open(path) as container:
        frames = [frame.to_ndarray() for frame in container.decode(audio=0)]
    return np.concatenate(frames, axis=1)


def with_scipy(path: str) -> object:
    return np.multiply(scipy.io.wavfile.read(path)[1], 2**-15, dtype=np.float32)


def decoders(inputs: Inputs) -> Iterator[Case]:
    sndfile: dict[str, Step] = {"soundfile": partial(soundfile.read, dtype="float32")}
    pyav: dict[str, Step] = {"PyAV": with_pyav}
    yield "decode_wav", inputs.files("audio/mic1", 50), sndfile | {"SciPy": with_scipy}
    yield "decode_flac", flac_files(inputs.corpus)[:50], sndfile | pyav
    yield "decode_mp3", inputs.files("compressed/mp3", 30), sndfile | pyav
    yield "decode_m4a", inputs.files("compressed/m4a", 30), pyav
    yield "decode_webm", inputs.files("compressed/webm", 10), pyav
    images: dict[str, Step] = {
        "torchvision": decode_image,
        "Pillow": lambda path: np.asarray(Image.open(path)),
    }
    yield "decode_jpeg", inputs.files("jpegs", 100), images
    yield "decode_png", inputs.files("images/hr", 4), images
    yield "decode_webp", inputs.files("compressed/webp", 6), images
    arrays = inputs.files("arrays/features", 100)
    yield "decode_npy", arrays, {"NumPy": np.load}
    yield "decode_raw", arrays, {"NumPy": partial(np.fromfile, dtype="f4", offset=128)}
    table = partial(np.loadtxt, dtype=np.float32, delimiter=",", skiprows=1)
    yield "decode_csv", inputs.files("tables", 30), {"NumPy": table}
    yield "read_bytes", arrays, {"NumPy": partial(np.fromfile, dtype=np.uint8)}
    texts = [Path(path) for path in inputs.files("text", 1)]
    yield "read_text", texts, {"Python": Path.read_text}


def crop(image: Any, size: int, place: Callable[[int], int]) -> Any:
    y, x = (place(extent - size) for extent in image.shape[:2])
    return image[y : y + size, x : x + size].copy()


def middle(room: int) -> int:
    return room // 2


def image_ops(inputs: Inputs) -> Iterator[Case]:
    photos = [np.array(Image.open(path)) for path in inputs.files("images/hr", 12)] * 10
    jpegs = [np.array(Image.open(path)) for path in inputs.files("jpegs", 20)]
    squares = [crop(image, 320, middle) for image in jpegs]
    patches = squares * 20
    floats = [image / np.float32(255) for image in squares] * 5

    def resize(mode: InterpolationMode) -> dict[str, Step]:
        return {"torchvision": on_image(v2.Resize((224, 224), mode))}

    def cast(dtype: torch.dtype) -> dict[str, Step]:
        return {"PyTorch": on_tensor(lambda x: x.to(dtype))}

    yield "resize_nearest", patches, resize(InterpolationMode.NEAREST_EXACT)
    yield "resize_bilinear", patches, resize(InterpolationMode.BILINEAR)
    yield "resize_bicubic", patches, resize(InterpolationMode.BICUBIC)
    yield "resize_f32", floats, resize(InterpolationMode.BILINEAR)
    yield "resized_crop", photos, {"torchvision": on_image(v2.RandomResizedCrop(224))}
    anywhere = partial(random.randint, 0)
    yield "random_crop", photos, {"NumPy": lambda x: crop(x, 512, anywhere)}
    yield "center_crop", photos, {"NumPy": lambda x: crop(x, 512, middle)}
    yield (
        "trim",
        photos,
        {"NumPy": lambda x: x[: x.shape[0] // 64 * 64, : x.shape[1] // 64 * 64].copy()},
    )
    yield (
        "flip",
        patches,
        {
            "torchvision": on_image(v2.RandomHorizontalFlip()),
            "NumPy": lambda x: x[:, :: random.choice((1, -1))].copy(),
        },
    )
    yield (
        "rotate",
        patches,
        {
            "PyTorch": on_tensor(lambda x: x.rot90(random.randrange(4)).contiguous()),
            "NumPy": lambda x: np.rot90(x, random.randrange(4)).copy(),
        },
    )
    yield (
        "channels_first",
        patches,
        {
            "PyTorch": on_image(torch.Tensor.contiguous),
            "NumPy": lambda x: x.transpose(2, 0, 1).copy(),
        },
    )
    yield (
        "scale",
        patches,
        {
            "PyTorch": on_tensor(lambda x: x.float().div_(255)),
            "NumPy": lambda x: x / np.float32(255),
        },
    )
    yield "cast_f32", patches, cast(torch.float32) | {"NumPy": np.float32}
    yield "cast_f16", floats, cast(torch.float16)
    yield "cast_bf16", floats, cast(torch.bfloat16)
    yield (
        "cast_u8",
        floats,
        {
            "PyTorch": on_tensor(lambda x: x.round().byte()),
            "NumPy": lambda x: np.rint(x).astype(np.uint8),
        },
    )


HANN = torch.hann_window(400)
MEL = torch.from_numpy(mel_filters())
WHISPER_MEL = torch.from_numpy(whisper_filters())


def power(clip: Any, fft: int = 512) -> torch.Tensor:
    """[frames, bins]."""
    bins = torch.stft(torch.from_numpy(clip), fft, 160, 400, HANN, return_complex=True)
    return (bins.real.square() + bins.imag.square()).T


def log_mel(clip: Any) -> torch.Tensor:
    return (power(clip) @ MEL).add_(1e-6).log_()


def whisper(clip: Any) -> object:
    """The method of Whisper's own repository, which is faster than Transformers'."""
    padded = np.pad(clip, (0, 480_000 - len(clip)))
    logs = (power(padded, 400)[:-1] @ WHISPER_MEL).clamp_(min=1e-10).log10_()
    return (logs.maximum(logs.max() - 8) + 4) / 4


def native_fbank(clip: Any) -> object:
    options = knf.FbankOptions()
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = 80
    bank = knf.OnlineFbank(options)
    bank.accept_waveform(16000, (clip * 32768).tolist())
    return np.stack([bank.get_frame(i) for i in range(bank.num_frames_ready)])


def torch_fbank(clip: torch.Tensor) -> object:
    frames = (clip * 32768).unfold(0, 400, 160)
    frames = frames - frames.mean(1, keepdim=True)
    frames -= 0.97 * torch.cat([frames[:, :1], frames[:, :-1]], 1)
    bins = torch.fft.rfft(frames.mul_(HANN), 512)
    return ((bins.real.square() + bins.imag.square()) @ MEL).clamp_(min=1e-7).log_()


def reverberate(clip: Any) -> object:
    response = clip[:8000]
    delay = np.abs(response).argmax()
    wet = scipy.signal.oaconvolve(clip, response)[delay : delay + len(clip)]
    return wet * np.sqrt(clip.dot(clip) / wet.dot(wet))


def mix(clip: Any, noise: Any) -> object:
    """Of arrays or tensors. It overwrites the noise."""
    ratio = float(clip.dot(clip) / noise.dot(noise))
    noise *= ratio**0.5 * 10 ** (-random.uniform(5, 20) / 20)
    noise += clip
    return noise


def spec_augment(mel: Any) -> object:
    masked = mel.copy()
    for view, most in 2 * [(masked.T, 27), (masked, min(100, len(mel) // 5))]:
        width = random.randint(0, most)
        first = random.randint(0, len(view) - width)
        view[first : first + width] = 0
    return masked


def moments(mel: Any) -> object:
    return mel.sum(0, dtype=np.float64), np.einsum("ij,ij->j", mel, mel, dtype=float)


def audio_ops(inputs: Inputs) -> Iterator[Case]:
    speech = inputs.speech
    much = speech * 10
    mels = [log_mel(clip).numpy() for clip in speech] * 10
    rng = np.random.default_rng()
    poly = scipy.signal.resample_poly
    layer_norm = torch.nn.functional.layer_norm
    yield "stft", speech, {"PyTorch": lambda x: power(x).sqrt_()}
    yield "log_mel", speech, {"PyTorch": log_mel}
    yield "whisper", speech, {"PyTorch": whisper}
    yield (
        "fbank",
        speech,
        {
            "PyTorch": on_tensor(torch_fbank),
            "kaldi-native-fbank": native_fbank,
        },
    )
    yield "resample", speech, {"SciPy": lambda x: poly(x, 441, 320)}
    yield "speed", speech, {"SciPy": lambda x: poly(x, 10, 11)}
    yield "reverberate", speech, {"SciPy": reverberate}
    white: dict[str, Step] = {
        "PyTorch": on_tensor(lambda x: mix(x, torch.randn_like(x))),
        "NumPy": lambda x: mix(x, rng.standard_normal(len(x), np.float32)),
    }
    yield "white_noise", speech, white
    yield "white_noise_fast", speech, white
    yield (
        "recorded_noise",
        speech,
        {"NumPy": lambda x: mix(x, np.resize(x[:8000], len(x)))},
    )
    yield (
        "gain",
        much,
        {
            "NumPy": lambda x: x * 10 ** (random.uniform(-6, 6) / 20),
            "PyTorch": on_tensor(lambda x: x * 10 ** (random.uniform(-6, 6) / 20)),
        },
    )
    yield (
        "standardize",
        much,
        {
            "NumPy": lambda x: (x - 0.1) / 3,
            "PyTorch": on_tensor(lambda x: (x - 0.1).div_(3)),
        },
    )
    yield (
        "frame",
        much,
        {
            "PyTorch": on_tensor(lambda x: x.unfold(0, 400, 160).contiguous()),
            "NumPy": lambda x: np.lib.stride_tricks.sliding_window_view(x, 400)[
                ::160
            ].copy(),
        },
    )
    yield "slice", much, {"NumPy": lambda x: x[100:].copy()}
    yield (
        "pad",
        much,
        {
            "PyTorch": on_tensor(lambda x: torch.nn.functional.pad(x, (100, 100))),
            "NumPy": lambda x: np.pad(x, 100),
        },
    )
    yield (
        "stack",
        much,
        {
            "PyTorch": on_tensor(lambda x: torch.stack([x, x], -1)),
            "NumPy": lambda x: np.stack([x, x], -1),
        },
    )
    yield "normalize", mels, {"PyTorch": on_tensor(lambda x: layer_norm(x, x.shape))}
    yield (
        "normalize_features",
        mels,
        {
            "PyTorch": on_tensor(
                lambda x: torch.nn.functional.batch_norm(x, None, None, training=True)
            ),
            "NumPy": lambda x: (x - x.mean(0)) / x.std(0),
        },
    )
    yield "spec_augment", mels, {"NumPy": spec_augment}
    yield (
        "transpose",
        mels,
        {
            "PyTorch": on_tensor(lambda x: x.T.contiguous()),
            "NumPy": lambda x: x.T.copy(),
        },
    )
    yield "reshape", mels, {"NumPy": np.ndarray.flatten}
    yield "fit_statistics", mels, {"NumPy": moments}


def code_points(text: str) -> Any:
    return np.frombuffer(text.encode("utf-32-le"), np.int32)


def text_ops(inputs: Inputs) -> Iterator[Case]:
    pages = inputs.pages
    characters = np.unique(code_points("".join(pages)))
    table = np.searchsorted(characters, np.arange(128)).astype(np.int32)
    words = {word: i for i, word in enumerate(set(" ".join(pages).split()))}
    ids = [table.take(code_points(page)) for page in pages]
    counter: Counter[str] = Counter()
    yield "fit_characters", pages, {"NumPy": lambda x: np.bincount(code_points(x))}
    yield "fit_words", pages, {"Python": lambda x: counter.update(x.split())}
    yield "encode_characters", pages, {"NumPy": lambda x: table.take(code_points(x))}
    yield (
        "encode_words",
        pages,
        {"NumPy": lambda x: np.fromiter(map(words.__getitem__, x.split()), np.int32)},
    )
    yield (
        "decode_characters",
        ids,
        {"NumPy": lambda x: characters.take(x).tobytes().decode("utf-32-le")},
    )
    yield "shift_targets", ids * 10, {"NumPy": lambda x: (x[:-1].copy(), x[1:].copy())}
    identity = np.eye(len(characters), dtype=np.float32)
    yield (
        "one_hot",
        [x[:1000] for x in ids] * 10,
        {"NumPy": lambda x: identity.take(x, axis=0)},
    )


def tokenizer(inputs: Inputs) -> Iterator[Case]:
    """It also writes the model that kernel_benchmark uses."""
    lines = (inputs.corpus / "text/corpus.txt").read_text().splitlines()[:50_000]
    model = inputs.corpus / "subwords.model"
    if not model.exists():
        with model.open("wb") as file:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(lines), model_writer=file, minloglevel=2
            )
    processor = sentencepiece.SentencePieceProcessor(str(model), num_threads=1)
    # One call for all lines is fastest. The other records only count.
    records = [lines] + [None] * (len(lines) - 1)
    for name in ("tokenize", "tokenize_cached"):
        yield name, records, {"SentencePiece": lambda x: x and processor.encode(x)}


def seconds_for(step: Step, records: Sequence[Any]) -> float:
    start = time.perf_counter()
    for record in records:
        step(record)
    return time.perf_counter() - start


def main(corpus: Path, wanted: list[str]) -> None:
    torch.set_num_threads(1)
    inputs = Inputs(corpus)
    for group in (decoders, image_ops, audio_ops, text_ops, tokenizer):
        for name, records, peers in group(inputs):
            for peer, step in peers.items() if name in wanted or not wanted else ():
                # The rule of timing.py: the first pass only warms up.
                seconds = [seconds_for(step, records) for _ in range(6)][1:]
                rate = len(records) / statistics.median(seconds)
                row = {"peer": peer, "workload": name, "per_second": rate}
                print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
