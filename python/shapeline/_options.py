"""The options of `open`, and of all else that opens a graph."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, Literal, TypedDict

from . import _storage
from ._errors import GraphError, in_python_terms
from ._functions import Function
from ._native import Native, call
from ._progress import OpenProgress, ProgressBar, is_watched
from ._storage import StorageOptions
from ._types import StrPath


class LoaderOptions(TypedDict, total=False):
    """The keywords of `open`."""

    seed: int
    """Of all orders and draws. By default 0."""
    threads: int
    """By default one for each CPU. It never changes a batch."""
    rank: int
    ranks: int | Literal["auto"]
    """How many processes share each epoch. "auto" takes this and `rank` from
    torch.distributed, or from the variables of torchrun, Open MPI or Slurm."""
    prefetch_bytes: int
    """Memory for prefetched batches. By default 256 MiB."""
    skip_bad: int
    """How many bad records to skip on this rank before failing. By default none."""
    is_fatal: Callable[[BaseException], bool]
    """Picks further errors that `skip_bad` must not skip."""
    index_cache: StrPath
    """The folder that keeps what `open` measures, or "" for none."""
    index_cache_bytes: int
    trusted_index: StrPath
    """A file from `Loader.save_index`."""
    progress: bool | Callable[[OpenProgress], object]
    """By default a long open shows a bar, in a terminal or a notebook."""
    storage: StorageOptions


def parts_of(graph: Native) -> list[Native]:
    """The graph's stages, ops and functions, each once."""
    found = {id(graph): graph}
    pending = [graph]
    while pending:
        for argument in pending.pop()._arguments.values():
            for part in argument if isinstance(argument, list) else [argument]:
                if isinstance(part, Native) and id(part) not in found:
                    found[id(part)] = part
                    pending.append(part)
    return list(found.values())


def _launched_rank() -> tuple[int, int]:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    rank, ranks = call("rank_from_environment")
    return rank, ranks


def with_rank(options: LoaderOptions) -> LoaderOptions:
    ranks = options.get("ranks")
    if isinstance(ranks, int) and (ranks == 1 or "rank" in options):
        return options
    rank, launched = _launched_rank()
    if ranks is None and launched > 1:
        raise GraphError(
            f"this process is one of {launched} ranks, so `open` needs to be told about them: "
            'ranks="auto" gives each its share of an epoch, ranks=1 gives each all of it, and '
            "under tensor parallelism `rank` and `ranks` are the data-parallel group's"
        )
    if ranks not in (None, "auto", launched):
        raise GraphError(f'`ranks` is {ranks!r}; give "auto", or a number and a `rank`')
    return {"rank": rank, **options, "ranks": launched}


class WorkersInUse:
    """Keeps the worker processes of a graph's functions running."""

    def __init__(self, graph: Native) -> None:
        self._functions: list[Function] = []
        try:
            for part in parts_of(graph):
                if isinstance(part, Function) and part.workers.count > 0:
                    self._functions.append(part)
                    part.workers.acquire(part)
        except BaseException:
            self.close()
            raise

    def replace_dead(self) -> None:
        for function in self._functions:
            function.workers.start(function)

    def close(self) -> None:
        while self._functions:
            self._functions.pop().workers.release()


@contextlib.contextmanager
def opening(graph: Native, options: LoaderOptions) -> Iterator[dict[str, Any]]:
    """The options as the library takes them, with workers and a progress bar meanwhile."""
    if unknown := sorted(options.keys() - LoaderOptions.__annotations__.keys()):
        raise TypeError(
            f"unexpected keyword {unknown[0]!r}; the options are {', '.join(LoaderOptions.__annotations__)}"
        )
    parts = parts_of(graph)
    paths = (
        part._arguments.get(name)
        for part in parts
        for name in ("pattern", "path", "folder", "root")
    )
    native = {
        **options,
        "storage": _storage.resolve(options.get("storage"), paths),
        "progress": None,
    }

    # A thread waits for each process.
    processes = sum(part.workers.count for part in parts if isinstance(part, Function))
    if processes > 0 and not options.get("threads"):
        native["threads"] = max(len(os.sched_getaffinity(0)), processes + 1)

    bar = ProgressBar()
    if progress := options.get("progress", is_watched()):
        show = progress if callable(progress) else bar
        native["progress"] = lambda step: show(
            OpenProgress(in_python_terms(step["stage"]), step["done"], step["total"])
        )
    with contextlib.closing(WorkersInUse(graph)):
        try:
            yield native
        finally:
            bar.clear()
