import csv
import json
import math
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from tiny import tiny_pipeline

from physcorr.dpo import latents, trainer
from physcorr.dpo.loss import PreferenceObjective, dpo_loss, lora_as
from physcorr.dpo.settings import Training
from physcorr.models import adapt, checkpoint, load_model, prediction_errors, to_video, training
from physcorr.models.lora import LORA_FILE
from physcorr.runs import claim
from physcorr.video import open_clip

QUICK = "--batch 1 --accumulation 1 --rank 2 --validation-cases 0 --no-local --reference base"


@pytest.fixture
def pairs(run, planted):
    """Five pairs of short clips for the built-in model, in p/."""
    run(f"dpo pairs --clips {planted} --scene billiards --frames 25 --steps 4 --out p --workers 1 --alpha 1")


def log_of(folder):
    with (folder / "log.csv").open() as file:
        return [{name: float(value) for name, value in row.items()} for row in csv.DictReader(file)]


def test_the_loss_matches_a_hand_calculation():
    errors, reference = torch.tensor([[0.10, 0.26], [0.32, 0.20]]), torch.tensor([[0.12, 0.24], [0.30, 0.20]])
    loss, margins = dpo_loss(errors, reference, torch.tensor([0.5, 3.0]), beta=100)
    assert margins.tolist() == pytest.approx([2, -1], abs=1e-4)
    assert loss.item() == pytest.approx((0.5 * 0.126928 + 3 * 1.313262) / 2, abs=1e-4)


def test_a_reference_with_other_weights_is_not_confused_with_the_model_under_autocast():
    layer, one = torch.nn.Linear(1, 1, bias=False), torch.ones(1, 1)
    torch.nn.init.constant_(layer.weight, 2)
    with torch.autocast("cpu"):
        before = layer(one)
        with torch.no_grad(), lora_as({layer.weight: 5 * one}):
            reference = layer(one)
        after = layer(one)
    assert (before.item(), reference.item(), after.item(), after.requires_grad) == (2, 5, 2, True)


@pytest.mark.parametrize(
    ("name", "options"),
    [("wan", "--gradient-checkpointing"), ("animatediff", "--mixed-precision bf16"), ("cogvideox", "--accumulation 2")],
)
def test_a_stock_model_trains_saves_and_reloads(run, tmp_path, planted, monkeypatch, name, options):
    tiny_pipeline(name).save_pretrained("model")
    rows = "".join(f"{planted}/case-0/{clip}.mp4,a ball\n" for clip in ("true", "vanishing"))
    (tmp_path / "clips.csv").write_text(f"video,prompt\n{rows}")
    run("dpo pairs --clips clips.csv --model model --resolution 32x32 --frames 17 --out p --workers 1")
    trained, save = [], trainer.save_lora
    monkeypatch.setattr(trainer, "save_lora", lambda adapter, folder: (trained.append(adapter), save(adapter, folder)))
    run(f"dpo train p {QUICK} --steps 3 --learning-rate 0.01 --out t {options}")
    assert log_of(tmp_path / "t")[0]["loss"] == pytest.approx(math.log(2), abs=1e-5)

    (condition,) = map(load_file, tmp_path.glob("p/latents/*/pair.safetensors"))
    clean = condition.pop("latents")
    stock = tiny_pipeline(name)
    inputs = (
        clean,
        torch.randn(clean.shape, generator=torch.Generator().manual_seed(0)),
        torch.tensor([0.5] * 2),
        condition,
    )
    base = prediction_errors(adapt(stock), *inputs)
    stock.load_lora_weights("t/lora")
    tuned = prediction_errors(trained[0], *inputs)
    assert (tuned - base).abs().min() > 1e-5
    torch.testing.assert_close(prediction_errors(adapt(stock), *inputs), tuned, rtol=0, atol=1e-6)


@pytest.mark.parametrize("objective", ["dpo", "winners"])
def test_steps_on_one_batch_move_the_model_toward_its_winner(run, tmp_path, planted, pairs, monkeypatch, objective):
    forward = PreferenceObjective.forward
    monkeypatch.setattr(PreferenceObjective, "forward", lambda self, _: forward(self, np.random.default_rng(0)))
    run(f"dpo train p {QUICK} --steps 3 --learning-rate 1e-4 --objective {objective} --out t")
    last = log_of(tmp_path / "t")[-1]
    if objective == "dpo":
        assert last["winner_ratio"] < last["loser_ratio"]
        assert (last["accuracy"], last["margin"] > 0) == (1, True)
    else:
        assert last["winner_ratio"] < 1
    (cached, *_) = sorted(tmp_path.glob("p/latents/*/result.json"), key=lambda file: file.read_text())
    true = load_model().encode(to_video(open_clip(planted / "case-0/true.mp4", max_frames=25).read()))
    torch.testing.assert_close(load_file(cached.with_name("pair.safetensors"))["latents"][:1], true)


def test_a_resumed_run_equals_an_unbroken_one(run, tmp_path, pairs, monkeypatch):
    line = f"dpo train p {QUICK} --steps 6 --learning-rate 3e-3 --decay 1"
    forward, calls = PreferenceObjective.forward, []

    def stop_fifth(self, rng):
        calls.append(rng)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return forward(self, rng)

    run(f"{line} --out whole")
    monkeypatch.setattr(training, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(PreferenceObjective, "forward", stop_fifth)
    run(f"{line} --out broken", status=130)
    assert "beta was" in run(f"{line} --out broken --beta 7", status=2)
    run(f"{line} --out broken")
    run(f"{line} --out broken")
    assert len(calls) == 7
    whole, broken = (load_file(f"{name}/lora/{LORA_FILE}") for name in ("whole", "broken"))
    torch.testing.assert_close(broken, whole, rtol=0, atol=0)
    assert log_of(tmp_path / "broken") == log_of(tmp_path / "whole")
    assert "other pairs or settings" in run(f"{line} --out whole --beta 7", status=2)

    run(f"dpo train p {QUICK} --steps 1 --learning-rate 1e-9 --lora whole/lora --out further")
    torch.testing.assert_close(load_file(f"further/lora/{LORA_FILE}"), whole, rtol=0, atol=1e-7)
    assert log_of(tmp_path / "further")[0]["margin"] != 0  # the reference is still the model with no LoRA
    moving = "--local --reference start --lora whole/lora"
    run(f"dpo train p {QUICK} --steps 2 {moving} --out moved")
    first, second = log_of(tmp_path / "moved")
    assert (first["margin"], first["winner_ratio"]) == pytest.approx((0, 1), abs=1e-5)
    assert second["winner_ratio"] != 1
    assert "another rank" in run("dpo train p --rank 3 --lora whole/lora --out other", status=2)
    scaled = json.dumps({"transformer.r": 2, "transformer.lora_alpha": 4})
    save_file(whole, "scaled.safetensors", {"lora_adapter_metadata": scaled})
    assert "a scale other than 1" in run(f"dpo train p {QUICK} --lora scaled.safetensors --out other", status=2)


def test_the_rate_falls_evenly_over_the_last_share_of_the_steps():
    weight, moves = torch.nn.Parameter(torch.zeros(1)), []
    optimizer = trainer.decaying_adamw([weight], Training(train_steps=8, learning_rate=1e-3, decay=0.5))
    for _ in range(8):
        weight.grad, before = torch.ones(1), weight.item()  # under a constant gradient, Adam moves by its rate
        optimizer.step()
        moves.append((before - weight.item()) / 1e-3)
    assert moves == pytest.approx([1, 1, 1, 1, 1, 0.75, 0.5, 0.25], abs=1e-3)


def test_a_wild_output_on_the_local_losers_raises_the_loss(run, tmp_path, pairs, monkeypatch):
    forward, losses = PreferenceObjective.forward, []

    def spoil(_module, _inputs, output):
        # The reference runs without gradients.
        return output + torch.is_grad_enabled() * (torch.arange(len(output)) > 0).view(-1, 1, 1, 1, 1)

    def first_wins(costs, _):
        return [np.indices(each.shape)[0].clip(max=1) for each in costs]

    def plain_and_spoilt(self, _):
        with self.denoiser.register_forward_hook(spoil):
            losses.append(forward(self, np.random.default_rng(0))["loss"].item())
        losses.append((values := forward(self, np.random.default_rng(0)))["loss"].item())
        return values

    monkeypatch.setattr(latents, "priced_costs", first_wins)
    monkeypatch.setattr(PreferenceObjective, "forward", plain_and_spoilt)
    run(f"dpo train p {QUICK} --local --steps 1 --out t")
    assert losses[0] > losses[1]


def test_trouble_with_the_folder_is_one_line_and_loses_nothing(run, tmp_path, pairs, monkeypatch):
    line = f"dpo train p {QUICK} --steps 1 --out"
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/log.csv").write_text("mine")
    assert "log.csv already exists" in run(f"{line} mine", status=2)
    assert (tmp_path / "mine/log.csv").read_text() == "mine"
    with monkeypatch.context() as patch:  # root may write anywhere
        patch.setattr(os, "access", lambda path, _: not str(path).endswith("mine"))
        assert "may be written to" in run(f"{line} mine", status=2)
    with claim(tmp_path / "busy"):
        assert "another run" in run("dpo run --cases 1 --rounds 1 --out busy", status=2)

    def full_disk(*_):
        raise SafetensorError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "save_file", full_disk)
        assert "No space left" in run(f"{line} t", status=2)
    for file in tmp_path.glob("p/latents/*/pair.safetensors"):
        file.write_bytes(file.read_bytes()[:1000])
    run(f"{line} t")


def test_the_checkpoint_that_validates_best_is_kept(run, tmp_path, pairs, monkeypatch):
    scores, weights = iter([0.2, 0.9, 0.5]), []

    def validate(self):
        weights.append([p.clone() for p in self.adapter.denoisers()[0].parameters() if p.requires_grad])
        return {"error": -(score := next(scores)), "physcore": score}

    monkeypatch.setattr(trainer.Validation, "__call__", validate)
    assert "step 1" in run(f"dpo train p {QUICK} --steps 2 --validation-cases 1 --validations 2 --out t")
    saved = [p for name, p in load_model(lora="t/lora").denoisers()[0].named_parameters() if ".lora_" in name]
    assert [all(map(torch.equal, saved, each, strict=True)) for each in weights] == [False, True, False]


def test_two_processes_match_one_with_the_same_total_batch(run, tmp_path, pairs):
    line = f"dpo train p {QUICK} --steps 3 --learning-rate 1e-4 --validation-cases 3 --validations 1"
    run(f"{line} --accumulation 2 --out one")
    with socket.create_server(("127.0.0.1", 0)) as free:
        shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1]), "WORLD_SIZE": "2"}
    shared |= {"LOCAL_WORLD_SIZE": "2", "OMP_NUM_THREADS": "1"}
    if sys.platform == "linux":
        shared["GLOO_SOCKET_IFNAME"] = "lo"
    command = [sys.executable, "-m", "physcorr.cli", *line.split(), "--out", "two"]
    processes = [subprocess.Popen(command, env=os.environ | shared | {"RANK": n, "LOCAL_RANK": n}) for n in "01"]
    try:
        assert [process.wait(timeout=400) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    one, two = (load_file(f"{name}/checkpoint.safetensors") for name in ("one", "two"))
    torch.testing.assert_close(two, one, rtol=1e-3, atol=1e-6)
    assert log_of(tmp_path / "two") == [pytest.approx(row, abs=1e-3) for row in log_of(tmp_path / "one")]
    one, two = (json.loads((tmp_path / name / "lora/training.json").read_text()) for name in ("one", "two"))
    assert two["validation"][0] == pytest.approx(one["validation"][0])
