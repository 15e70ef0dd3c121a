"""Batches as the arrays of PyTorch and JAX."""

import gc
import subprocess
import sys

import jax
import numpy as np
import pytest
import shapeline as sl
import torch

NUMBERS = ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "bf16", "f32"]


def ragged():
    x = sl.from_vector([[1.0, 2, 3], [4], [5, 6]], field="x")
    return sl.zip([x, sl.from_vector(["a", "b", "c"], field="name")]).batch(2)


def address(batch, field):
    return batch._native.array(field).ctypes.data


@pytest.mark.parametrize("dtype", [*NUMBERS, "bool"])
@pytest.mark.parametrize("to", ["numpy", "torch", "jax"])
def test_every_type_comes_without_a_copy(to, dtype):
    values = np.eye(3, dtype=np.int32)
    with jax.enable_x64():
        (batch,) = sl.from_vector(values, spec=f"{dtype}[3]").batch(3).open(to=to)
        array = batch["value"]
    assert array.tolist() == values.tolist()
    assert ("bfloat16" in str(array.dtype)) == (dtype == "bf16")
    pointer = {
        "numpy": lambda: array.ctypes.data,
        "torch": lambda: array.data_ptr(),
        "jax": lambda: array.unsafe_buffer_pointer(),
    }
    assert pointer[to]() == address(batch, "value")


@pytest.mark.parametrize(
    "to, device",
    [("torch", None), ("torch", "cpu"), ("jax", None), ("jax", jax.devices()[0])],
)
def test_kept_arrays_never_change(to, device):
    values = np.arange(6400, dtype=np.float32).reshape(100, 64)
    loader = sl.from_vector(values).shuffle().batch(1).open(to=to, device=device)
    kept = {int(batch.record_keys[0]): batch["value"] for batch in loader}
    for _ in range(3):
        assert sum(batch["value"].shape[0] for batch in loader) == 100
    del loader
    gc.collect()
    assert [kept[i][0].tolist() for i in range(100)] == values.tolist()


def test_jax_is_not_left_to_cut_wide_integers():
    (batch,) = sl.from_vector([1, 2**40]).batch(2).open(to="jax")
    with pytest.raises(OverflowError, match="jax_enable_x64"):
        batch["value"]


@pytest.mark.parametrize("device", [None, jax.devices()[0]])
def test_jax_keeps_wide_integers_when_told_to(device):
    jax.config.update("jax_enable_x64", True)
    try:
        (batch,) = sl.from_vector([1, 2**40]).batch(2).open(to="jax", device=device)
        assert batch["value"].tolist() == [1, 2**40]
    finally:
        jax.config.update("jax_enable_x64", False)


def test_a_jitted_step_compiles_once_for_each_padded_length():
    shapes = []

    @jax.jit
    def total(fields, weights):
        shapes.append(fields["value"].shape)
        return fields["value"].sum(1) @ weights

    data = sl.from_vector([np.ones(n) for n in range(1, 41)])
    loader = data.bucket_by_length("value", budget=100, padded_lengths=3).open(to="jax")
    for _ in range(2):
        assert sum(total(dict(batch), batch.weights) for batch in loader) == 820
    assert len(shapes) <= 3


def test_all_of_a_batch_is_on_the_device():
    for batch in ragged().open(to="torch", device="meta"):
        assert batch["x"].is_meta and batch.weights.is_meta
        assert batch.lengths("x").is_meta
        assert batch["name"][0] in "ac"


def test_uploading_ahead_leaves_the_state_at_the_last_batch_given():
    data = sl.range(20).shuffle().batch(2)
    plain, ahead = data.open(), data.open(to="torch", device="cpu")
    for _ in range(2):
        for expected, batch in zip(plain, ahead, strict=True):
            assert batch["index"].tolist() == expected["index"].tolist()
            assert ahead.state() == plain.state()
    first = next(iter(ahead))
    ahead.load_state_dict(ahead.state_dict())
    rest = [i for batch in ahead for i in batch["index"].tolist()]
    assert sorted(first["index"].tolist() + rest) == list(range(20))


def test_an_error_comes_through_the_uploader():
    data = sl.range(4).map("index", lambda i: 1 // (2 - int(i))).batch(1)
    with pytest.raises(ZeroDivisionError):
        list(data.open(to="torch", device="cpu"))


@pytest.mark.parametrize("to", ["numpy", "torch", "jax"])
def test_a_batch_moves_to_a_device(to):
    batch = next(iter(ragged().open(to=to)))
    moved = batch.to("cpu")
    assert moved["x"].data_ptr() == address(batch, "x")
    assert isinstance(moved.weights, torch.Tensor)
    moved = moved.to(torch.device("meta"), non_blocking=True)
    assert moved["x"].is_meta and moved.lengths("x").is_meta
    assert (moved["name"].tolist(), moved.record_keys) == (["a", "b"], ["0", "1"])
    assert batch["x"].tolist() == [[1, 2, 3], [4, 0, 0]]


@pytest.mark.parametrize("order", ["shapeline, {}", "{}, shapeline"])
@pytest.mark.parametrize("host", ["tensorflow", "torch"])
def test_either_may_be_imported_first(prompts, order, host):
    program = f"""
import {order.format(host)}
clips = shapeline.list_files("{prompts}/digits").map("path", shapeline.decode_audio(rate=8000))
batch = next(iter(clips.batch(2).open()))
print(float({host}.{"reduce_sum" if host == "tensorflow" else "Tensor"}(batch.weights[:1])))
try:
    shapeline.list_files("/no/such/folder").open()
except shapeline.Error:
    print("refused")
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stdout) == (0, "1.0\nrefused\n"), done.stderr


def test_importing_shapeline_imports_no_framework(run):
    loaded = set(run("print(*sys.modules)").split())
    assert not loaded & {"jax", "keras", "tensorflow", "torch", "transformers"}
