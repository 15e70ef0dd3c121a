"""Three epochs under Lightning, and then again from each kind of checkpoint."""

import lightning
import seen
import torch
from lightning.pytorch.callbacks import ModelCheckpoint


class Module(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.model, self.steps, self.validated = seen.linear(), [], []

    def train_dataloader(self):
        return seen.numbers().open(to="torch", ranks="auto")

    val_dataloader = train_dataloader

    def training_step(self, batch):
        if isinstance(batch, dict):
            assert batch["index"].dtype == torch.bfloat16
            self.steps.append(batch["index"].tolist())
            return self.model(batch["index"][:, None]).sum()
        self.steps.append(seen.real_keys(batch))
        self.log("loss", loss := seen.loss_of(self.model, batch), on_epoch=True)
        return loss

    def on_validation_epoch_start(self):
        self.validated = []

    def validation_step(self, batch):
        self.validated.append(seen.real_keys(batch))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())


def fit(checkpoint=None, callbacks=(), **options):
    module = Module()
    lightning.Trainer(
        accelerator="cpu",
        devices=2,
        strategy="ddp",
        max_epochs=3,
        logger=False,
        enable_progress_bar=False,
        enable_checkpointing=bool(callbacks),
        callbacks=list(callbacks),
        **options,
    ).fit(module, ckpt_path=checkpoint and f"saved/{checkpoint}.ckpt")
    return {"steps": module.steps, "validated": module.validated}


saving = [
    ModelCheckpoint("saved", "{step}", every_n_train_steps=1, save_top_k=-1),
    ModelCheckpoint("saved", "{epoch}", save_top_k=-1),
]
runs = {"unbroken": fit(callbacks=saving), "bf16": fit(precision="bf16-mixed")}
runs["converted"] = fit(precision="bf16-true", limit_val_batches=0)
for name in "step=2", "step=6", "step=9", "step=12", "epoch=0", "epoch=1":
    runs[name] = fit(name)
seen.write("lightning", runs)
