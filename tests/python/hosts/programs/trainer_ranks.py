"""Trains and evaluates small models under Trainer, with filler on the last rank."""

import os

import numpy as np
import seen
import shapeline as sl
import torch
import transformers
from shapeline.huggingface import Trainer

ranks = int(os.getenv("WORLD_SIZE", "1"))
random = np.random.default_rng(0)
ids = sl.from_vector(
    [random.integers(1, 9, n) for n in range(2, 11)], field="input_ids"
)
labels = sl.from_vector(random.integers(0, 3, 9), field="labels", spec="i32")
options = {"size": 4 // ranks, "masks": {"input_ids": "attention_mask"}}
sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
sizes |= {"intermediate_size": 8, "vocab_size": 9}
no_dropout = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}

torch.manual_seed(0)
tasks = {
    "classifier": (
        transformers.BertForSequenceClassification(
            transformers.BertConfig(num_labels=3, **sizes, **no_dropout)
        ),
        sl.zip([ids, labels]).batch(**options),
    ),
    "language_model": (
        transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes)),
        sl.zip([ids, ids.rename("input_ids", "labels")]).batch(
            pad_values={"labels": -100}, **options
        ),
    ),
}
results = {}
for name, (model, data) in tasks.items():
    arguments = transformers.TrainingArguments(
        "out",
        use_cpu=True,
        optim="sgd",
        learning_rate=0.5,
        max_grad_norm=0,
        num_train_epochs=1,
        logging_steps=1,
        logging_nan_inf_filter=False,
        save_strategy="no",
    )
    trainer = Trainer(
        model,
        arguments,
        train_dataset=data.open(ranks="auto"),
        compute_metrics=lambda found: {"rows": len(found.predictions)},
    )
    # BERT takes the number of labels and ignores it, so Trainer would double its loss.
    trainer.model_accepts_loss_kwargs = name != "classifier"
    trainer.train()
    predicted = trainer.predict(data.open(ranks="auto"))
    results[name] = {
        "losses": [log["loss"] for log in trainer.state.log_history if "loss" in log],
        "weights": torch.nn.utils.parameters_to_vector(model.parameters()).tolist(),
        "first_logits": predicted.predictions.reshape(9, -1)[:, :3].ravel().tolist(),
        "loss": predicted.metrics["test_loss"],
        "rows": predicted.metrics["test_rows"],
    }
seen.write(f"ranks{ranks}", results)
