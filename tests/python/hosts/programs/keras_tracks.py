"""Fits a model on three zipped tracks of frames, on the backend of $KERAS_BACKEND."""

from pathlib import Path

import keras
import numpy as np
import pytest
import shapeline as sl
import shapeline.keras

random = np.random.default_rng(0)
for song, frames in enumerate([9, 12, 14]):
    voice, band = random.normal(0, 0.1, (2, 16 * frames))
    for track, samples in {"voice": voice, "band": band, "mix": voice + band}.items():
        Path(track).mkdir(exist_ok=True)
        sl.write_wav(f"{track}/{song}.wav", samples, rate=8000)
records = sl.zip(
    [
        sl.list_files(track, field=track)
        .map(track, sl.decode_audio(rate=8000))
        .map(track, sl.frame(length=16))
        .unbatch()
        for track in ("voice", "band", "mix")
    ]
)
loader = records.shuffle().batch(8).open()
traced = []


class Traced(keras.layers.Dense):
    def call(self, inputs):
        traced.append(tuple(inputs.shape))
        return super().call(inputs)


def compiled(mix, outputs):
    model = keras.Model({"mix": mix}, outputs)
    loss = keras.losses.MeanSquaredError(reduction="mean_with_sample_weight")
    model.compile(keras.optimizers.Adam(0.02), dict.fromkeys(outputs, loss))
    return model


mix = shapeline.keras.input(loader.spec["mix"])
assert mix.shape == (8, 16)
targets = ["voice", "band"]
model = compiled(mix, {track: Traced(16, name=track)(mix) for track in targets})
data = shapeline.keras.dataset(loader, ["mix"], targets)
held = shapeline.keras.dataset(records.batch(8).open(), ["mix"], targets)
losses = model.fit(data, epochs=4, validation_data=held, verbose=0).history["val_loss"]
assert losses[-1] < losses[0] / 2, losses
assert set(traced) == {(8, 16)}, traced
assert (loader.epoch, int(model.optimizer.iterations)) == (4, 20)

# Fewer steps than an epoch has go on where the last ones ended.
model.fit(data, epochs=5, steps_per_epoch=1, verbose=0)
assert loader.epoch == 5

# 29 rows of filler count for nothing.
(whole,) = records.batch(35).open()
one = keras.Input((16,), name="mix")
model = compiled(one, {track: model.get_layer(track)(one) for track in targets})
inputs = shapeline.keras.dataset(records.batch(8, remainder="short").open(), ["mix"])
found = model.predict(inputs, verbose=0)
expected = sum(((found[track] - whole[track]) ** 2).mean() for track in targets)
filled = shapeline.keras.dataset(records.batch(64).open(), ["mix"], targets)
loss = model.evaluate(filled, verbose=0, return_dict=True)["loss"]
assert loss == pytest.approx(expected, rel=1e-4)

ragged = sl.from_vector(
    [np.ones(n) for n in np.random.default_rng(0).integers(2, 30, 60)]
)
with pytest.raises(sl.GraphError, match="constant_steps"):
    shapeline.keras.dataset(
        ragged.bucket_by_length("value", budget=100).open(), "value"
    )
