"""Hugging Face's trainers, with loaders as their `train_dataset` and `eval_dataset`."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers
from accelerate.utils import recursively_apply
from transformers.trainer_utils import PREFIX_CHECKPOINT_DIR

from ._dataset import Dataset
from ._errors import DataError, GraphError
from ._hosts import require_steps
from ._loader import Loader, StreamLoader
from ._stream import Stream

__all__ = ["Seq2SeqTrainer", "Trainer"]

_STATE_FILE = "shapeline_state.txt"
_IGNORED_LABEL = -100


class _Inputs(dict[str, Any]):
    """A batch's real rows. If it has none, one of filler, since all ranks must run the model."""

    real_rows = 1
    share = 1.0
    """Its real rows over the mean of all ranks in this step."""


class _Batches:
    """In the place of a DataLoader."""

    def __init__(self, loader: Loader, device: Any) -> None:
        self.loader, self._device, self._steps = loader, device, loader.steps(0)

    def __len__(self) -> int:
        return self._steps

    def set_epoch(self, epoch: int) -> None:
        require_steps(self.loader, self._steps, range(epoch, epoch + 1), "Trainer")
        self.loader.set_epoch(epoch)

    def __iter__(self) -> Iterator[_Inputs]:
        for batch in self.loader:
            real = batch._native.weights().nonzero()[0].tolist()
            rows = slice(None) if len(real) == batch.rows else real or [0]
            inputs = _Inputs(
                # PyTorch's losses take no i32 labels.
                (field, (array.long() if array.dtype == torch.int32 else array)[rows])
                for field, array in batch.to(self._device).items()
                if isinstance(array, torch.Tensor)
            )
            inputs.real_rows = len(real)
            inputs.share = len(real) * self.loader.ranks / max(batch.step_rows(), 1)
            yield inputs


@contextlib.contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    old = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, old)


class Trainer(transformers.Trainer):  # type: ignore[misc]
    """`transformers.Trainer`, which also takes loaders as datasets.

    The model gets each batch's fields but strings as keywords, without the filler rows. The
    graph decides the batches, so batch sizes and collators have no effect. Checkpoints hold
    the loader's state, and resuming loads none of the batches before it.
    """

    _evaluated_rows = 0

    def _batches_of(self, data: Any) -> _Batches | None:
        if isinstance(data, Dataset | Stream | StreamLoader):
            raise TypeError(
                f"Trainer takes the result of a Dataset's open(), but got a {type(data).__name__}"
            )
        if not isinstance(data, Loader):
            return None
        if not data.spec.batched:
            raise GraphError("the graph needs a stage that batches")
        sharing = self.get_tp_size() * self.get_cp_size() * self.get_sp_size()
        if data.ranks != (ranks := self.args.world_size // sharing):
            raise GraphError(
                f'Trainer has {ranks} ranks, but the loader {data.ranks}; open it with ranks="auto"'
            )
        if data.spec.packed:
            # With a cache, Transformers lets the records of a row see each other.
            self.model.config.use_cache = False
        return _Batches(data, self.args.device)

    # Training.

    def get_train_dataloader(self) -> Any:
        batches = self._batches_of(self.train_dataset)
        return super().get_train_dataloader() if batches is None else batches

    def get_resumed_dataloader(self, dataloader: Any, num_batches: int) -> Any:
        if isinstance(dataloader, _Batches):
            return dataloader
        return super().get_resumed_dataloader(dataloader, num_batches)

    def _init_training_state(
        self,
        max_steps: int,
        updates_per_epoch: int,
        epochs: int,
        checkpoint: str | None,
        trial: Any,
    ) -> tuple[int, int]:
        epoch, step = super()._init_training_state(
            max_steps, updates_per_epoch, epochs, checkpoint, trial
        )
        if isinstance(loader := self.train_dataset, Loader):
            if checkpoint is not None and not self.args.ignore_data_skip:
                _resume(loader, Path(checkpoint, _STATE_FILE), epoch, step)
            require_steps(loader, loader.steps(0), range(epoch, epochs), "Trainer")
        return epoch, step

    def _save_checkpoint(self, model: Any, trial: Any) -> None:
        if isinstance(self.train_dataset, Loader) and self.args.should_save:
            name = f"{PREFIX_CHECKPOINT_DIR}-{self.state.global_step}"
            folder = Path(self._get_output_dir(trial), name)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / _STATE_FILE).write_text(self.train_dataset.state().serialize())
        super()._save_checkpoint(model, trial)

    def _get_num_items_in_batch(self, batch_samples: list[Any], device: Any) -> Any:
        if batch_samples and isinstance(batch_samples[0], _Inputs):
            if not self.model.training:
                # Each rank then gives its own batch's mean, which is weighed by its rows.
                return None
            batch_samples = [
                inputs
                if inputs.real_rows
                else {
                    field: torch.full_like(array, _IGNORED_LABEL, dtype=torch.int64)
                    for field, array in inputs.items()
                }
                for inputs in batch_samples
            ]
        return super()._get_num_items_in_batch(batch_samples, device)

    def training_step(
        self, model: Any, inputs: Any, num_items_in_batch: Any = None
    ) -> Any:
        if not isinstance(inputs, _Inputs):
            return super().training_step(model, inputs, num_items_in_batch)
        compute_loss = self.compute_loss
        # Such a loss is already its share of the mean over all ranks' labels.
        shared = (
            num_items_in_batch is not None and self.args.average_tokens_across_devices
        )

        def weighted_loss(*arguments: Any, **keywords: Any) -> Any:
            loss = compute_loss(*arguments, **keywords)
            if inputs.real_rows == 0:
                # The mean over no labels is NaN, which a product with 0 would keep.
                return loss.masked_fill(torch.ones_like(loss, dtype=torch.bool), 0)
            return loss if shared else loss * inputs.share

        # An override would be lost to a subclass with a loss of its own.
        with _replaced(self, "compute_loss", weighted_loss):
            return super().training_step(model, inputs, num_items_in_batch)

    # Evaluation.

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        data = self.eval_dataset if eval_dataset is None else eval_dataset
        batches = self._batches_of(
            self.eval_dataset[data] if isinstance(data, str) else data
        )
        return super().get_eval_dataloader(eval_dataset) if batches is None else batches

    def get_test_dataloader(self, test_dataset: Any) -> Any:
        batches = self._batches_of(test_dataset)
        return super().get_test_dataloader(test_dataset) if batches is None else batches

    def evaluation_loop(self, dataloader: Any, *arguments: Any, **keywords: Any) -> Any:
        if not isinstance(dataloader, _Batches):
            return super().evaluation_loop(dataloader, *arguments, **keywords)
        if self.args.batch_eval_metrics:
            raise ValueError("batch_eval_metrics does not work with a loader")
        if self.is_in_train and dataloader.loader is self.train_dataset:
            raise ValueError("evaluating while training needs a loader of its own")
        dataloader.set_epoch(0)
        self._evaluated_rows = 0
        # The loop repeats a batch's loss this many times, and ours has one for each row.
        with _replaced(self.args, "per_device_eval_batch_size", 1):
            output = super().evaluation_loop(dataloader, *arguments, **keywords)
        return output._replace(num_samples=self._evaluated_rows)

    def prediction_step(
        self, model: Any, inputs: Any, *arguments: Any, **keywords: Any
    ) -> Any:
        if not isinstance(inputs, _Inputs):
            return super().prediction_step(model, inputs, *arguments, **keywords)
        rows = inputs.real_rows
        counts = self.accelerator.gather(torch.tensor([rows], device=self.args.device))
        self._evaluated_rows += int(counts.sum())
        self.gather_function = functools.partial(
            recursively_apply, functools.partial(self._gather_rows, rows > 0)
        )
        loss, *rest = super().prediction_step(model, inputs, *arguments, **keywords)
        return None if loss is None else loss.repeat(max(rows, 1)), *rest

    def _gather_rows(self, real: bool, tensor: Any) -> Any:
        """All ranks' rows, of which each may have another number."""
        tensor = torch.atleast_1d(tensor)
        count = torch.tensor([len(tensor) if real else 0], device=tensor.device)
        counts = self.accelerator.gather(count).tolist()
        for axis in range(tensor.ndim):
            tensor = self.accelerator.pad_across_processes(tensor, axis, _IGNORED_LABEL)
        parts = self.accelerator.gather(tensor).chunk(len(counts))
        return torch.cat([part[:count] for part, count in zip(parts, counts)])


class Seq2SeqTrainer(Trainer, transformers.Seq2SeqTrainer):  # type: ignore[misc]
    """The same for `transformers.Seq2SeqTrainer`."""


def _resume(loader: Loader, path: Path, epoch: int, step: int) -> None:
    """Trainer works out its own place from the number of updates, so the two must agree."""
    remedy = "ignore_data_skip=True starts that epoch anew"
    if not path.is_file():
        raise DataError(f"{path} is missing; {remedy}")
    loader.resume(path.read_text())
    saved = loader.epoch, loader.steps() - loader.steps_left()
    if saved != (epoch, step):
        raise GraphError(
            f"{path} is at step {saved[1]} of epoch {saved[0]}, but Trainer at step {step} of "
            f"epoch {epoch}. It needs the same ranks and gradient accumulation as before; {remedy}"
        )
