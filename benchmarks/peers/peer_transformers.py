"""Whisper's features by Transformers, in DataLoader's workers."""

from pathlib import Path
from typing import Any

import soundfile
import transformers
from common import flac_files
from peer_torch import Indexed, drain
from timing import Pass, main


def whisper_features(corpus: Path) -> Pass:
    paths = flac_files(corpus)
    extractor = transformers.WhisperFeatureExtractor()

    def get(index: int) -> tuple[Any]:
        audio = soundfile.read(paths[index], dtype="float32")[0]
        features = extractor(audio, sampling_rate=16_000, return_tensors="pt")
        return (features.input_features[0],)

    return drain(Indexed(len(paths), get), batch_size=16, shuffle=True)


if __name__ == "__main__":
    name = f"Transformers {transformers.__version__}"
    main(name, {"whisper_features": whisper_features})
