"""Hugging Face's Trainer, on small models with random weights."""

import numpy as np
import pytest
import shapeline as sl
import torch
import transformers
from shapeline.huggingface import Seq2SeqTrainer, Trainer


def sequences(count=60):
    random = np.random.default_rng(0)
    ids = sl.from_vector(
        [random.integers(2, 9, n) for n in random.integers(2, 30, count)]
    )
    return sl.zip([ids.rename("value", "input_ids"), ids.rename("value", "labels")])


def buckets(**options):
    return sequences().bucket_by_length(
        "input_ids", budget=100, pad_values={"labels": -100}, **options
    )


def trainer_of(folder, train, **options):
    config = transformers.GPT2Config(n_embd=8, n_layer=1, n_head=1, vocab_size=9)
    model, batches = transformers.GPT2LMHeadModel(config), []
    model.register_forward_pre_hook(
        lambda model, _, inputs: (
            batches.append(inputs["input_ids"].tolist()) if model.training else None
        ),
        with_kwargs=True,
    )
    arguments = transformers.TrainingArguments(folder, disable_tqdm=True, **options)
    held_out = {"held": buckets().open()}
    return Trainer(
        model, arguments, train_dataset=train, eval_dataset=held_out
    ), batches


@pytest.mark.parametrize("accumulated", [1, 5])
def test_it_resumes_from_any_checkpoint(tmp_path, accumulated):
    data = buckets(constant_steps=True)
    options = {"num_train_epochs": 3, "gradient_accumulation_steps": accumulated}
    loader = data.open(seed=3)
    trainer, unbroken = trainer_of(
        tmp_path, loader, save_steps=1, eval_strategy="epoch", **options
    )
    trainer.train()
    steps = len(loader)
    assert len(unbroken) == 3 * steps and sum(map(len, unbroken)) == 3 * 60
    losses = [log.get("eval_held_loss") for log in trainer.state.log_history]
    assert len(list(filter(None, losses))) == 3

    updates = -(-steps // accumulated)
    for update in 1, updates, updates + 2, 3 * updates:
        trainer, rest = trainer_of(tmp_path / "resumed", data.open(), **options)
        trainer.train(resume_from_checkpoint=str(tmp_path / f"checkpoint-{update}"))
        done = update // updates * steps + update % updates * accumulated
        assert rest == unbroken[done:]


def test_a_checkpoint_that_does_not_fit_is_refused(tmp_path):
    def resume(**options):
        trainer, batches = trainer_of(tmp_path / "resumed", data.open(), **options)
        trainer.train(resume_from_checkpoint=str(tmp_path / "checkpoint-2"))
        return batches

    data = sequences(8).batch(2)
    trainer, first = trainer_of(tmp_path, data.open(), max_steps=2)
    trainer.train()
    with pytest.raises(sl.GraphError, match="same ranks and gradient accumulation"):
        resume(gradient_accumulation_steps=2)
    (tmp_path / "checkpoint-2/shapeline_state.txt").unlink()
    with pytest.raises(sl.DataError, match="shapeline_state.txt is missing"):
        resume()
    assert resume(ignore_data_skip=True, max_steps=4) == first


def test_a_loader_that_does_not_fit_is_refused_before_any_step(tmp_path):
    for train, error, match in [
        (buckets().open(), sl.GraphError, "constant_steps=True"),
        (buckets().open(rank=0, ranks=2), sl.GraphError, 'ranks="auto"'),
        (sequences().open(), sl.GraphError, "a stage that batches"),
        (buckets(), TypeError, r"open\(\)"),
    ]:
        trainer, batches = trainer_of(tmp_path, train, max_steps=200)
        with pytest.raises(error, match=match):
            trainer.train()
        assert not batches


def test_evaluation_agrees_with_a_plain_trainer_on_the_real_rows(tmp_path):
    random = np.random.default_rng(0)
    ids = random.integers(2, 9, (5, 6))
    config = transformers.T5Config(
        vocab_size=9, d_model=8, d_ff=8, num_layers=1, decoder_start_token_id=0
    )
    model = transformers.T5ForConditionalGeneration(config)
    arguments = transformers.Seq2SeqTrainingArguments(
        tmp_path,
        per_device_eval_batch_size=4,
        predict_with_generate=True,
        generation_max_length=6,
    )
    rows = [{"input_ids": row, "labels": row} for row in torch.from_numpy(ids)]
    expected = transformers.Seq2SeqTrainer(model, arguments).predict(rows)
    fields = [sl.from_vector(ids, field=field) for field in ("input_ids", "labels")]
    trainer = Seq2SeqTrainer(model, arguments)
    found = trainer.predict(sl.zip(fields).batch(4).open())
    np.testing.assert_array_equal(found.predictions, expected.predictions)
    np.testing.assert_array_equal(found.label_ids, expected.label_ids)
    own_rows = [
        model(part, labels=part).loss.item() for part in torch.tensor(ids).split(4)
    ]
    assert found.metrics["test_loss"] == pytest.approx(
        np.average(own_rows, weights=[4, 1])
    )
    np.testing.assert_array_equal(trainer.predict(rows).label_ids, expected.label_ids)


def test_two_ranks_with_filler_learn_and_predict_what_one_does(launch, written):
    launch("trainer_ranks.py")
    launch("trainer_ranks.py", ranks=2)
    (one,), two = written("ranks1"), written("ranks2")
    assert len(two) == 2
    for results in two:
        for task, expected in one.items():
            assert (expected["rows"], len(expected["losses"])) == (9, 3)
            # A language model's is a mean of each batch's mean over its tokens.
            loss = ["loss"] if task == "classifier" else []
            for what in "losses", "weights", "first_logits", "rows", *loss:
                found = results[task][what]
                assert found == pytest.approx(expected[what], abs=1e-4), (task, what)
