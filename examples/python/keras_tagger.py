"""Fits a GRU that tags each frame of sequences of unequal length, on any Keras backend.

python keras_tagger.py corpus/

Each .npz file there holds `frames`, f32[steps, 8], and `tags`, i32[steps] from 0 to 2.
"""

import sys

import keras
import shapeline as sl
import shapeline.keras

files = sl.list_files(sys.argv[1], endings=["npz"])
frames = sl.decode_array(member="frames", shape=(None, 8))
tags = sl.decode_array(member="tags", dtype="i32", range=range(3))
loader = (
    files.map("path", frames, into="x")
    .map("path", tags, into="y")
    .select(["x", "y"])
    .declare_equal("x", "y")
    .bucket_by_length(
        "x",
        budget=400,
        padded_lengths=2,  # Keras compiles for each shape.
        constant_steps=True,
        masks={"y": "mask"},
    )
    .open(seed=7)
)

x = shapeline.keras.input(loader.spec["x"])
hidden = keras.layers.GRU(16, return_sequences=True)(x)
model = keras.Model(x, keras.layers.Dense(3)(hidden))
model.compile(
    keras.optimizers.Adam(0.02),
    keras.losses.SparseCategoricalCrossentropy(
        from_logits=True, reduction="mean_with_sample_weight"
    ),
    weighted_metrics=["accuracy"],
)
data = shapeline.keras.dataset(loader, "x", "y", mask="mask")
history = model.fit(data, epochs=5, verbose=2).history
print(f"accuracy {history['accuracy'][-1]:.3f} after {loader.epoch} epochs")
