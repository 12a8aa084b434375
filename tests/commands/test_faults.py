"""`guide` and `train` under a full disk, too little memory, a busy folder, and requests past their limits."""

import os
import shlex
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import torch
from accelerate import Accelerator
from tiny import wan_vae

from physcorr import InputError
from physcorr.cli import main
from physcorr.models import training
from physcorr.models.builtin.adapter import BilliardsAdapter
from physcorr.models.pinned.recipe import WanRecipe
from physcorr.runs import claim

GUIDE = "guide --steps 2 --frames 9 --method none"
TRAIN = "train --architecture wan --vae ../vae --width 12 --layers 1 --batch 1 --frames 9 --steps 1"


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    """Runs a command that must be refused in one line and leave no file; returns the line."""
    wan_vae().save_pretrained(tmp_path / "vae")
    (here := tmp_path / "dossier à moi").mkdir()
    monkeypatch.chdir(here)

    def run(line):
        before = set(here.rglob("*"))
        assert main(shlex.split(line)) == 2
        assert not [path for path in set(here.rglob("*")) - before if path.is_file()]
        message = capsys.readouterr().err.splitlines()[-1]
        assert message.startswith("physcorr: error: ")
        return message

    return run


@contextmanager
def files_limited_to(size):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_checkpoint_that_does_not_fit_on_the_disk_is_named(refusal):
    assert main(shlex.split(f"{TRAIN} --out ../warm")) == 0  # compiled code is cached in files too
    with files_limited_to(10_000):
        message = refusal(f"{TRAIN} --out model")
    assert "wan.safetensors cannot be written" in message


@pytest.mark.parametrize(
    ("line", "owner", "method"), [(GUIDE, BilliardsAdapter, "sample"), (TRAIN, WanRecipe, "transformer")]
)
def test_a_failed_allocation_in_torch_names_its_cure(refusal, monkeypatch, line, owner, method):
    monkeypatch.setattr(owner, method, lambda *_: torch.empty(1 << 58))
    assert "out of memory" in (message := refusal(f"{line} --out out")) and "--batch" in message
    assert not list(Path().iterdir())


@pytest.mark.parametrize("command", ["guide --model absent.model", "train --architecture wan --vae absent.model"])
def test_the_output_folder_is_checked_before_the_model_is_read(refusal, monkeypatch, tmp_path, command):
    monkeypatch.setattr("physcorr.models.sources.hf_hub_download", pytest.fail)
    assert "config.json is not a folder" in refusal(f"{command} --out ../vae/config.json/out")
    monkeypatch.setattr(os, "access", lambda path, _: not str(path).endswith("vae"))
    assert "vae may not be written to" in refusal(f"{command} --out ../vae")


@pytest.mark.parametrize(("line", "held"), [(GUIDE, "out/seed-0"), (TRAIN, "out")])
def test_a_second_run_into_one_folder_is_refused(refusal, tmp_path, line, held):
    with claim(tmp_path / held):
        assert "another run" in refusal(f"{line} --out ../out")


@pytest.mark.parametrize(
    ("line", "limit"),
    [
        (f"{GUIDE} --cases 10001", "10000"),
        (f"{GUIDE} --batch 65", "64"),
        (f"{TRAIN} --seed {2**64}", "2147483647"),
        (f"{TRAIN} --layers 1000000", "100"),
        ("sweep --set resolution=4097x4097", "4096"),
        ("sweep --cases 200000 --set seed=0,1", "200000"),
    ],
)
def test_a_request_past_a_limit_is_refused_with_it(refusal, line, limit):
    assert f" {limit}" in refusal(line)


@pytest.mark.parametrize(
    ("value", "old", "new"),
    [(np.nan, b"", b""), (1e300, b"", b""), (0.0, b"(5, 9", b"(5, ("), (0.0, b"16), }        ", b"1600000000), }")],
)
def test_a_damaged_noise_file_is_named(refusal, tmp_path, value, old, new):
    np.save(file := tmp_path / "noise.npy", np.full((5, 9, 16, 16), value))
    file.write_bytes(file.read_bytes().replace(old, new))
    assert "../noise.npy" in refusal(f"{GUIDE} --noise ../noise.npy")


def test_a_gradient_that_is_not_finite_never_reaches_the_checkpoint(tmp_path, monkeypatch):
    class Kink(torch.nn.Linear):
        calls = 0

        def forward(self, rng):  # the loss of the second step is 0, with no finite slope
            self.calls += 1
            return (self.weight.abs().sum() * (self.calls != 2)).sqrt()

    monkeypatch.setattr(training, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    network, file = Kink(1, 1, bias=False), tmp_path / "checkpoint.safetensors"
    job = training.TrainingJob("kink", network, [torch.optim.AdamW(network.parameters())], steps=2)
    with pytest.raises(InputError, match="not finite at step 1"):
        training.fit(job, file, Accelerator())
    network.zero_grad()
    assert training.fit(job, file, Accelerator()).done == 2
    assert (network.calls, bool(network.weight.isfinite())) == (3, True)

    file.write_bytes(file.read_bytes().replace(b"unlogged", b"unlagged"))
    with pytest.raises(InputError, match="damaged"):
        training.fit(job, file, Accelerator())
