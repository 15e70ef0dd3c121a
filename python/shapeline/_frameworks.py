"""NumPy's arrays as those of PyTorch or JAX, which are imported only when asked for."""

import contextlib
from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

from ._arrays import Array, as_bfloat16
from ._errors import GraphError

To: TypeAlias = Literal["numpy", "torch", "jax"]


class Framework:
    """NumPy, and what the others have in common."""

    device: Any = None

    def wrap(self, array: Array, bfloat16: bool = False) -> Any:
        """On the host it does not copy. A bf16 array comes as its bits."""
        return as_bfloat16(array) if bfloat16 else array

    def uploading(self) -> contextlib.AbstractContextManager[Any]:
        """For the thread that calls `wrap` ahead. On leaving, the copies are done."""
        return contextlib.nullcontext()

    def hand_over(self, arrays: Iterable[Any]) -> None:
        """For the thread that will use them."""


class _Torch(Framework):
    def __init__(self, device: Any) -> None:
        import torch

        self._torch = torch
        self._stream = None
        self.device = None if device is None else torch.device(device)
        if self.device is not None and self.device.type == "cuda":
            # The current device is each thread's own.
            if self.device.index is None:
                self.device = torch.device("cuda", torch.cuda.current_device())
            self._stream = torch.cuda.Stream(self.device)

    def wrap(self, array: Array, bfloat16: bool = False) -> Any:
        # NumPy has two types for u64, of which PyTorch takes one.
        tensor = self._torch.from_numpy(array.view(array.dtype.str))
        if bfloat16:
            tensor = tensor.view(self._torch.bfloat16)
        if self.device is None:
            return tensor
        if self._stream is None:
            return tensor.to(self.device)
        # PyTorch's allocator keeps the pinned copy until the upload has ended.
        return tensor.pin_memory().to(self.device, non_blocking=True)

    @contextlib.contextmanager
    def uploading(self) -> Any:
        if self._stream is None:
            yield
            return
        with (
            self._torch.cuda.device(self.device),
            self._torch.cuda.stream(self._stream),
        ):
            yield
        self._stream.synchronize()

    def hand_over(self, arrays: Iterable[Any]) -> None:
        if self._stream is None:
            return
        # Or their memory could go to the next upload while kernels still read it.
        stream = self._torch.cuda.current_stream(self.device)
        for array in arrays:
            if isinstance(array, self._torch.Tensor):
                array.record_stream(stream)


class _Jax(Framework):
    def __init__(self, device: Any) -> None:
        import jax

        self._jax = jax
        self.device = device

    def wrap(self, array: Array, bfloat16: bool = False) -> Any:
        array = super().wrap(array, bfloat16)
        narrow = self._jax.dtypes.canonicalize_dtype(array.dtype)
        if narrow != array.dtype and (array.astype(narrow) != array).any():
            raise OverflowError(
                f"JAX would cut these {array.dtype} values to {narrow}; set jax_enable_x64"
            )
        return self._jax.device_put(array, self.device, may_alias=True)


def framework(to: To, device: Any) -> Framework:
    if to == "torch":
        return _Torch(device)
    if to == "jax":
        return _Jax(device)
    if to != "numpy":
        raise GraphError(f'`to` must be "numpy", "torch" or "jax", but is {to!r}')
    if device is not None:
        raise GraphError('a `device` needs to="torch" or to="jax"')
    return Framework()
