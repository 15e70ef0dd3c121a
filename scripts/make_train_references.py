"""Writes the files that tests/train/reference_test.cc holds the layers to.

Usage: python scripts/make_train_references.py tests/train/references

It needs the packages torch, numpy and safetensors. Each case has a twin of the
same name in that test. PyTorch runs every record alone, in double precision, so
the files owe nothing to any way of padding or masking.
"""

import sys
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

Record = dict[str, Tensor]
Forward = Callable[[Any, Record], Tensor]

LENGTHS = (5, 11, 3, 8)
KEY_LENGTHS = (6, 2, 7, 1)
IMAGE_SIZES = ((7, 5), (5, 9), (6, 6))
WIDTH = 3
CLASSES = 5


@dataclass
class Case:
    """Channels come last in all values, as they do in Shapeline."""

    layers: dict[str, Any]
    forward: Forward
    inputs: str = "x"
    loss: str = "mse"
    # With one, the file also holds the weights after three of its steps.
    optimizer: Callable[[Any], Any] | None = None
    clip: float | None = None
    # For the loss function.
    options: dict[str, Any] = field(default_factory=dict)
    # How many of the output's axes a mask has, if there is one.
    mask_axes: int | None = None


def make_records(inputs: str) -> list[Record]:
    if inputs == "image":
        return [{"x": torch.randn(*size, WIDTH)} for size in IMAGE_SIZES]
    if inputs == "strip":
        return [{"x": torch.randn(length, 4, WIDTH)} for length in LENGTHS]
    if inputs == "ids":
        return [{"x": torch.randint(CLASSES, (length,))} for length in LENGTHS]
    records = [{"x": torch.randn(length, WIDTH)} for length in LENGTHS]
    if inputs == "keys":
        for record, length in zip(records, KEY_LENGTHS, strict=True):
            record["keys"] = torch.randn(length, WIDTH)
    return records


def make_target(loss: str, output: Tensor, index: int) -> Tensor:
    if loss == "ids":
        return torch.randint(CLASSES, output.shape[:-1])
    if loss == "some ids":
        ids = torch.randint(CLASSES, output.shape[:-1])
        return ids.masked_fill(torch.rand(ids.shape) < 0.3, -100)
    if loss == "bits":
        return torch.randint(2, output.shape[:-1])
    if loss == "binary":
        return torch.rand(output.shape)
    if loss == "probabilities":
        return torch.randn(output.shape).softmax(-1)
    if loss == "ctc":
        # A repeat, no labels, and a row with no frame to spare.
        labels = ([1, 2, 2], [], [3, 3], [4, 1, 2, 1, 3])[index]
        return torch.tensor(labels, dtype=torch.long)
    return 3 * torch.randn(output.shape)


def make_mask(shape: tuple[int, ...], index: int) -> Tensor:
    if not shape:
        return torch.tensor((0.5, 1.0, 0.0, 2.0)[index])
    return (3 * torch.rand(shape) - 1).clamp(min=0)


def loss_terms(case: Case, output: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """One record's losses, and what each adds to the divisor of the mean."""
    options = {"reduction": "none", **case.options}
    if case.loss == "ctc":
        frames, labels = (len(output),), (len(target),)
        loss = functional.ctc_loss(output.log_softmax(-1), target, frames, labels)
        return loss, torch.ones(())
    if case.loss == "cosine":
        loss = 1 - torch.cosine_similarity(output.flatten(), target.flatten(), 0)
        return loss, torch.ones(())
    if case.loss == "huber":
        loss = functional.huber_loss(output, target, **options).sum(-1)
        return loss, torch.ones(loss.shape)
    if case.loss in ("ids", "some ids", "probabilities"):
        soft = case.loss == "probabilities"
        classes_first = (target.movedim(-1, 0) if soft else target)[None]
        logits = output.movedim(-1, 0)[None]
        loss = functional.cross_entropy(logits, classes_first, **options)[0]
        if soft:
            return loss, torch.ones(loss.shape)
        weights = options.get("weight", torch.ones(CLASSES))
        return loss, weights[target.clamp(min=0)] * (target >= 0)
    function = {
        "bits": functional.binary_cross_entropy_with_logits,
        "binary": functional.binary_cross_entropy_with_logits,
        "mse": functional.mse_loss,
        "mae": functional.l1_loss,
    }[case.loss]
    loss = function(output, target.reshape(output.shape).double(), **options)
    return loss, torch.ones(loss.shape)


def mean_loss(case: Case, outputs: list[Tensor], records: list[Record]) -> Tensor:
    total, divisor = torch.zeros(()), torch.zeros(())
    for output, record in zip(outputs, records, strict=True):
        losses, counts = loss_terms(case, output, record["target"])
        mask = record.get("mask", torch.ones(()))
        mask = mask.reshape(mask.shape + (1,) * (losses.dim() - mask.dim()))
        total, divisor = total + (mask * losses).sum(), divisor + (mask * counts).sum()
    if case.loss == "some ids" and case.mask_axes is None:
        # PyTorch's own mean must agree on the divisor.
        targets = torch.cat([record["target"] for record in records])
        whole = functional.cross_entropy(torch.cat(outputs), targets, **case.options)
        torch.testing.assert_close(total / divisor, whole)
    return total / divisor


def channels_last(layer: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    return layer(x.movedim(-1, 0)).movedim(0, -1)


def after_stem(
    width: int, layer: Any, run: Callable[[Any, Tensor], Tensor], inputs: str = "x"
) -> Case:
    """The stem learns only through the gradient of the layer's input."""
    layers = {"stem": nn.Linear(WIDTH, width), "layer": layer}
    return Case(layers, lambda m, r: run(m.layer, m.stem(r["x"])), inputs)


def plain(function: Callable[[Tensor], Tensor], width: int = 4, on: str = "x") -> Case:
    return after_stem(width, nn.Identity(), lambda _, x: function(x), on)


def convolution(layer: Any, zeros: tuple[int, ...] = ()) -> Case:
    def run(module: Any, x: Tensor) -> Tensor:
        return channels_last(lambda y: module(functional.pad(y, zeros)), x)

    inputs = "image" if isinstance(layer, nn.Conv2d) else "x"
    return after_stem(layer.in_channels, layer, run, inputs)


def recurrent(layer: Any) -> Case:
    return after_stem(layer.input_size, layer, lambda module, x: module(x)[0])


def group_lstm(groups: int, **options: Any) -> Case:
    """An nn.LSTM whose gate matrices are built from just their diagonal blocks."""
    whole = nn.LSTM(**options)
    blocks = nn.ParameterDict()
    for name, weight in whole.named_parameters():
        is_gates = name.startswith(("weight_ih", "weight_hh"))
        kept = weight[:, : weight.shape[1] // groups] if is_gates else weight
        blocks[name] = nn.Parameter(kept.detach().clone())

    def widen(name: str, weight: Tensor) -> Tensor:
        if not name.startswith(("weight_ih", "weight_hh")):
            return weight
        return torch.cat([torch.block_diag(*g.chunk(groups)) for g in weight.chunk(4)])

    def run(module: Any, x: Tensor) -> Tensor:
        weights = {name: widen(name, weight) for name, weight in module.items()}
        return torch.func.functional_call(whole, weights, (x,))[0]

    return after_stem(whole.input_size, blocks, run)


def attention(heads: int, causal: bool) -> Case:
    def forward(m: Any, r: Record) -> Tensor:
        parts = [
            x.unflatten(-1, (heads, -1)).transpose(0, 1)
            for x in (m.query(r["x"]), m.key(r["keys"]), m.value(r["keys"]))
        ]
        mixed = functional.scaled_dot_product_attention(*parts, is_causal=causal)
        return mixed.transpose(0, 1).flatten(1)

    widths = {"query": 4, "key": 4, "value": 6}
    return Case({k: nn.Linear(WIDTH, w) for k, w in widths.items()}, forward, "keys")


def merging(function: Callable[[Tensor, Tensor, Tensor], Tensor]) -> Case:
    layers = {"a": nn.Linear(WIDTH, WIDTH), "b": nn.Linear(WIDTH, WIDTH)}
    return Case(layers, lambda m, r: function(m.a(r["x"]), m.b(r["x"]), r["x"]))


def linear(loss: str = "mse", inputs: str = "x", **options: Any) -> Case:
    layers = {"stem": nn.Linear(WIDTH, CLASSES)}
    return Case(layers, lambda m, r: m.stem(r["x"]), inputs, loss, **options)


def layer_norm() -> Case:
    layer = nn.LayerNorm(10, eps=1e-3)
    nn.init.normal_(layer.weight)
    nn.init.normal_(layer.bias)
    return after_stem(10, layer, lambda module, x: module(x))


def pooling(layer: Any, on: str) -> Case:
    return plain(partial(channels_last, layer), 9, on)


def flat_state(state: Any) -> Tensor:
    """By layer and direction, and within those an LSTM's output and then its cells."""
    return (torch.cat(state, -1) if isinstance(state, tuple) else state).flatten()


def encoder_decoder(make: Callable[[int], Any]) -> Case:
    """The decoder starts from the encoder's state, and also sees it at each step."""
    encoder = make(WIDTH)
    width = len(flat_state(encoder(torch.zeros(1, WIDTH))[1]))

    def forward(m: Any, r: Record) -> Tensor:
        state = m.encoder(r["keys"])[1]
        context = flat_state(state).expand(len(r["x"]), -1)
        return m.decoder(torch.cat([r["x"], context], -1), state)[0]

    return Case({"encoder": encoder, "decoder": make(WIDTH + width)}, forward, "keys")


def tied() -> Case:
    layers = {"layer": nn.Embedding(CLASSES, 4), "head": nn.Linear(4, CLASSES)}
    layers["head"].weight = layers["layer"].weight
    return Case(layers, lambda m, r: m.head(m.layer(r["x"]).tanh()), "ids", "ids")


def siamese() -> Case:
    def forward(m: Any, r: Record) -> Tensor:
        a, b = (m.layer(m.stem(r[name]))[0].mean(0) for name in ("x", "keys"))
        return a * b

    return Case({"stem": nn.Linear(WIDTH, 4), "layer": nn.GRU(4, 5)}, forward, "keys")


def frozen(**options: Any) -> Case:
    """Frozen layers both before and after one that learns."""
    layers = {
        "first": nn.GRU(WIDTH, 4).requires_grad_(False),
        "stem": nn.Linear(4, 4),
        "last": nn.LSTM(4, 3).requires_grad_(False),
    }
    return Case(layers, lambda m, r: m.last(m.stem(m.first(r["x"])[0]))[0], **options)


def own_layer(inputs: str) -> Case:
    layer = nn.PReLU(4)
    nn.init.normal_(layer.weight)
    return after_stem(4, layer, lambda m, x: m(x.reshape(-1, 4)).view_as(x), inputs)


def reweighted() -> dict[str, Any]:
    return {"weight": torch.tensor([0.5, 2, 0, 1, 3]), "label_smoothing": 0.2}


CASES: dict[str, Callable[[], Case]] = {
    "Embedding": lambda: Case(
        {"layer": nn.Embedding(7, 4)}, lambda m, r: m.layer(r["x"]), "ids"
    ),
    "Dense": lambda: after_stem(9, nn.Linear(9, 17), lambda module, x: module(x)),
    "SameConv1D": lambda: convolution(nn.Conv1d(4, 17, 3, padding=1)),
    "EvenConv1D": lambda: convolution(nn.Conv1d(4, 5, 4, stride=3), (1, 2)),
    "ValidConv1D": lambda: convolution(nn.Conv1d(5, 4, 2, stride=2, dilation=2)),
    "CausalConv1D": lambda: convolution(nn.Conv1d(4, 4, 3, dilation=2), (4, 0)),
    "ThinOutConv1D": lambda: convolution(nn.Conv1d(8, 1, 5, padding=2)),
    "ThinInConv1D": lambda: convolution(nn.Conv1d(1, 8, 9, padding=4)),
    "SameConv2D": lambda: convolution(nn.Conv2d(2, 5, (3, 5), padding=(1, 2))),
    "StridedConv2D": lambda: convolution(nn.Conv2d(8, 3, 3, (2, 3), padding=1)),
    "ValidConv2D": lambda: convolution(nn.Conv2d(3, 4, (2, 3), (1, 2), 0, (3, 1))),
    "MaxPool1D": lambda: pooling(nn.MaxPool1d(3, 2), "x"),
    "MaxPool2D": lambda: pooling(nn.MaxPool2d(2), "image"),
    "OverlappingPool": lambda: pooling(nn.MaxPool2d((3, 2), (1, 3)), "image"),
    "PixelShuffle": lambda: plain(
        partial(channels_last, nn.PixelShuffle(2)), 8, "image"
    ),
    "Gru": lambda: recurrent(nn.GRU(4, 9)),
    "DeepBiGru": lambda: recurrent(nn.GRU(4, 3, 4, bidirectional=True)),
    "Lstm": lambda: recurrent(nn.LSTM(4, 9)),
    "ProjectedBiLstm": lambda: recurrent(
        nn.LSTM(4, 5, 2, bidirectional=True, proj_size=3)
    ),
    "GroupLstm": lambda: group_lstm(3, input_size=6, hidden_size=9),
    "ProjectedGroupBiLstm": lambda: group_lstm(
        2, input_size=4, hidden_size=6, num_layers=2, bidirectional=True, proj_size=4
    ),
    "Attention": lambda: attention(1, causal=False),
    "CausalHeads": lambda: attention(2, causal=True),
    "LayerNorm": layer_norm,
    "ReLU": lambda: plain(torch.relu),
    "LeakyReLU": lambda: plain(nn.LeakyReLU(0.2)),
    "Sigmoid": lambda: plain(torch.sigmoid),
    "Tanh": lambda: plain(torch.tanh),
    "GELU": lambda: plain(functional.gelu),
    "Softmax": lambda: plain(nn.Softmax(-1)),
    "Add": lambda: merging(lambda a, b, x: a + b + x + a),
    "Multiply": lambda: merging(lambda a, b, x: a * b * x),
    "Concat": lambda: merging(lambda a, b, x: torch.cat([a, x, b], -1)),
    "Flatten": lambda: plain(lambda x: x.flatten(1), on="strip"),
    "Unflatten": lambda: plain(lambda x: x.unflatten(1, (2, 2))),
    "MeanOverTime": lambda: plain(lambda x: x.mean(0)),
    "CrossEntropy": lambda: linear("ids"),
    "PixelCrossEntropy": lambda: linear("ids", "image"),
    "SoftCrossEntropy": lambda: linear("probabilities"),
    "MeanAbsoluteError": lambda: linear("mae"),
    "Ctc": lambda: linear("ctc"),
    "IgnoredId": lambda: linear("some ids"),
    "ReweightedCrossEntropy": lambda: linear("some ids", options=reweighted()),
    "ReweightedSoftCrossEntropy": lambda: linear("probabilities", options=reweighted()),
    "BinaryCrossEntropy": lambda: linear(
        "binary", options={"pos_weight": torch.tensor(2.5)}
    ),
    "BinaryIds": lambda: Case(
        {"stem": nn.Linear(WIDTH, 1)}, lambda m, r: m.stem(r["x"]), loss="bits"
    ),
    "MaskedCrossEntropy": lambda: linear("some ids", options=reweighted(), mask_axes=1),
    "MaskedPixels": lambda: linear("ids", "image", mask_axes=2),
    "MaskedRows": lambda: linear("mae", mask_axes=0),
    "MaskedSteps": lambda: linear("binary", mask_axes=1),
    "MaskedNumbers": lambda: linear("mse", "image", mask_axes=3),
    "MaskedCtc": lambda: linear("ctc", mask_axes=0),
    "OwnLoss": lambda: linear("huber", "image", mask_axes=2),
    "OwnRowLoss": lambda: linear("cosine", mask_axes=0),
    "OwnLayer": lambda: own_layer("x"),
    "OwnImageLayer": lambda: own_layer("image"),
    "LastState": lambda: after_stem(
        4, nn.GRU(4, 3, 2, bidirectional=True), lambda m, x: flat_state(m(x)[1])
    ),
    "GruEncoderDecoder": lambda: encoder_decoder(lambda width: nn.GRU(width, 4)),
    "LstmEncoderDecoder": lambda: encoder_decoder(
        lambda width: nn.LSTM(width, 4, 2, bidirectional=True, proj_size=2)
    ),
    "TiedEmbedding": tied,
    "Siamese": siamese,
    "Frozen": frozen,
    "FrozenAdamW": lambda: frozen(
        optimizer=partial(torch.optim.AdamW, lr=0.1, weight_decay=0.3), clip=0.05
    ),
    "Momentum": lambda: linear(
        optimizer=partial(torch.optim.SGD, lr=0.1, momentum=0.9, weight_decay=0.1)
    ),
    "Nesterov": lambda: linear(
        optimizer=partial(torch.optim.SGD, lr=0.1, momentum=0.9, nesterov=True),
        clip=0.2,
    ),
    "Adam": lambda: linear(optimizer=partial(torch.optim.Adam, lr=0.1)),
    "AdamW": lambda: linear(
        optimizer=partial(torch.optim.AdamW, lr=0.1, weight_decay=0.3)
    ),
}


def named_weights(prefix: str, model: Any) -> Iterator[tuple[str, Tensor]]:
    for name, weight in model.named_parameters():
        yield f"{prefix}/{name}", weight.detach().clone()


def named_records(records: list[Record]) -> Iterator[tuple[str, Tensor]]:
    for index, record in enumerate(records):
        for name, value in record.items():
            kind = "floats" if value.is_floating_point() else "ids"
            yield f"{kind}/{name}/{index}", value


def run_case(case: Case) -> dict[str, Tensor]:
    model = nn.ModuleDict(case.layers)
    records = make_records(case.inputs)
    tensors = dict(named_weights("weight", model))
    for index, record in enumerate(records):
        output = tensors[f"output/{index}"] = case.forward(model, record)
        record["target"] = make_target(case.loss, output, index)
        if case.mask_axes is not None:
            record["mask"] = make_mask(output.shape[: case.mask_axes], index)
    tensors.update(named_records(records))

    def backward() -> Tensor:
        model.zero_grad()
        outputs = [case.forward(model, record) for record in records]
        loss = mean_loss(case, outputs, records)
        loss.backward()
        return loss

    tensors["loss"] = backward()
    for name, weight in model.named_parameters():
        gradient = weight.grad if weight.requires_grad else torch.zeros_like(weight)
        tensors[f"gradient/{name}"] = gradient.clone()
    if case.optimizer is not None:
        optimizer = case.optimizer(model.parameters())
        for _ in range(3):
            backward()
            if case.clip is not None:
                nn.utils.clip_grad_norm_(model.parameters(), case.clip)
            optimizer.step()
        tensors.update(named_weights("trained", model))
    return tensors


def run_stateful(layer: Any, width: int) -> dict[str, Tensor]:
    """Three steps of SGD on windows of 2, with the state carried but detached."""
    model = nn.ModuleDict({"layer": layer})
    x, target = torch.randn(6, 3, WIDTH), 3 * torch.randn(6, 3, width)
    tensors = dict(named_weights("weight", model))
    lanes = [{"x": x[:, lane], "target": target[:, lane]} for lane in range(3)]
    tensors.update(named_records(lanes))
    optimizer = torch.optim.SGD(model.parameters(), lr=1)
    state = None
    for window, wanted in zip(x.split(2), target.split(2), strict=True):
        optimizer.zero_grad()
        output, state = layer(window, state)
        functional.mse_loss(output, wanted).backward()
        optimizer.step()
        is_pair = isinstance(state, tuple)
        state = tuple(s.detach() for s in state) if is_pair else state.detach()
    return tensors | dict(named_weights("trained", model))


def main(folder: Path) -> None:
    torch.set_default_dtype(torch.float64)
    runs: dict[str, Callable[[], dict[str, Tensor]]] = {
        "StatefulGru": lambda: run_stateful(nn.GRU(WIDTH, 4, 2), 4),
        "StatefulLstm": lambda: run_stateful(nn.LSTM(WIDTH, 4, 2, proj_size=2), 2),
    }
    folder.mkdir(exist_ok=True)
    for name in [*CASES, *runs]:
        torch.manual_seed(zlib.crc32(name.encode()))
        tensors = runs[name]() if name in runs else run_case(CASES[name]())
        save_file(
            {key: t.detach().float().contiguous() for key, t in tensors.items()},
            folder / f"{name}.safetensors",
        )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
