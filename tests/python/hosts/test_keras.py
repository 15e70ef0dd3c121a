"""Keras on each of its backends, and tf.data."""

import numpy as np
import pytest
import shapeline as sl
import shapeline.tensorflow
import tensorflow as tf

backends = pytest.mark.parametrize("backend", ["tensorflow", "jax", "torch"])


@backends
def test_a_tagger_learns_from_buckets(launch, examples, tmp_path, backend):
    random = np.random.default_rng(0)
    for index, steps in enumerate(random.integers(3, 25, 150)):
        frames = random.normal(size=(steps, 8)).astype(np.float32)
        tags = frames[:, :3].argmax(1).astype(np.int32)
        np.savez(tmp_path / f"{index}.npz", frames=frames, tags=tags)
    out = launch(examples / "keras_tagger.py", tmp_path, KERAS_BACKEND=backend)
    _, accuracy, _, epochs, _ = out.splitlines()[-1].split()
    assert float(accuracy) > 0.85 and epochs == "5"


@backends
def test_three_zipped_tracks_have_known_shapes(launch, backend):
    launch("keras_tracks.py", KERAS_BACKEND=backend)


def tagged():
    fields = [
        sl.from_vector([np.ones((n, 4)) for n in (2, 1, 3)], field="x"),
        sl.from_vector([[1, 2], [3], [4, 5, 6]], field="y"),
        sl.from_vector(["a", "é", ""], field="name"),
    ]
    return sl.zip(fields).map("x", sl.cast("bf16")).batch(2, masks={"y": "mask"})


@pytest.mark.parametrize("to", ["numpy", "torch"])
def test_tf_data_has_the_specs_shapes_and_weights(to):
    loader = tagged().open(to=to)
    data = shapeline.tensorflow.dataset(loader, ["x", "name"], "y")
    assert data.element_spec == (
        {
            "x": tf.TensorSpec([2, None, 4], tf.bfloat16),
            "name": tf.TensorSpec([2], tf.string),
        },
        tf.TensorSpec([2, None], tf.int64),
        tf.TensorSpec([2], tf.float32),
    )
    first, last = data.as_numpy_iterator()
    assert first[0]["name"].tolist() == [b"a", "é".encode()]
    assert (first[1].tolist(), last[2].tolist()) == ([[1, 2], [3, 0]], [1, 0])
    assert len(list(data.repeat(2))) == 4 and loader.epoch == 3

    data = shapeline.tensorflow.dataset(loader, "x", "y", mask="mask")
    weights = [weights.tolist() for _, _, weights in data.as_numpy_iterator()]
    assert weights == [[[1, 1], [1, 0]], [[1, 1, 1], [0, 0, 0]]]


def test_tf_data_leaves_the_state_at_the_last_batch_given():
    loader = sl.range(50).batch(1).open()
    for batch in shapeline.tensorflow.dataset(loader, "index"):
        assert loader.state().consumed == (int(batch[0]) + 1) % 50


def test_mistakes_are_named():
    with pytest.raises(KeyError, match="no field 'z'"):
        shapeline.tensorflow.dataset(tagged().open(), "z")
    with pytest.raises(TypeError, match="open"):
        shapeline.tensorflow.dataset(tagged(), "x")
    with pytest.raises(sl.GraphError, match="bool"):
        shapeline.tensorflow.dataset(tagged().open(), "x", "y", mask="y")
    with pytest.raises(sl.GraphError, match="batches"):
        shapeline.tensorflow.dataset(sl.range(3).open(), "index")
