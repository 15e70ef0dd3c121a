"""Opened graphs."""

import atexit
import contextlib
import difflib
import functools
import html
import os
import re
import warnings
import weakref
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

from . import _core
from ._batch import Batch, BatchLayout
from ._errors import Error, in_python_terms
from ._frameworks import Framework, To, framework
from ._native import Native, call, where
from ._options import LoaderOptions, WorkersInUse, opening, with_rank
from ._spec import Spec
from ._state import LoaderState, Report
from ._types import StrPath

_open_loaders: "weakref.WeakSet[BatchSource]" = weakref.WeakSet()


@atexit.register
def _shut_down() -> None:
    """No thread of ours may ask for the GIL once the interpreter is being torn down."""
    for loader in list(_open_loaders):
        loader.close()
    _core.end_interpreter_uses()


os.register_at_fork(after_in_child=_open_loaders.clear)


def in_frame(page: str) -> str:
    """A page for a notebook, whose styles it must not change."""
    return f'<iframe sandbox srcdoc="{html.escape(page)}" style="width:100%;height:40em;border:0"></iframe>'


def _differences(saved: str, now: str) -> str:
    """A line for each stage that only one of the two lists has."""
    labels = {"-": "saved with", "+": "now"}
    return "".join(
        f"\n  {labels[line[0]]}: {line[2:]}"
        for line in difflib.ndiff(saved.split("\n"), now.split("\n"))
        if line[0] in labels
    )


def _epoch_of(
    native: _core.Loader, spec: Spec, to: Framework
) -> Generator[Batch, None, None]:
    def upload_next() -> Batch | None:
        if (loaded := native.next(number)) is None:
            return None
        batch = Batch(loaded, spec, to)
        with to.uploading():
            list(batch.values())
        return batch

    number = native.start_epoch()
    interrupted = False
    uploader = None if to.device is None else ThreadPoolExecutor(1, "shapeline-upload")
    try:
        if uploader is None:
            while (loaded := native.next(number)) is not None:
                yield Batch(loaded, spec, to)
            return
        ahead = uploader.submit(upload_next)
        while (batch := ahead.result()) is not None:
            ahead = uploader.submit(upload_next)
            to.hand_over(batch.values())
            yield batch
    except KeyboardInterrupt:
        interrupted = True
        raise
    finally:
        # Ending it waits for the records that are loading, which Ctrl-C must not.
        if not interrupted:
            native.end_epoch(number)
        if uploader is not None:
            uploader.shutdown(wait=not interrupted)


class BatchSource:
    """What a `Loader` and a `StreamLoader` have in common."""

    def __init__(
        self, graph: Native, to: To, device: Any, options: LoaderOptions
    ) -> None:
        self._to = framework(to, device)
        self._workers = WorkersInUse(graph)
        weakref.finalize(self, self._workers.close).atexit = False
        try:
            with opening(graph, options) as native_options:
                self._native: _core.Loader = call(
                    "open", input=graph, options=native_options
                )
        except BaseException:
            self._workers.close()
            raise
        self._batches: Generator[Batch, None, None] | None = None
        self._closed = False
        self.spec = Spec(self._native.spec())
        """The graph's spec, with the data's own bounds."""
        _open_loaders.add(self)
        for warning in self.report().warnings:
            place = where()
            warnings.warn_explicit(
                warning, UserWarning, place["file_name"], place["line"]
            )

    def report(self) -> Report:
        """Rows, padding and times so far, and all that was dropped, cut or skipped."""
        return Report(*self._native.report())

    def close(self) -> None:
        """Stops its threads and processes for good. Batches that it gave stay valid."""
        self._closed = True
        self._workers.close()
        self._native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _end_epoch(self) -> None:
        batches, self._batches = self._batches, None
        if batches is not None:
            batches.close()

    def _start_epoch(self) -> Iterator[Batch]:
        if self._closed:
            raise ValueError("the loader is closed")
        self._end_epoch()
        self._workers.replace_dead()
        batches = self._batches = _epoch_of(self._native, self.spec, self._to)
        with contextlib.closing(batches):
            for batch in batches:
                yield batch
                if self._batches is not batches:
                    raise RuntimeError(
                        "the loader has been moved or iterated anew since this loop began"
                    )


class StreamLoader(BatchSource):
    """An opened `Stream`. Each loop over it runs the generator anew, with fresh draws."""

    def __iter__(self) -> Iterator[Batch]:
        return self._start_epoch()


class _Sampler:
    """Where hosts that expect a DataLoader look for `set_epoch`."""

    def __init__(self, loader: "Loader") -> None:
        self._loader = loader

    def set_epoch(self, epoch: int) -> None:
        loader = self._loader
        loader.set_epoch(epoch)
        told, steps = loader._told_length, loader.steps(epoch)
        if told not in (None, steps):
            warnings.warn(
                f"epoch {epoch} has {steps} steps, but len(loader) last gave {told}. A trainer "
                "that asks only once will miss batches; set constant_steps=True",
                stacklevel=2,
            )


class Loader(BatchSource):
    """An opened `Dataset`. Each loop over it is one epoch, of `len(loader)` batches.

    A loop starts the current epoch anew, except right after `resume` or `load_state_dict`,
    when it gives the rest of that epoch. The epoch's last batch moves it on to the next.
    """

    # Lightning reads this of whatever has a `sampler`.
    batch_sampler = None

    def __init__(
        self, graph: Native, to: To, device: Any, options: LoaderOptions
    ) -> None:
        options = with_rank(options)
        super().__init__(graph, to, device, options)
        self._graph, self._options = graph, options
        self.rank = options.get("rank", 0)
        self.ranks = int(options.get("ranks", 1))
        # The library's own runs ahead of this while batches are uploaded.
        self._position = self._native.state()
        self._steps_left = 0  # Unless the position is within an epoch.
        self._resumed = False
        self._told_length: int | None = None

    def __iter__(self) -> Iterator[Batch]:
        if not self._resumed:
            self._position["consumed"] = 0
        self._move_to(self._position)
        self._steps_left = self._native.steps_left()
        for batch in self._start_epoch():
            self._resumed = False
            self._position = batch._native.state()
            self._steps_left -= 1
            last = self._steps_left == 0
            yield batch
            if last:
                return
        self._position = self._native.state()

    def __len__(self) -> int:
        """The steps of the whole current epoch."""
        self._told_length = self.steps()
        return self._told_length

    @property
    def epoch(self) -> int:
        """The current epoch, from 0."""
        return self._position["epoch"]

    @property
    def sampler(self) -> _Sampler:
        return _Sampler(self)

    def set_epoch(self, epoch: int) -> None:
        """Moves to the start of another epoch. For the current one it does nothing."""
        if epoch != self.epoch:
            self._move_to({**self._position, "epoch": epoch, "consumed": 0})

    def steps(self, epoch: int | None = None) -> int:
        """Exactly how many batches each rank gets from a whole epoch; by default the current."""
        return self._native.steps(self.epoch if epoch is None else epoch)

    def steps_left(self) -> int:
        """How many batches are left of the current epoch."""
        return self._steps_left or self.steps()

    def plan(self, epoch: int, step: int) -> BatchLayout:
        """This rank's batch for a step, without loading it."""
        return BatchLayout(self._native.plan(epoch, step), self.spec, Framework())

    def state(self) -> LoaderState:
        """The position after the last batch that was delivered."""
        return LoaderState(**self._position)

    def resume(
        self, state: LoaderState | str, *, allow_changed_data: bool = False
    ) -> None:
        """Moves to a state, or its serialized form, and takes its seed. It loads nothing.

        The state may come from any number of ranks, and from C++. One from another graph
        is refused, and so is one from other data unless that is allowed.
        """
        position = vars(LoaderState.parse(state) if isinstance(state, str) else state)
        self._move_to(position, allow_changed_data)
        self._resumed = True

    def state_dict(self) -> dict[str, str]:
        """The serialized state, and a list of the stages for the error if they change."""
        return {"state": self.state().serialize(), "stages": self._stages}

    def load_state_dict(self, state: Mapping[str, str]) -> None:
        """As `resume`, from what `state_dict` gave."""
        try:
            self.resume(state["state"])
        except Error as error:
            saved = state.get("stages", self._stages)
            if "the graph has changed" not in str(error) or saved == self._stages:
                raise
            raise type(error)(f"{error}{_differences(saved, self._stages)}") from None

    @functools.cached_property
    def _stages(self) -> str:
        explained = call("explain", input=self._graph, rename=in_python_terms)
        return "\n".join(re.findall(r"(?m)^ *\d+\. (.*)", explained))

    def save_index(self, path: StrPath) -> None:
        """Writes the file for `open(trusted_index=...)`."""
        self._native.save_index(path)

    def explain_html(self) -> str:
        """A page with a sample batch, lengths, padding and the time in each stage.

        It opens the dataset again, and loads up to 50 batches.
        """
        graph = (
            self._graph
            if self.spec.batched
            else Native("batch", {"input": self._graph, "size": 1, **where()})
        )
        with opening(graph, self._options) as options:
            return str(
                call(
                    "loader_page", input=graph, options=options, rename=in_python_terms
                )
            )

    def _repr_html_(self) -> str:
        return in_frame(self.explain_html())

    def __repr__(self) -> str:
        return f"Loader at epoch {self.epoch}, of {self.steps()} steps:\n{self.spec}"

    def _move_to(
        self, position: dict[str, int], allow_changed_data: bool = False
    ) -> None:
        self._end_epoch()
        self._native.resume(position, allow_changed_data)
        self._position = self._native.state()
        self._steps_left = (
            self._native.steps_left() if self._position["consumed"] else 0
        )
