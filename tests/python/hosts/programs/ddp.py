"""Usage: ddp.py NAME STEPS. Goes on from the last run, for at most that many steps."""

import itertools
import sys
from pathlib import Path

import seen
import torch

torch.distributed.init_process_group("gloo")
loader = seen.numbers().open(to="torch", ranks="auto")
if Path("state.pt").exists():
    loader.load_state_dict(torch.load("state.pt"))
model = torch.nn.parallel.DistributedDataParallel(seen.linear())
steps = []
for batch in itertools.islice(loader, int(sys.argv[2])):
    seen.loss_of(model, batch).backward()
    steps.append(seen.real_keys(batch))
if loader.rank == 0:
    torch.save(loader.state_dict(), "state.pt")
seen.write(sys.argv[1], steps)
torch.distributed.destroy_process_group()
