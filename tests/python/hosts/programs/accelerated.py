"""One epoch under Accelerate, which goes on from a checkpoint with a new loader."""

import itertools

import accelerate
import seen
import torch

steps = []
for limit in 2, None:
    accelerator = accelerate.Accelerator(cpu=True)
    model = seen.linear()
    model, optimizer, loader = accelerator.prepare(
        model,
        torch.optim.SGD(model.parameters()),
        seen.numbers().open(to="torch", device=accelerator.device, ranks="auto"),
    )
    accelerator.register_for_checkpointing(loader)
    if steps:
        accelerator.load_state("saved")
    for batch in itertools.islice(loader, limit):
        batch = accelerate.utils.send_to_device(batch, accelerator.device)
        accelerator.backward(seen.loss_of(model, batch))
        optimizer.step()
        steps.append(seen.real_keys(batch))
    accelerator.save_state("saved")
    accelerator.wait_for_everyone()
seen.write("accelerate", steps)
accelerator.end_training()
