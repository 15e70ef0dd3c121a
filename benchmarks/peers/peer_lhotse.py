"""Augmented speech by Lhotse, with features computed on the fly, as in icefall's recipes."""

import os
from pathlib import Path
from typing import Any

import lhotse
import torch
from common import files, flac_files
from lhotse import dataset
from timing import Pass, main


def recordings(paths: list[str]) -> list[lhotse.Recording]:
    return [lhotse.Recording.from_file(path) for path in paths]


def cuts_of(paths: list[str]) -> lhotse.CutSet:
    return lhotse.CutSet.from_cuts(each.to_cut() for each in recordings(paths))


def normalize(features: torch.Tensor, supervision_segments: Any) -> torch.Tensor:
    """Lhotse itself has only statistics of a whole corpus."""
    for row, _, frames in supervision_segments.tolist():
        used = features[row, :frames]
        used -= used.mean(dim=0)
        used /= (used.square().mean(dim=0) + 1e-8).sqrt()
    return features


def augmented_speech(corpus: Path) -> Pass:
    cuts = cuts_of(flac_files(corpus)).fill_supervisions().to_eager()
    for cut in cuts:
        cut.supervisions[0].text = ""
    rooms = recordings(files(corpus / "noise" / "rooms"))
    noises = cuts_of(files(corpus / "noise" / "clips"))
    batches = dataset.K2SpeechRecognitionDataset(
        cut_transforms=[
            dataset.PerturbSpeed([0.9, 1.1], p=2 / 3),
            dataset.ReverbWithImpulseResponse(rooms, p=1),
            dataset.CutMix(
                noises, snr=(5, 20), p=1, pad_to_longest=False, random_mix_offset=True
            ),
        ],
        input_strategy=dataset.OnTheFlyFeatures(
            lhotse.Fbank(lhotse.FbankConfig(num_mel_bins=80)), use_batch_extract=False
        ),
        input_transforms=[
            normalize,
            dataset.SpecAugment(time_warp_factor=None, num_frame_masks=2, p=1),
        ],
    )
    sampler = dataset.BucketingSampler(
        cuts, max_duration=120, num_buckets=10, shuffle=True
    )
    loader = torch.utils.data.DataLoader(
        batches,
        sampler=sampler,
        batch_size=None,
        num_workers=len(os.sched_getaffinity(0)),
        persistent_workers=True,
    )

    def run() -> float:
        sampler.set_epoch(sampler.epoch + 1)
        return sum(int(batch["supervisions"]["num_frames"].sum()) for batch in loader)

    return run


if __name__ == "__main__":
    main(f"Lhotse {lhotse.__version__}", {"augmented_speech": augmented_speech})
