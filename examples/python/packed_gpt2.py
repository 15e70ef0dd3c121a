"""Trains distilgpt2 on packed lines of text, on any number of ranks. Run it again to resume.

torchrun --nproc-per-node 2 packed_gpt2.py lines.txt run.pt --length 512
"""

import argparse
from pathlib import Path

import shapeline as sl
import torch
import transformers

MODEL = "distilbert/distilgpt2"

parser = argparse.ArgumentParser()
parser.add_argument("text")
parser.add_argument("checkpoint", type=Path)
parser.add_argument("--length", type=int, default=512)
parser.add_argument("--rows", type=int, default=4)
parser.add_argument("--epochs", type=int, default=1)
flags = parser.parse_args()

torch.distributed.init_process_group("gloo")
tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
loader = (
    sl.read_lines(flags.text, drop_blank=True)
    .map("text", sl.tokenize(tokenizer, end=[tokenizer.eos_token_id]), into="input_ids")
    .pack_for_transformers(length=flags.length, rows=flags.rows, overlong="split")
    .open(to="torch", seed=7, ranks="auto")
)
model = torch.nn.parallel.DistributedDataParallel(
    transformers.AutoModelForCausalLM.from_pretrained(MODEL).train()
)
optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5)
parts = {"model": model, "optimizer": optimizer, "loader": loader}
if flags.checkpoint.exists():
    for name, state in torch.load(flags.checkpoint).items():
        parts[name].load_state_dict(state)

while (epoch := loader.epoch) < flags.epochs:
    for batch in loader:
        # The mean is over all ranks' labels, since a rank with only filler has none.
        labels = (batch["labels"] != -100).sum()
        torch.distributed.all_reduce(labels)
        # With a cache, Transformers lets the records of a row see each other.
        loss = model(**batch, use_cache=False, num_items_in_batch=labels).loss
        (loss * loader.ranks).backward()
        optimizer.step()
        optimizer.zero_grad()

        torch.distributed.all_reduce(loss := loss.detach())
        if loader.rank == 0:
            print(f"epoch {epoch}: loss {loss:.3f}")
    if loader.rank == 0:
        states = {name: part.state_dict() for name, part in parts.items()}
        torch.save(states, partial := flags.checkpoint.with_suffix(".partial"))
        partial.replace(flags.checkpoint)
torch.distributed.destroy_process_group()
