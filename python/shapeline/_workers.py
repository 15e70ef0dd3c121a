"""The processes that run a function which was given `processes`."""

import multiprocessing
import os
import pickle
import select
import signal
import socket
import sys
import traceback
from multiprocessing.process import BaseProcess

import numpy as np

from ._arrays import Array
from ._errors import summary
from ._native import Native, call


class WorkerTraceback(Exception):
    """The cause of an exception from a worker. Its text is the traceback there."""


def dump_error(error: BaseException) -> Array:
    text = "".join(traceback.format_exception(error))
    try:
        pickled = pickle.dumps((error, text))
        pickle.loads(pickled)
    except Exception:  # noqa: BLE001 (pickling runs the exception's own code)
        pickled = pickle.dumps((RuntimeError(summary(error)), text))
    return np.frombuffer(pickled, np.uint8)


def load_error(pickled: bytes) -> BaseException:
    loaded: tuple[BaseException, str] = pickle.loads(pickled)
    error, text = loaded
    error.__cause__ = WorkerTraceback("\n" + text)
    return error


def _serve(function: Native, connection: socket.socket) -> None:
    # Ctrl-C reaches the whole process group, and is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # OpenMP's threads do not survive a fork, and the workers use the cores already.
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
        torch.default_generator.seed()
    # Or forked workers would all make the same draws, in a dataset's own transforms.
    np.random.seed()
    connection.setblocking(True)
    call("serve", function=function, socket=connection.fileno())


class Workers:
    """They run for as long as any loader of their function is open."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._processes: list[BaseProcess] = []
        self._sockets: list[socket.socket] = []
        self._users = 0
        self._parent = os.getpid()

    def acquire(self, function: Native) -> None:
        self._users += 1
        self.start(function)

    def release(self) -> None:
        self._users -= 1
        if self._users == 0:
            self._stop()

    def start(self, function: Native) -> None:
        """Starts them anew, unless all are running."""
        if self._parent != os.getpid():
            self._parent, self._processes = os.getpid(), []
        if self._all_running():
            return
        self._stop()
        self._sockets = [self._start_one(function) for _ in range(self.count)]
        call(
            "use_workers",
            function=function,
            sockets=[end.fileno() for end in self._sockets],
        )

    def _all_running(self) -> bool:
        # A process that is dying closes its socket before `is_alive` can tell.
        hung_up = select.poll()
        for end in self._sockets:
            hung_up.register(end, select.POLLHUP)
        alive = sum(process.is_alive() for process in self._processes)
        return alive == self.count and not hung_up.poll(0)

    def _start_one(self, function: Native) -> socket.socket:
        ours, theirs = socket.socketpair()
        ours.setblocking(True)
        with theirs:
            process = multiprocessing.Process(
                target=_serve, args=(function, theirs), daemon=True
            )
            process.start()
        # Or the child of a plain os.fork would end it on exiting.
        vars(multiprocessing.process)["_children"].discard(process)
        self._processes.append(process)
        return ours

    def _stop(self) -> None:
        processes, self._processes = self._processes, []
        while self._sockets:
            self._sockets.pop().close()
        if self._parent != os.getpid():
            return
        # The library keeps its sockets, so that a call that comes late fails at once.
        for process in processes:
            process.kill()
        for process in processes:
            process.join()
